"""What `check --cluster` says of the policies of ADMIT rules: installed, current, left behind."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple, get_args

from eventrules.analysis.admission.policies import (
    CLASSES,
    DRY_RUN,
    GROUP,
    RULE_LABEL,
    ApiVersion,
    Manifests,
    manifests_for,
    policy_name,
)
from eventrules.analysis.admission.review import admission_faults
from eventrules.analysis.guesses import Resolved, resolve_offline
from eventrules.analysis.resources import scope_faults
from eventrules.analysis.wording import error, warning
from eventrules.cluster.api import ApiServer
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.errors import ApiError
from eventrules.errors import EventrulesError
from eventrules.kube.catalog import UnknownResource
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Located, Object, Resource
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault

_EVENTS = ("watch", "events")
_NO_API = Fault(
    _EVENTS,
    "the cluster does not serve MutatingAdmissionPolicies, which ADMIT needs",
    "use Kubernetes 1.36; or on 1.34 and 1.35, turn on the feature gate MutatingAdmissionPolicy"
    f" and the API {GROUP}/v1beta1",
)
_CLASSES = {each.kind: each for each in CLASSES.values()}

_BINDING_DEFAULTS = {"matchPolicy": "Equivalent", "objectSelector": {}}


@dataclass(slots=True)
class Findings:
    problems: list[Problem] = field(default_factory=list)
    current: list[str] = field(default_factory=list)  # A line for each such policy.


class _Served(NamedTuple):
    version: ApiVersion
    policies: Resource
    bindings: Resource


async def check_policies(
    api: ApiServer,
    rules: Sequence[Rule],
    resolved: Resolved,
    dry_run: bool,
    namespaces: Collection[str],
) -> Findings:
    admitting = [rule for rule in rules if rule.watch.at_creation]
    if (served := await _served(api.discovery)) is None:
        return Findings([error(rule, _NO_API) for rule in admitting])
    check = _PolicyCheck(api, served, dry_run, namespaces)
    for rule in admitting:
        if _has_policy(rule, resolved):  # Otherwise it has an error already.
            await check.admit_rule(rule, resolved)
    await check.other_rules([rule for rule in rules if not rule.watch.at_creation])
    return check.findings


async def served_version(api: ApiServer) -> ApiVersion:
    if served := await _served(api.discovery):
        return served.version
    raise EventrulesError(f"{_NO_API.cause}: {_NO_API.fix}")


async def is_in_force(api: ApiServer, rule: Rule) -> bool:
    """Whether a policy of the rule is installed and may change objects. Raises ClusterError."""
    name, served = policy_name(rule.name), await _served(api.discovery)
    if not (served and await api.get_object(served.bindings, "", name)):
        return False
    policy = await api.get_object(served.policies, "", name)
    return policy is not None and DRY_RUN not in policy["spec"].get("matchConditions", ())


async def _served(discovery: Discovery) -> _Served | None:
    for version in get_args(ApiVersion):
        with suppress(UnknownResource):
            return _Served(
                version,
                await discovery.by_kind(f"{GROUP}/{version}", "MutatingAdmissionPolicy"),
                await discovery.by_kind(f"{GROUP}/{version}", "MutatingAdmissionPolicyBinding"),
            )
    return None


def _has_policy(rule: Rule, resolved: Resolved) -> bool:
    return resolved.knows(rule) and not (
        any(scope_faults(rule, resolved)) or admission_faults(rule, resolved)
    )


def _fitting(rule: Rule, resolved: Resolved) -> Iterator[Resolved]:
    """A policy that was printed offline names no version of a custom resource, and works too."""
    yield resolved
    offline = resolve_offline([rule])
    if _has_policy(rule, offline) and all(
        (str(guess), guess.namespaced) == (str(real := resolved.resources[name]), real.namespaced)
        for name, guess in offline.resources.items()
    ):
        yield offline


class _PolicyCheck:
    """Compares rules with the installed policies, and collects the findings."""

    def __init__(
        self, api: ApiServer, served: _Served, dry_run: bool, namespaces: Collection[str]
    ) -> None:
        self.findings = Findings()
        self._api = api
        self._served = served
        self._dry_run = dry_run
        self._namespaces = namespaces

    async def admit_rule(self, rule: Rule, resolved: Resolved) -> None:
        wanted = [
            manifests_for(rule, each, self._served.version, self._namespaces, dry_run=self._dry_run)
            for each in _fitting(rule, resolved)
        ]
        name = policy_name(rule.name)
        with self._warning_if_forbidden(
            rule, f"the policy {name}", self._served.policies, self._served.bindings
        ):
            if cause := await self._flaw(name, wanted):
                self.findings.problems.append(error(rule, Fault(_EVENTS, cause, self._install())))
            else:
                idle = ", and matches nothing as a dry run" * (self._dry_run or rule.dry_run)
                self.findings.current.append(f"The policy {name} is installed and current{idle}.")
        if needed := wanted[0].binding["spec"].get("paramRef", {}).get("name"):
            kind = wanted[0].policy["spec"]["paramKind"]["kind"]
            with self._warning_if_forbidden(rule, f"the {kind} {needed}", _CLASSES[kind]):
                if not await self._api.get_object(_CLASSES[kind], "", needed):
                    cause = f"there is no {kind} {needed}, so the policy does nothing"
                    fault = Fault(("triggers",), cause, "create it, or name another class")
                    self.findings.problems.append(error(rule, fault))

    async def other_rules(self, rules: Sequence[Rule]) -> None:
        """Says nothing to a user who may not list policies: most have never had one."""
        by_name, policies = {rule.name: rule for rule in rules}, self._served.policies
        try:
            found = await self._api.list_objects(policies, "", RULE_LABEL) if rules else []
        except ApiError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            return
        for policy in (Located(policies, body) for body in found):
            if rule := by_name.get(policy.labels[RULE_LABEL]):
                name = policy.ref.name
                cause = f"the rule is no longer ADMIT, but its policy {name} is still installed"
                fix = (
                    f"kubectl delete mutatingadmissionpolicybinding,mutatingadmissionpolicy {name}"
                )
                self.findings.problems.append(warning(rule, Fault(_EVENTS, cause, fix)))

    async def _flaw(self, name: str, wanted: Sequence[Manifests]) -> str:
        """Empty if what is installed is one of `wanted`."""
        if not (policy := await self._api.get_object(self._served.policies, "", name)):
            return f"the policy {name} is not installed, so the rule does nothing"
        if not (binding := await self._api.get_object(self._served.bindings, "", name)):
            return f"the policy {name} has no binding, so the rule does nothing"
        parts = min((_differences(Manifests(policy, binding), each) for each in wanted), key=len)
        return f"the installed policy {name} differs in: {', '.join(parts)}" if parts else ""

    def _install(self) -> str:
        narrowing = "".join(f" -n {each}" for each in self._namespaces)
        narrowing += " --dry-run" * self._dry_run
        return (
            "if the chart installs the rules, upgrade it; otherwise run"
            f" `eventrules admission RULES --cluster{narrowing} | kubectl apply -f -`"
        )

    @contextmanager
    def _warning_if_forbidden(self, rule: Rule, what: str, *read: Resource) -> Iterator[None]:
        try:
            yield
        except ApiError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            fix = f"ask for the verb `get` on {' and '.join(map(str, read))}"
            fault = Fault(_EVENTS, f"you may not read {what}, so it was not checked", fix)
            self.findings.problems.append(warning(rule, fault))


def _differences(installed: Manifests, wanted: Manifests) -> list[str]:
    ours, theirs = _parts(wanted), _parts(installed)
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def _parts(manifests: Manifests) -> Object:
    """Their specs, in a form that is the same whether the chart or `admission` narrowed them."""
    policy, binding = (dict(as_map(each.get("spec"))) for each in manifests)
    constraints = dict(as_map(policy.pop("matchConstraints", None)))
    narrowing = _BINDING_DEFAULTS | as_map(binding.pop("matchResources", None))
    selectors = [as_map(each.pop("namespaceSelector", None)) for each in (constraints, narrowing)]
    conditions = as_list(policy.pop("matchConditions", None))
    return {
        "dry run": DRY_RUN in conditions,
        "namespaces": {need for selector in selectors for need in _needs(selector)},
        "matchConditions": [each for each in conditions if each != DRY_RUN],
        "matchResources": narrowing,
        **constraints,
        **policy,
        **binding,
    }


def _needs(selector: Object) -> list[tuple[str, str, frozenset[str]]]:
    labels = as_map(selector.get("matchLabels"))
    return [(key, "In", frozenset([value])) for key, value in labels.items()] + [
        (each["key"], each["operator"], frozenset(as_list(each.get("values"))))
        for each in as_list(selector.get("matchExpressions"))
    ]
