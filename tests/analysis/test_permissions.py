import pytest

from eventrules.analysis.guesses import resolve_offline
from eventrules.analysis.origins import target_origins
from eventrules.analysis.permissions import least, permissions_for
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.deliveries import webhook_rule
from tests.support.reviews import LOG, MARK, manifest, rule

RBAC = "rbac.authorization.k8s.io"
SIBLINGS = {"pods": {"list": {"resource": "pods"}}}
DROP = {"count": 1, "per": "1m", "overflow": "drop"}


def permissions(*rules, **options):
    return permissions_for(rules, resolve_offline(rules).resources, **options)


def grants(*rules, **options):
    """Like {"a pods": "get list"}. A star is every namespace, and a name follows a colon."""
    verbs = {}
    for need in least(permissions(*rules, **options).needs):
        key = f"{need.namespace or '*'} {need.resource}:{need.name}".rstrip(":")
        verbs[key] = f"{verbs.get(key, '')} {need.verb}".strip()
    return verbs


def places(resource, *rules):
    return sorted(key.split()[0] for key in grants(*rules) if key.split()[1].startswith(resource))


@pytest.mark.parametrize(
    ("trigger", "keys", "verbs"),
    [
        (LOG, {}, "get list patch watch"),
        (LOG, {"label": False}, "get list watch"),
        (LOG, {"events": "UPDATE"}, "get list watch"),
        (MARK, {"events": "SYNC"}, "get list patch watch"),
        (MARK, {"events": "DELETE"}, "list watch"),
        ({"delete": {}}, {}, "delete get list watch"),
        ({"delete": {}}, {"filter": {"terminating": True}}, "delete get list patch watch"),
        ({"delete": {}, "when": "object.spec"}, {}, "delete get list patch watch"),
        (LOG, {"watch": {"schedule": "@daily"}}, "get list patch watch"),
        ({"delete": {}}, {"watch": {"schedule": "@daily"}}, "delete get list watch"),
        ({"delete": {}}, {"limit": DROP}, "delete get list patch watch"),
        (LOG, {"limit": DROP, "events": "UPDATE"}, "get list watch"),
    ],
)
def test_the_watched_resource_gets_only_the_verbs_that_are_sent(trigger, keys, verbs):
    assert grants(rule(trigger, within="a", **keys)) == {"a pods": verbs, "a events": "create"}


def test_a_dry_run_only_reads_and_never_every_secret():
    triggers = [
        MARK,
        {"create": manifest(name="c")},
        {"create": manifest("Secret", generateName="s")},
    ]
    reads = {"a pods": "list watch", "a configmaps:c": "get"}
    assert grants(rule(*triggers, within="a"), dry_run=True) == reads
    assert grants(rule(*triggers, within="a", dryRun=True)) == reads


def test_n_narrows_and_never_widens():
    rules = rule(within=["a", "b"]), rule(on="secrets", within="c"), rule(on="services")
    assert set(grants(*rules, only_namespaces=["a"])) == {"a pods", "a services", "a events"}


def test_a_wider_grant_replaces_a_narrower_one():
    assert grants(rule(within="a"), rule()) == grants(rule())


def test_what_a_filter_only_looks_at_is_no_target():
    on_node = "pods[?spec.nodeName == $.object.metadata.name]"
    drain = {"forEach": on_node, "target": "item", "evict": {}}
    assert grants(rule(drain, on="nodes", events="SYNC", context=SIBLINGS)) == {
        "* nodes": "get list watch",
        "* pods": "get list",
        "* pods/eviction": "create",
        "default events": "create",
    }


