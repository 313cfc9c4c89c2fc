"""kubectl takes a category, such as `all`, where a rule needs one resource."""

import pytest

from tests.support.offline import run_offline
from tests.support.reviews import rule_text


def definition(**names):
    spec = {"group": "example.com", "names": {"kind": "Thing", "plural": "things", **names}}
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return kind | {"metadata": {"name": "things"}, "spec": spec | {"versions": [{"name": "v1"}]}}


def check(folder, rule, **names):
    files = {"r.yaml": rule, "crd.json": [definition(**names)]}
    return run_offline(folder, "check r.yaml --crd crd.json", files)


@pytest.mark.parametrize("name", ["all", "All", "api-extensions", "managed"])
def test_check_warns_that_a_category_is_no_resource(tmp_path, name):
    finished = check(tmp_path, rule_text(on=name), categories=["managed"])
    assert finished.status == 0
    assert f"warning: `{name}` is a category of resources" in finished.stdout
    assert "1 valid rule, 0 errors, 1 warning" in finished.stdout


def test_a_lookup_of_a_category_is_warned_of(tmp_path):
    rule = rule_text({"log": "{{ length(x) }}"}, context={"x": {"list": {"resource": "all"}}})
    assert "`all` is a category" in check(tmp_path, rule).stdout


def test_a_custom_resource_may_have_the_name_of_a_category(tmp_path):
    assert "0 warnings" in check(tmp_path, rule_text(on="all"), shortNames=["all"]).stdout
    assert "0 warnings" in check(tmp_path, rule_text(on="all.example.com")).stdout


def test_rbac_does_not_ask_for_the_group_of_a_category(tmp_path):
    files = {"r.yaml": rule_text(on="all")}
    finished = run_offline(tmp_path, "rbac r.yaml --service-account a:b", files)
    assert "`all` is a category" in finished.stderr
