"""The MutatingAdmissionPolicy of an ADMIT rule, and its binding."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from eventrules.analysis.admission.cel import literal
from eventrules.analysis.admission.matches import label_selector, namespace_needs
from eventrules.analysis.admission.mutations import unless
from eventrules.analysis.admission.translation import Translation
from eventrules.analysis.guesses import Resolved
from eventrules.kube.json import as_map
from eventrules.kube.objects import Object, Resource
from eventrules.language.rules.rule import Rule
from eventrules.planning.admit.patches import patches_of, pod_specs
from eventrules.planning.admit.requirements import (
    SYSTEM_NAMESPACE,
    spares_system_namespace,
)
from eventrules.planning.matcher import namespaces_to_watch
from eventrules.planning.queries import FindResource

GROUP = "admissionregistration.k8s.io"
RULE_LABEL = "eventrules.io/rule"
DRY_RUN = {"name": "dry-run", "expression": "false"}
# A pod with a class that is missing would be refused. So the policy waits for the class.
CLASSES = {
    "priorityClassName": Resource(
        "scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", namespaced=False
    ),
    "runtimeClassName": Resource(
        "node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", namespaced=False
    ),
}
_TEXT_OR_VARIABLE = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![.?\w])(variables\.)')

ApiVersion = Literal["v1", "v1beta1"]


class Manifests(NamedTuple):
    policy: Object
    binding: Object


def policy_name(rule_name: str) -> str:
    return f"eventrules-{rule_name}"


def manifests_for(
    rule: Rule,
    resolved: Resolved,
    version: ApiVersion = "v1",
    only_namespaces: Collection[str] = (),
    *,
    dry_run: bool = False,
) -> Manifests:
    """For a rule with no `admission_faults`, whose resources are all resolved.

    The specs spell out the server's defaults, so that they equal what it stores.
    """
    resources = {resolved.resources[FindResource(name)]: name for name in rule.watch.resources}
    translations = {resource: Translation(rule, resource) for resource in resources}
    for resource, translation in translations.items():
        if tests := list(_runtime_class_fits(rule, resource)):
            translation.conditions["runtime-class-fits"] = tests
    variables, mutations = _mutations(translations)
    labels = rule.filter.labels.requirements if rule.filter.labels else ()
    conditions = [DRY_RUN] if dry_run or rule.dry_run else []
    conditions += _conditions(translations)
    policy: Object = {
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "Never",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "resourceRules": [_resource_rule(*each) for each in resources.items()],
            "namespaceSelector": label_selector(namespace_needs(rule, only_namespaces)),
            "objectSelector": label_selector(labels),
        },
        **({"matchConditions": conditions} if conditions else {}),
        **({"variables": variables} if variables else {}),
        "mutations": [
            {"patchType": "JSONPatch", "jsonPatch": {"expression": each}}
            for each in mutations or ["[]"]
        ],
    }
    binding: Object = {"policyName": policy_name(rule.name)}
    for kind, needed in needed_classes(rule, resources).items():
        policy["paramKind"] = {"apiVersion": kind.api_version, "kind": kind.kind}
        binding["paramRef"] = {"name": needed, "parameterNotFoundAction": "Allow"}
    return Manifests(
        _manifest(rule, version, "MutatingAdmissionPolicy", policy),
        _manifest(rule, version, "MutatingAdmissionPolicyBinding", binding),
    )


def narrowing_remark(rule: Rule, resolved: Resolved, only: Collection[str]) -> str:
    """If `-n` would make a trial of the policy test nothing, or reach the whole cluster."""
    for name in rule.watch.resources if only else ():
        resource = resolved.resources[FindResource(name)]
        left = namespaces_to_watch(rule.watch, resource, only)
        if left is None:
            return f"-n does not narrow {resource}, which are in no namespace"
        if left <= ({SYSTEM_NAMESPACE} if spares_system_namespace(rule) else set()):
            return "-n leaves none of its namespaces, so its policy matches nothing"
    return ""


def needed_classes(rule: Rule, resources: Collection[Resource]) -> dict[Resource, str]:
    """Those that its patches leave in a pod or a template. A policy can wait for only one."""
    last: dict[Resource, str | None] = {}
    for resource in resources:
        patches = patches_of(rule, resource)
        is_sure = all(each.is_literal for each in patches)  # Otherwise any may be the last to act.
        for each in pod_specs(patches, resource):
            given = {kind: each.spec[key] for key, kind in CLASSES.items() if key in each.spec}
            last |= {kind: name for kind, name in given.items() if name or is_sure}
    return {kind: name for kind, name in last.items() if name}


def _runtime_class_fits(rule: Rule, resource: Resource) -> Iterator[str]:
    """The server refuses a pod whose node selector contradicts that of its class."""
    if CLASSES["runtimeClassName"] in needed_classes(rule, [resource]):
        for _, path, spec, _ in pod_specs(patches_of(rule, resource), resource):
            given = {k: v for k, v in as_map(spec.get("nodeSelector")).items() if v is not None}
            value = f"{path}.?nodeSelector[?k].orValue(v)"
            value = f"{literal(given)}[?k].orValue({value})" if given else value
            yield f"params.?scheduling.?nodeSelector.orValue({{}}).all(k, v, {value} == v)"


def _manifest(rule: Rule, version: ApiVersion, kind: str, spec: Object) -> Object:
    metadata = {"name": policy_name(rule.name), "labels": {RULE_LABEL: rule.name}}
    return {"apiVersion": f"{GROUP}/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def _resource_rule(resource: Resource, written: str) -> Object:
    knows_version = not resource.is_guess or f".{resource.version}." in written
    return {
        "operations": ["CREATE"],
        "apiGroups": [resource.group],
        "apiVersions": [resource.version if knows_version else "*"],
        "resources": [resource.plural],
        "scope": "*",
    }


def _conditions(translations: dict[Resource, Translation]) -> Iterator[Object]:
    """One for each key of the rule, since a policy may have only 64."""
    for key in dict.fromkeys(key for each in translations.values() for key in each.conditions):
        texts = {r: _all(each.conditions.get(key, ["true"])) for r, each in translations.items()}
        alike = set(texts.values())
        apart = [f"{_is_not(resource)} || ({text})" for resource, text in texts.items()]
        yield {"name": key, "expression": alike.pop() if len(alike) == 1 else _all(apart)}


def _mutations(translations: dict[Resource, Translation]) -> tuple[list[Object], list[str]]:
    """And the variables that they read."""
    first, *others = translations.values()
    variables, mutations = first.variables, first.mutations
    if any((each.variables, each.mutations) != (variables, mutations) for each in others):
        variables, mutations = {}, []
        for number, (resource, each) in enumerate(translations.items()):
            start = f"resource{number}_"
            variables |= {start + k: _renamed(text, start) for k, text in each.variables.items()}
            mutations += (unless(_is_not(resource), _renamed(m, start)) for m in each.mutations)
    return [{"name": name, "expression": text} for name, text in variables.items()], mutations


def _renamed(expression: str, start: str) -> str:
    """With this before each variable's name."""
    return _TEXT_OR_VARIABLE.sub(lambda found: found[0] + start * bool(found[1]), expression)


def _all(conditions: list[str]) -> str:
    return conditions[0] if len(conditions) == 1 else "\n&& ".join(f"({c})" for c in conditions)


def _is_not(resource: Resource) -> str:
    wanted = literal([resource.group, resource.plural])
    return f"[request.resource.group, request.resource.resource] != {wanted}"