@pytest.mark.parametrize(
    ("target", "origins"),
    [
        ("a || object", ["a", "object"]),
        ("object && a", ["a"]),
        ("sort_by(b, &metadata.name)[0]", ["b"]),
        ("map(&$.a, object.spec.volumes)[0]", ["a"]),
        ("lookup(group_by(b, &spec.nodeName), object.spec.nodeName)[0]", ["b"]),
        ("{x: a}.x", ["a"]),
        ("boxed.first", ["b"]),
        ("[a, b][] | [0]", ["a", "b"]),
        ("oldObject", ["object"]),
        ("a.spec", []),
    ],
)
def test_a_target_is_followed_through_its_expression(target, origins):
    context = {
        "a": {"get": {"resource": "nodes", "name": "n"}},
        "b": {"list": {"resource": "pods"}},
        "boxed": {"value": {"first": "{{ b[0] }}"}},
    }
    [(_, _, found)] = target_origins(rule({"target": target, **MARK}, context=context))
    assert found == origins


@pytest.mark.parametrize(
    ("namespace", "keys", "expected"),
    [
        (None, {}, ["a"]),
        ("b", {}, ["b"]),
        ("{{ object.metadata.namespace }}", {"allowNamespaces": "*"}, ["a"]),
        ("{{ object.spec.hostname }}", {}, ["a"]),
        ("{{ object.metadata.namespace }}-x", {"allowNamespaces": "a-x"}, ["a", "a-x"]),
        ("{{ object.spec.hostname }}", {"allowNamespaces": "*"}, ["*"]),
        (None, {"on": "namespaces"}, ["a"]),
        ("{{ object.metadata.name }}", {"on": "namespaces"}, ["a"]),
        ("{{ object.metadata.name }}-x", {"on": "namespaces"}, ["*"]),
    ],
)
def test_lookups_and_manifests_reach_the_namespaces_that_the_engine_allows(
    namespace, keys, expected
):
    where = {"namespace": namespace} if namespace else {}
    context = {"s": {"get": {"resource": "secrets", "name": "s", **where}}}
    trigger = {"when": "s", "create": manifest(name="c", **where)}
    checked = rule(trigger, within="a", context=context, **keys)
    assert places("secrets:s", checked) == places("configmaps:c", checked) == expected
    assert places("configmaps", checked) == sorted(expected * 2)  # `create` can have no name.


@pytest.mark.parametrize("namespace", ["", "*", None])
def test_a_namespace_that_cannot_exist_does_not_mean_all(namespace):
    creates = rule({"create": manifest("Secret", name="s", namespace=namespace)}, within="a")
    assert places("secrets", creates) == []


def test_an_unused_lookup_needs_nothing():
    context = {"s": {"list": {"resource": "secrets"}}, "n": {"value": "{{ length(s) }}"}}
    assert places("secrets", rule(context=context)) == []
    assert places("secrets", rule({"log": "{{ n }}"}, context=context)) == ["*"]


def test_a_watch_is_named_only_if_the_engine_will_ask_for_that_name():
    named = {"within": "a", "filter": {"fields": "metadata.name=x"}}
    assert grants(rule(MARK, **named))["a pods:x"] == "get list patch watch"
    assert grants(rule(LOG, **named))["a pods"] == "list watch"
    assert grants(rule(MARK, **named), rule(MARK, within="b"))["a pods"] == "list watch"


def test_a_binding_to_a_role_from_a_template_is_left_to_the_administrator():
    role = {"roleRef": {"kind": "ClusterRole", "name": "{{ object.metadata.name }}"}}
    found = permissions(rule({"create": manifest("RoleBinding", f"{RBAC}/v1", role, name="b")}))
    assert not [need for need in found.needs if need.verb == "bind"]
    assert ["`bind`" in gap.fix for gap in found.gaps] == [True]


@pytest.mark.parametrize(
    ("name", "resource", "namespaced"),
    [
        (
            "sparkapplications.v1beta2.sparkoperator.k8s.io",
            "sparkapplications.sparkoperator.k8s.io",
            True,
        ),
        ("Policy.kyverno.io", "policies.kyverno.io", True),
        ("Redis.example.com", "redises.example.com", True),
        ("clusterissuers.cert-manager.io", "clusterissuers.cert-manager.io", False),
        ("clusters.postgresql.cnpg.io", "clusters.postgresql.cnpg.io", True),
        ("resourceflavors.kueue.x-k8s.io", "resourceflavors.kueue.x-k8s.io", False),
    ],
)
def test_custom_resources_are_guessed_and_marked_as_such(name, resource, namespaced):
    [guess] = resolve_offline([rule(on=name)]).guessed
    assert (str(guess), guess.namespaced) == (resource, namespaced)


