import pytest

from eventrules.kube.merge.directives import patch_faults
from eventrules.kube.validation.fields import field_faults
from tests.support.merge_samples import APPEND, DELETE, DEPLOYMENT, POD, REPLACE, WIDGET, samples


@pytest.mark.parametrize(
    ("spec", "path", "fix"),
    [
        ({"$patch": "replce"}, ("$patch",), "use replace"),
        ({"$patch": ["x"]}, ("$patch",), "use delete or replace"),
        (APPEND, ("$patch",), "an entry of the list"),
        ({"$Patch": "delete"}, ("$Patch",), "write $patch"),
        ({"$setElementOrder": []}, ("$setElementOrder",), "write $setElementOrder/LIST"),
        ({"a": [APPEND, REPLACE]}, ("a",), "keep one"),
        ({"a": [DELETE]}, ("a", 0, "$patch"), "add the fields"),
        ({"a": [1, {**REPLACE, "name": "b"}]}, ("a", 1, "$patch"), "an entry of its own"),
        ({"$retainKeys": "a"}, ("$retainKeys",), "[ ]"),
        ({"$retainKeys": [1]}, ("$retainKeys",), "quote"),
        ({"$retainKeys": ["a"], "b": 1}, ("$retainKeys",), "add it"),
        ({"$deleteFromPrimitiveList/a": [{}]}, ("$deleteFromPrimitiveList/a",), "$patch: delete"),
        ({"$setElementOrder/a": [], "a": None}, ("$setElementOrder/a",), "drop"),
    ],
)
def test_a_mistaken_directive_gets_its_place_and_a_fix(spec, path, fix):
    [(found, _, advice)] = patch_faults({"spec": spec})
    assert found == ("spec", *path)
    assert fix in advice


def test_all_mistakes_are_found_in_one_pass():
    paths = [path for path, _, _ in patch_faults({**REPLACE, "metadata": DELETE, "a": APPEND})]
    assert paths == [("$patch",), ("metadata", "$patch"), ("a", "$patch")]


@pytest.mark.parametrize(
    "patch",
    [
        "{{ whole }}",
        {"metadata": "{{ a }}"},
        {"metadata": {"labels": "{{ a }}"}},
        {"spec": {"$retainKeys": "{{ a }}", "b": 1}},
        {"spec": {"$retainKeys": ["{{ a }}"], "b": 1}},
        {"spec": {"$retainKeys": ["a"], "{{ a }}": 1, "b": None}},
        {"spec": {"$setElementOrder/a": [], "a": "{{ a }}"}},
        {"spec": {"$ref": "a", "a": [APPEND, "{{ a }}", {**DELETE, "name": "a"}]}},
    ],
)
def test_placeholders_and_sound_directives_pass(patch):
    assert list(patch_faults(patch)) == []


@pytest.mark.parametrize(
    ("resource", "tree", "cause", "fix"),
    [
        (POD, {"spec": {"toleration": []}}, "PodSpec has no field toleration", "tolerations?"),
        (DEPLOYMENT, {"spec": {"tolerations": []}}, "no field", "spec.template.spec.tolerations?"),
        (POD, {"labels": {}}, "Pod has no field labels", "metadata.labels?"),
        (POD, {"spec": {"$setElementOrder/volums": []}}, "no field volums", "volumes?"),
        (POD, {"xyzzy": 1}, "no field xyzzy", "remove it"),
        (WIDGET, {"metadata": {"labels": {"a": True}}}, "a string, not a boolean", "in quotes"),
        (POD, {"metadata": {"labels": {"{{ a }}": 1}}}, "a string, not a number", "in quotes"),
        (DEPLOYMENT, {"spec": {"replicas": "2"}}, "a whole number, not a string", "without quotes"),
        (DEPLOYMENT, {"spec": {"replicas": True}}, "not a boolean", "a whole number"),
        (DEPLOYMENT, {"spec": {"replicas": 1.5}}, "not a fraction", "a whole number"),
        (POD, {"spec": {"tolerations": {"key": "a"}}}, "a list, not a map", "[ ]"),
    ],
)
def test_a_field_that_the_server_would_refuse_gets_a_cause_and_a_fix(resource, tree, cause, fix):
    [(_, found, advice)] = field_faults(resource, tree)
    assert cause in found
    assert fix in advice


def test_a_field_fault_is_placed_inside_lists():
    tree = {"spec": {"containers": [APPEND, {"name": "a", "imag": "a"}]}}
    assert [path for path, _, _ in field_faults(POD, tree)] == [("spec", "containers", 1, "imag")]


def test_sound_fields_placeholders_and_directives_pass():
    container = {"name": "a", "args": [APPEND, "a"], "resources": {"limits": {"cpu": 0.5}}}
    spec = {"priority": "{{ a }}", "{{ a }}": 1, "affinity": None, "containers": [container]}
    spec |= {"$retainKeys": ["a"], "nodeSelector": REPLACE, "activeDeadlineSeconds": 1e3}
    assert list(field_faults(POD, {"spec": spec})) == []
    for resource in (POD, DEPLOYMENT, WIDGET):
        assert list(field_faults(resource, samples(resource, "a")[1])) == []
