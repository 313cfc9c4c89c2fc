"""For random rules and objects, the API server does what the preview shows."""

import json
import os
from collections import Counter
from datetime import UTC, datetime

import pytest

from eventrules.analysis import loading
from eventrules.analysis.admission.policies import manifests_for
from eventrules.analysis.guesses import resolve_offline
from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.merge.env_order import used_by
from eventrules.kube.objects import Located
from eventrules.offline.preview import preview
from eventrules.planning.admit.patches import patches_of
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Facts, FindResource, FindSchema
from eventrules.planning.scope import Scope, Subject
from tests.live.admission.generated import (
    CLASSES,
    MARK,
    NAMESPACES,
    PodMaker,
    VariableMaker,
    WidgetMaker,
)
from tests.live.admission.generated_loops import Computing, PodLoopMaker, WidgetLoopMaker
from tests.support.admission import Policies
from tests.support.cluster import priority_class
from tests.support.versions import needs_admission_policies
from tests.support.waiting import wait_for

pytestmark = needs_admission_policies

SEEDS = range(int(os.environ.get("ADMISSION_SEEDS", "2")))
RULES, OBJECTS = 40, 12
NOW = datetime(2030, 1, 1, tzinfo=UTC)
UNORDERED = ("imagePullSecrets", "schedulingGates", "tolerations", "volumes")
CHANCE = ("uid", "creationTimestamp", "managedFields")


@pytest.fixture
def facts(cluster):
    for name, labels in NAMESPACES.items():
        if name != "kube-system":
            cluster.new_namespace(name, labels)
    for value, name in enumerate(CLASSES, 1):
        policy = "Never" if value == 1 else "PreemptLowerPriority"
        cluster.create(priority_class(name, value, preemptionPolicy=policy))
    homes = {each["metadata"]["name"]: each for each in cluster.list("v1", "Namespace")}

    def answer(query):
        if isinstance(query, FindResource):
            return builtin_catalog().resolve(query.name)
        return None if isinstance(query, FindSchema) else homes[query.name]

    return Facts(answer)


def created(cluster, body, manager="nobody"):
    path = cluster.collection_path(body["apiVersion"], body["kind"], body["metadata"]["namespace"])

    def reply():
        """With a policy in force, the server answers 503 until it has read a new CRD's schema."""
        answer = cluster.request(
            "POST", path, body, query={"dryRun": "All", "fieldManager": manager}
        )
        return answer[0] != 503 and answer

    return wait_for(reply)


def comparable(reply):
    status, body = reply
    assert status == 201, body
    dropped = (*CHANCE, "name") if "generateName" in body["metadata"] else CHANCE
    metadata = {key: value for key, value in body["metadata"].items() if key not in dropped}
    return body | {"metadata": metadata, "status": None}


def by_meaning(value, key=None):
    """Without the order of lists in which it has none. In `env`, what each variable can expand."""
    if isinstance(value, dict):
        return {name: by_meaning(part, name) for name, part in value.items()}
    if not isinstance(value, list):
        return value
    if key == "env":
        names = [each["name"] for each in value]
        return {
            each["name"]: (each, [name in names[:at] for name in used_by(each)])
            for at, each in enumerate(value)
        }
    entries = list(map(by_meaning, value))
    return sorted(entries, key=str) if key in UNORDERED else entries


def loadable(maker, name, folder):
    """Of triggers that are made at random, many get in each other's way."""
    for _ in range(20):
        (folder / "rule.yaml").write_text(json.dumps(document := maker.rule(name)))
        if not (problems := loading.read([folder / "rule.yaml"])[1]):
            return document
    raise AssertionError(problems)


def previewed(rule, resource, body, facts):
    """The object afterwards, or None."""
    subject = Subject.as_it_is(rule, Located(resource, body), NOW)
    result = preview(Matcher(rule, resource, NOW), Scope(rule, subject, facts, NOW))
    is_literal = all(each.is_literal for each in patches_of(rule, resource))
    assert result.decision is None or not (result.is_blocked and is_literal), result.reports
    return result.steps[-1][1].action.after if result.steps else None


def for_its_own_requests(rule, resolved):
    """So that many can be in force at once."""
    policy, binding = manifests_for(rule, resolved, "v1beta1")
    own = {"name": "own", "expression": f"request.options.fieldManager == '{rule.name}'"}
    policy["spec"].setdefault("matchConditions", []).append(own)
    return policy, binding


def compare(cluster, facts, maker, folder):
    computes, names = isinstance(maker, Computing), [f"r{number}" for number in range(RULES)]
    documents = {n: loadable(maker, n, folder) if computes else maker.rule(n) for n in names}
    (folder / "rules.yaml").write_text("\n---\n".join(map(json.dumps, documents.values())))
    rules = loading.load([folder / "rules.yaml"])
    resolved = resolve_offline(rules)
    resource = resolved.resources[FindResource(maker.resource)]
    manifests = [maker.object() for _ in range(OBJECTS)]
    replies = [created(cluster, each) for each in manifests]
    cases = []
    for rule in rules:
        for manifest, reply in zip(manifests, replies, strict=True):
            after = previewed(rule, resource, reply[1], facts)
            about = json.dumps([documents[rule.name], manifest])
            assert bool(previewed(rule, resource, manifest, facts)) == bool(after), about
            cases.append((rule.name, manifest, created(cluster, after) if after else reply, about))
    with Policies(cluster) as policies:
        policies.install(each for rule in rules for each in for_its_own_requests(rule, resolved))
        for name, manifest, expected, about in cases:
            reply = created(cluster, manifest, name)
            assert reply[0] == 201, f"{reply[1]} for {about}"
            assert expected[0] == 201, f"{expected[1]} for {about}"
            actual, wanted = comparable(reply), comparable(expected)
            if computes:
                actual, wanted = by_meaning(actual), by_meaning(wanted)
            assert actual == wanted, about
    marks = Counter(each[2][1].get("spec", {}).get("subdomain") for each in cases)
    assert min(marks[MARK], marks[None]) > len(cases) / 10


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("maker", [PodMaker, PodLoopMaker])
def test_pods(cluster, facts, tmp_path, maker, seed):
    compare(cluster, facts, maker(seed), tmp_path)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_variables_that_use_each_other(cluster, facts, tmp_path, seed):
    compare(cluster, facts, VariableMaker(seed), tmp_path)


@pytest.mark.parametrize("seed", SEEDS[::2])
@pytest.mark.parametrize("maker", [WidgetMaker, WidgetLoopMaker])
def test_custom_resources(cluster, facts, tmp_path, maker, seed):
    cluster.install_crd("admitted.example.com", "Widget", "widgets")
    compare(cluster, facts, maker(seed), tmp_path)