def test_create_may_see_whether_its_object_exists_but_not_read_every_secret():
    def reads(kind, **metadata):
        creates = rule({"create": manifest(kind, **metadata)}, on="cm", within="a")
        needs = permissions(creates).needs
        return [str(need) for need in needs if need.verb == "get" and need.resource != "configmaps"]

    assert reads("Service", generateName="s-") == ["get services in the namespace a"]
    assert reads("Secret", name="s") == ["get secrets named s in the namespace a"]
    assert reads("Secret", name="{{ object.metadata.name }}") == []
    assert grants(rule({"create": manifest("Secret", generateName="s-")}))["* secrets"] == "create"


def test_a_status_write_may_patch_only_the_status():
    patch = {"patch": {"status": {"message": "m"}}, "subresource": "status"}
    apply = {"apply": manifest("Service", name="s"), "subresource": "status"}
    assert grants(rule(patch, apply, within="a", events="SYNC")) == {
        "a pods": "get list watch",
        "a pods/status": "patch",
        "a services/status:s": "patch",
        "a events": "create",
    }


def test_a_list_of_resources_needs_what_a_rule_for_each_would():
    assert grants(rule(MARK, on=["pods", "nodes"])) == grants(rule(MARK), rule(MARK, on="nodes"))


@pytest.mark.parametrize(
    ("watch", "only", "expected"),
    [
        ({"namespaces": ["a", "team-*"]}, [], ["*"]),
        ({"namespaces": "team-*"}, ["team-a", "b"], ["team-a"]),
        ({"excludeNamespaces": "a"}, [], ["*"]),
        ({"excludeNamespaces": "a*"}, ["ab", "b"], ["b"]),
        ({"namespaces": ["a", "b"], "excludeNamespaces": "a"}, [], ["b"]),
    ],
)
def test_patterns_need_the_whole_cluster_unless_n_narrows_them(watch, only, expected):
    granted = grants(rule(watch=watch), only_namespaces=only)
    assert sorted(granted) == [f"{at} {what}" for at in expected for what in ("events", "pods")]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_namespace_selector_reads_namespaces(dry_run):
    selecting = rule(within="a", watch={"namespaceSelector": "team"})
    assert grants(selecting, dry_run=dry_run)["* namespaces"] == "get list watch"


def following(resource="secrets", within="a", **lookup):
    verb = "get" if "name" in lookup else "list"
    context = {"s": {verb: {"resource": resource, **lookup}, "watch": True}}
    return rule({"when": "s", **LOG}, within=within, context=context)


def on_secrets(*rules, **options):
    return {key: verbs for key, verbs in grants(*rules, **options).items() if "secrets" in key}


def named_rule(name, within="a"):
    only = {"fields": f"metadata.name={name}"}
    return rule({"event": {"message": "m"}}, on="secrets", within=within, filter=only)


READ, WATCH = "get list watch", "list watch"


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([following(name="x")], {"a secrets:x": READ}),
        ([following(fields="metadata.name=x")], {"a secrets:x": READ}),
        ([following(name="{{ object.metadata.name }}")], {"a secrets": READ}),
        ([following(labels="a=b", namespace="*")], {"* secrets": READ}),
        (
            [following(name="x"), following(name="y", namespace="b")],
            {"a secrets:x": READ, "b secrets:y": READ},
        ),
        (
            [following(name="x"), following(name="y")],
            {"a secrets": WATCH, "a secrets:x": "get", "a secrets:y": "get"},
        ),
        (
            [following(name="x"), following(name="y", within=None)],
            {"* secrets": WATCH, "a secrets:x": "get", "* secrets:y": "get"},
        ),
        ([following(name="x"), named_rule("x")], {"a secrets:x": "get list patch watch"}),
        (
            [following(name="x"), named_rule("y")],
            {"a secrets": WATCH, "a secrets:x": "get", "a secrets:y": "get patch"},
        ),
        (
            [following(name="x"), named_rule("y", "b")],
            {"a secrets:x": READ, "b secrets:y": "get list patch watch"},
        ),
    ],
)
def test_a_watched_lookup_is_named_only_if_all_that_share_its_watch_are(rules, expected):
    assert on_secrets(*rules) == expected


