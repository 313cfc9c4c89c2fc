from eventrules.kube.merge.apply import apply_conflicts, preview_apply
from tests.support.merge_samples import CONFIG_MAP, DEPLOYMENT, SECRET, WIDGET, manifest, named


def owned(obj, **managers):
    entries = [{"manager": m, "operation": "Apply", "fieldsV1": f} for m, f in managers.items()]
    return {**obj, "metadata": {**obj["metadata"], "managedFields": entries}}


def test_a_new_object_is_its_manifest_as_the_server_would_store_it():
    wanted = manifest(SECRET, "a", metadata={"labels": {}}, stringData={"a": "1"})
    assert preview_apply(SECRET, None, wanted, "me") == manifest(SECRET, "a", data={"a": "MQ=="})


def test_status_is_left_to_its_subresource():
    live = manifest(DEPLOYMENT, "a", status={"replicas": 1})
    assert preview_apply(DEPLOYMENT, live, {**live, "status": {"replicas": 2}}, "me") is live


def test_a_dropped_field_goes_only_if_nobody_else_owns_it():
    live = owned(
        manifest(CONFIG_MAP, "a", data=dict.fromkeys("abcd", "1")),
        me={"f:data": {"f:a": {}, "f:b": {}}},
        other={"f:data": {"f:b": {}, "f:c": {}}},
    )
    wanted = manifest(CONFIG_MAP, "a", data={"c": "2", "d": "2"})
    assert preview_apply(CONFIG_MAP, live, wanted, "me")["data"] == {"b": "1", "c": "2", "d": "2"}
    assert apply_conflicts(CONFIG_MAP, live, wanted, "me") == [".data.c"]


def test_without_managed_fields_nothing_is_removed_and_nothing_conflicts():
    live, wanted = (manifest(CONFIG_MAP, "a", data=d) for d in ({"a": "1", "b": "1"}, {"a": "2"}))
    assert preview_apply(CONFIG_MAP, live, wanted, "me")["data"] == {"a": "2", "b": "1"}
    assert apply_conflicts(CONFIG_MAP, live, wanted, "me") == []


def test_a_custom_list_merges_by_the_keys_that_managed_fields_reveal():
    live, wanted = (manifest(WIDGET, "a", parts=named(name)) for name in "ab")
    assert preview_apply(WIDGET, live, wanted, "me")["parts"] == named("b")
    live = owned(live, other={"f:parts": {'k:{"name":"a"}': {".": {}, "f:name": {}}}})
    assert preview_apply(WIDGET, live, wanted, "me")["parts"] == named("a", "b")
