import json

import pytest
import yaml

from eventrules.language.problems import InvalidInput
from eventrules.language.yaml.manifests import read_manifests


def pod(name, **more):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, **more}


def unexpected(warning):
    pytest.fail(str(warning))


def read(text):
    return read_manifests(text.encode(), "dump", unexpected)


def problems(text):
    with pytest.raises(InvalidInput) as caught:
        read(text)
    return caught.value.problems


PODS = [pod("a"), pod("b")]
LIST = {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": PODS}
BARE = [{"metadata": body["metadata"]} for body in PODS]


@pytest.fixture(params=["yaml", "json"])
def dump(request):
    if request.param == "json":
        return lambda *values: "".join(json.dumps(value, indent=4) + "\n" for value in values)
    return lambda *values: yaml.safe_dump_all(values, sort_keys=False, allow_unicode=True)


@pytest.mark.parametrize(
    "documents",
    [
        PODS,
        [LIST],
        [PODS],
        [PODS[0], None, PODS[1], None],
        [{**LIST, "kind": "PodList", "items": BARE}],
        [{**LIST, "items": [LIST]}, {**LIST, "items": []}, {**LIST, "items": None}],
    ],
    ids=["documents", "List", "array", "nulls", "typed List", "nested and empty Lists"],
)
def test_each_way_of_listing_gives_the_objects(dump, documents):
    assert read(dump(*documents)) == PODS
    assert read_manifests(dump(*documents).encode("utf-16"), "dump", unexpected) == PODS


def test_empty_helm_templates_are_skipped():
    text = "---\n# Source: a.yaml\n---\napiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}\n"
    assert read(text) == [pod("", metadata={"generateName": "a-"})]


def test_a_named_object_whose_kind_ends_in_list_is_not_unpacked(dump):
    body = pod("a", kind="AllowList", items=["x"])
    assert read(dump(body)) == [body]


def test_smart_quotes_in_data_are_data(dump):
    body = pod("a", data={"motto": "\u201chello\u201d"})
    assert read(dump(body)) == [body]


@pytest.mark.parametrize("count", [1, 2])
def test_half_a_surrogate_pair_is_replaced(count):
    assert read(json.dumps(pod("a", note="\ud800")) * count) == [pod("a", note="\ufffd")] * count


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"kind": "Pod", "metadata": {"name": "b"}}, "no `apiVersion`"),
        (pod("b", kind=["Pod"]), "`kind` is not text"),
        (pod("b", metadata=None), "no `metadata` map"),
        (pod(""), "no `metadata.name`"),
        (pod(7), "`metadata.name` is not text"),
        (pod("\u201cb\u201d"), "smart"),
        (pod("", metadata={"name": "b", "namespace": 1}), "`metadata.namespace` is not text"),
        (pod("", metadata={"name": "b", "labels": {"x": False}}), "labels.x` is not text"),
        ({"name": "a-rule"}, "not a Kubernetes object"),
    ],
)
def test_a_malformed_object_is_reported_at_its_line(dump, body, words):
    text = dump({**LIST, "items": [pod("a"), body]})
    [problem] = problems(text)
    assert words in problem.cause
    assert problem.position.line == (15 if text[0] == "{" else 10)


def test_no_line_of_a_manifest_is_quoted():
    [problem] = problems("a: b\n\tc: hunter2")
    assert "tab" in problem.cause
    assert "hunter2" not in str(problem)


def test_a_dump_may_exceed_the_limits_of_a_rule_file(dump):
    text = dump(pod("a", spec={"note": "x" * 500, "ports": list(range(50))}))
    separator = "" if text[0] == "{" else "---\n"
    assert len(read(separator.join([text] * 2200))) == 2200


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_nesting_is_refused(depth):
    text = json.dumps(pod("a", spec="@")).replace('"@"', "[" * depth + "]" * depth)
    assert "more than 100 deep" in problems(text)[0].cause


def test_aliases_expand_only_in_proportion_to_the_size():
    head = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\na: &x [{'1,' * 999}]\n"
    text = head + f"b: [{'*x,' * 120}]\n"
    assert "aliases expand" in problems(text)[0].cause
    assert len(read(text + "#" * 300_000)[0]["b"]) == 120


def test_the_empty_output_of_a_failed_command_is_not_an_empty_cluster(dump):
    assert "nothing in it" in problems("")[0].cause
    assert read(dump({**LIST, "items": []})) == []