def test_a_watched_apply_reads_what_it_writes():
    keeps = rule({"apply": manifest("Secret", name="x"), "watch": True}, within="a", events="SYNC")
    assert on_secrets(keeps) == {"a secrets:x": "create get list patch watch"}
    assert on_secrets(keeps, dry_run=True) == {"a secrets:x": READ}


def test_a_guessed_resource_shares_a_watch_however_it_is_spelt():
    keep = {"apply": manifest("Widget", "example.com/v1", name="y"), "watch": True}
    rules = following("widgets.example.com", name="x"), rule(keep, within="a", events="SYNC")
    assert grants(*rules)["a widgets"] == WATCH


def test_a_lookup_that_only_gives_the_hours_counts():
    context = {"site": {"get": {"resource": "configmaps", "name": "site"}}}
    checked = rule(MARK, context=context, filter={"outside": "{{ site.data.hours }}"})
    assert grants(checked)["* configmaps:site"] == "get"
    assert checked.decides_on_lookups


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize(
    ("namespaces", "granted"), [(["b", "c"], ["b", "c"]), (["b", "c*"], ["*"])]
)
def test_a_list_of_named_namespaces_needs_roles_only_there(namespaces, granted, watch):
    context = {
        "maps": {"list": {"resource": "configmaps", "namespaces": namespaces}, "watch": watch}
    }
    marking = rule(MARK | {"forEach": "maps", "target": "item"}, within="a", context=context)
    assert places("configmaps", marking) == granted


@pytest.mark.parametrize(("keys", "granted"), [({}, "ab"), ({"namespaces": ["b*", "c"]}, "b")])
def test_n_narrows_the_lists_and_the_writes_of_a_rule_with_no_object(keys, granted):
    copy = manifest("Secret", name="s", namespace="{{ item.metadata.namespace }}")
    context = {"maps": {"list": {"resource": "configmaps", **keys}}}
    text = webhook_rule({"forEach": "maps", "apply": copy}, context=context, allowNamespaces="*")
    found = grants(*parse_rules(text, "r.yaml", SYNTAX), only_namespaces=["a", "b"])
    assert found == {f"{each} configmaps": "list" for each in granted} | {
        f"{each} secrets:s": "create patch" for each in "ab"
    }


PATCH_FOUND, CALL = {"target": "found", **MARK}, {"http": {"url": "https://example.com"}}
ANY_NAME = "{{ object.metadata.name }}"


@pytest.mark.parametrize(
    ("triggers", "when", "resource", "name", "verbs"),
    [
        ([PATCH_FOUND, CALL], "found", "configmaps", "c", "get list patch"),
        ([PATCH_FOUND, CALL], "found", "configmaps", ANY_NAME, "get list patch"),
        (
            [{"apply": manifest(name="c")}, CALL],
            "found",
            "configmaps",
            "c",
            "create get list patch",
        ),
        ([PATCH_FOUND, CALL], "found", "secrets", "c", "get list patch"),
        ([PATCH_FOUND, CALL], "found", "secrets", ANY_NAME, "get patch"),
        ([PATCH_FOUND, CALL], "object.spec", "configmaps", "c", "get patch"),
        ([CALL, PATCH_FOUND, LOG], "found", "configmaps", "c", "get patch"),
        ([CALL, CALL], "found", "configmaps", "c", "get"),
    ],
)
def test_the_next_leader_may_read_the_history_of_a_write_that_can_end_the_match(
    triggers, when, resource, name, verbs
):
    context = {"found": {"get": {"resource": resource, "name": name}}}
    granted = grants(rule(*triggers, within="a", context=context, filter={"when": when}))
    assert granted[f"a {resource}" + ":c" * (name == "c")] == verbs
