"""The requests that the engine can make for a set of rules, and so the permissions it needs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import product
from typing import Any, NamedTuple

from eventrules.analysis.origins import WATCHED, target_origins
from eventrules.analysis.places import (
    ALL,
    ANY,
    is_text,
    literal,
    lookup_places,
    manifest_places,
    watched_namespaces,
)
from eventrules.analysis.signers import signers_of, unfixed_signer
from eventrules.analysis.sources import sources_of
from eventrules.analysis.uses import Reference, lookup_path, manifest_kind, used_lookups
from eventrules.analysis.wording import warning
from eventrules.kube.approval import APPROVAL, CERTIFICATES_GROUP, is_signing_request
from eventrules.kube.catalog import definitions
from eventrules.kube.field_types import is_custom
from eventrules.kube.objects import Resource, is_namespace
from eventrules.kube.scale import SCALE
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Event, Lookup, Rule, Trigger
from eventrules.language.selectors import FieldSelector
from eventrules.language.trees import KeyPath
from eventrules.planning.deliveries import DELIVERIES
from eventrules.planning.marks import last_acting_trigger
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Coverage, FindResource
from eventrules.planning.redaction import is_secret
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.event import CLUSTER_EVENT_NAMESPACE, EVENTS
from eventrules.planning.triggers.interface import Reach
from eventrules.planning.triggers.manifests import may_get_made
from eventrules.planning.write_scope import writable_namespaces

RBAC_GROUP = "rbac.authorization.k8s.io"
_NEVER = datetime.min.replace(tzinfo=UTC)


class Need(NamedTuple):
    namespace: str
    group: str
    resource: str  # With its subresource, as in pods/eviction.
    verb: str
    name: str = ANY

    def __str__(self) -> str:
        plural, slash, subresource = self.resource.partition("/")
        what = f"{plural}{'.' if self.group else ''}{self.group}{slash}{subresource}"
        where = f"in the namespace {self.namespace}" if self.namespace else "cluster-wide"
        return f"{self.verb} {what}{f' named {self.name}' if self.name else ''} {where}"


@dataclass(slots=True)
class Permissions:
    needs: dict[Need, tuple[Rule, KeyPath]] = field(default_factory=dict)  # With a first cause.
    gaps: list[Problem] = field(default_factory=list)  # What only a far wider grant would cover.


class _Objects(NamedTuple):
    resource: Resource
    namespaces: frozenset[str]
    names: frozenset[str] = ALL

    def needs(self, *verbs: str, subresource: str = "") -> Iterator[Need]:
        plural = "/".join(filter(None, (self.resource.plural, subresource)))
        places = self.namespaces if self.resource.namespaced else ALL
        for namespace, verb, name in product(sorted(places), verbs, sorted(self.names)):
            yield Need(namespace, self.resource.group, plural, verb, name)

    def events(self) -> Iterator[Need]:
        places = self.namespaces if self.resource.namespaced else {CLUSTER_EVENT_NAMESPACE}
        return _Objects(EVENTS, frozenset(places)).needs("create")


def permissions_for(
    rules: Sequence[Rule],
    resources: Mapping[Reference, Resource],
    *,
    dry_run: bool = False,
    only_namespaces: Collection[str] = (),
) -> Permissions:
    matchers = [
        Matcher(each, resources[FindResource(each.watch.resource)], _NEVER, only_namespaces)
        for rule in rules
        if not rule.watch.at_creation
        for each in rule.per_resource()
    ]
    matchers = [each for each in matchers if not each.has_no_namespace]
    of_rules = [each for matcher in matchers for each in matcher.coverages]
    coverages = of_rules + [each for one in matchers for _, each in _followed(one, resources)]
    rule_names, all_names = _WatchNames(of_rules), _WatchNames(coverages)
    permissions = Permissions()
    for matcher in matchers:
        # A rule's watch has a name only if all the rules on its resource have that one too.
        sharers = [each for own in matcher.coverages for each in all_names.of_sharers(own)]
        needs = _RuleNeeds(matcher, resources, only_namespaces, permissions)
        needs.add_reads(_common_name(sharers + rule_names.on_resource(matcher.resource)))
        needs.add_followed(all_names)
        needs.add_definition_reads()
        if dry_run or matcher.rule.dry_run:
            needs.add_preview_reads()
        else:
            needs.add_writes()
    return permissions


def lease_needs(namespace: str, name: str) -> list[Need]:
    lease = Need(namespace, "coordination.k8s.io", "leases", "get", name)
    return [lease, lease._replace(verb="update"), lease._replace(verb="create", name=ANY)]


def storing_rules(rules: Iterable[Rule], *, dry_run: bool) -> list[Rule]:
    """Those that need the inbox. A dry run stores nothing."""
    return [rule for rule in rules if rule.watch.is_delivered and not (dry_run or rule.dry_run)]


def inbox_needs(namespace: str) -> list[Need]:
    """In the Lease's namespace. A Role cannot select deliveries, whose names are not known."""
    inbox = _Objects(DELIVERIES, frozenset({namespace}))
    return [*inbox.needs("create", "delete", "get", "list", "patch", "watch"), *inbox.events()]


def least(needs: Iterable[Need]) -> list[Need]:
    """Without those that a wider one covers."""
    wanted = set(needs)

    def is_covered(need: Need) -> bool:
        places = product((need.namespace, ANY), (need.name, ANY))
        wider = {need._replace(namespace=namespace, name=name) for namespace, name in places}
        return bool(wanted & (wider - {need}))

    return sorted(need for need in wanted if not is_covered(need))


class _WatchNames:
    """Which watches ask the server for one name, so that a Role can grant just that name.

    Watches are shared, and the server filters only by what all the sharers have in common.
    """

    def __init__(self, coverages: Iterable[Coverage]) -> None:
        self._alike: dict[str, set[Resource]] = defaultdict(set)
        self._anywhere: dict[Resource, str] = {}
        self._by_place: dict[tuple[Resource, str], str] = {}
        for each in coverages:
            resource, name = each.resource, _only_name(each.fields)
            place = (resource, each.namespace)
            self._alike[str(resource)].add(resource)
            self._anywhere[resource] = _common_name([name, self._anywhere.get(resource, name)])
            self._by_place[place] = _common_name([name, self._by_place.get(place, name)])

    def on_resource(self, resource: Resource) -> list[str]:
        return [self._anywhere[each] for each in self._same_as(resource)]

    def of_sharers(self, coverage: Coverage) -> list[str]:
        """Those in its namespace, or all of them if they can ride on a cluster-wide watch."""
        same = self._same_as(coverage.resource)
        if any((each, ANY) in self._by_place for each in same):
            return self.on_resource(coverage.resource)
        places = ((each, coverage.namespace) for each in same)
        return [self._by_place[place] for place in places if place in self._by_place]

    def _same_as(self, resource: Resource) -> set[Resource]:
        """Two guesses may be one resource, as `widgets.example.com` and the kind Widget are."""
        alike = self._alike[str(resource)]
        return alike if resource.is_guess else alike & {resource}


class _RuleNeeds:
    def __init__(
        self,
        matcher: Matcher,
        resources: Mapping[Reference, Resource],
        only_namespaces: Collection[str],
        into: Permissions,
    ) -> None:
        self._writable = writable_namespaces(matcher.rule, only_namespaces)
        self._rule, self._resources, self._into = matcher.rule, resources, into
        self._matcher, self._namespaces = matcher, watched_namespaces(matcher)
        names = frozenset({_only_name(self._rule.filter.fields)})
        if is_namespace(matcher.resource) and names == ALL:
            names = self._namespaces
        places = frozenset[str]() if self._rule.watch.is_delivered else self._namespaces
        self._watched = _Objects(matcher.resource, places, names)  # `inbox_needs` has deliveries.
        self._lookups = used_lookups(self._rule)

    def add_reads(self, selected_name: str) -> None:
        selected = self._watched._replace(names=frozenset({selected_name}))
        self._add(("watch",), selected.needs("list", "watch"))
        for name, lookup in self._lookups.items():
            if not lookup.watch:
                read, part = self._looked_up(lookup), "log" if lookup.log else ""
                self._add(lookup_path(name, lookup), read.needs(lookup.verb, subresource=part))

    def add_followed(self, all_names: _WatchNames) -> None:
        for path, coverage in _followed(self._matcher, self._resources):
            shared = _covered(coverage, _common_name(all_names.of_sharers(coverage)))
            self._add(path, shared.needs("list", "watch"))
            # To read afresh what a removal rests on.
            self._add(path, _covered(coverage, _only_name(coverage.fields)).needs("get"))

    def add_definition_reads(self) -> None:
        """Only a custom resource's definition says which field its `scale` writes."""
        for index, trigger, origins in target_origins(self._rule):
            for origin in origins if trigger.subresource == SCALE else ():
                if is_custom(resource := self._objects_of(origin).resource):
                    definition = _Objects(definitions(), ALL, frozenset({str(resource)}))
                    self._add(("triggers", index, trigger.kind), definition.needs("get"))

    def add_preview_reads(self) -> None:
        for index, trigger in enumerate(self._rule.triggers):
            if KINDS[trigger.kind].reach is Reach.MANIFEST:
                self._add(("triggers", index, trigger.kind), self._reads_of_made(trigger))

    def add_writes(self) -> None:
        rule, watched = self._rule, self._watched
        still_exists = rule.watch.events != {Event.DELETE}
        self._add_history_reads()
        for index, trigger, origins in target_origins(rule):
            kind, path = KINDS[trigger.kind], ("triggers", index, trigger.kind)
            if kind.reach is Reach.MANIFEST:
                self._add_manifest(trigger, path)
            for origin in origins:
                target = self._confined(self._objects_of(origin))
                if kind.reach is Reach.EVENTS:
                    self._add(path, target.events())
                elif kind.reach is Reach.TARGET and (still_exists or origin != WATCHED):
                    subresource = kind.subresource or trigger.subresource
                    self._add(path, target.needs(*kind.verbs, subresource=subresource))
                    self._add(path, target.needs("get"))  # After a conflict or a lost reply.
                    if subresource == APPROVAL and is_signing_request(target.resource):
                        self._add_signers(index, trigger, origin)
        if still_exists:
            self._add(("watch",), watched.needs("get"))
        is_recorded = any(event.is_recorded for event in rule.watch.events)
        if is_recorded and rule.label and not self._always_removes():
            self._add(("label",), watched.needs("patch"))
        self._add((), watched.events())  # Failures are reported on the object.

    def _add_signers(self, index: int, trigger: Trigger, origin: str) -> None:
        """Never all of them: one signer's certificates can name any user of the cluster."""
        names = signers_of(self._rule, trigger, origin)
        if (
            names is None
            and (gap := warning(self._rule, unfixed_signer(index))) not in self._into.gaps
        ):
            self._into.gaps.append(gap)
        needs = (
            Need(ANY, CERTIFICATES_GROUP, "signers", "approve", each)
            for each in sorted(names or ())
        )
        self._add(("triggers", index, trigger.kind), needs)

    def _add_history_reads(self) -> None:
        """To go on after a write that may end the match, the next leader lists its target's past.

        No rule is worth listing every Secret.
        """
        changes = list(self._changed_lookups())
        last = last_acting_trigger(self._rule)
        if self._rule.decides_on_lookups and any(index < last for index, _ in changes):
            for _, name in changes:
                changed = self._confined(self._looked_up(lookup := self._lookups[name]))
                if not (is_secret(changed.resource) and ANY in changed.names):
                    self._add(lookup_path(name, lookup), changed.needs("list"))

    def _changed_lookups(self) -> Iterator[tuple[int, str]]:
        """Each trigger's index, with each lookup whose objects it may change or remove."""
        for index, trigger, origins in target_origins(self._rule):
            kind = KINDS[trigger.kind]
            if kind.reach is Reach.TARGET:
                yield from ((index, name) for name in origins if name != WATCHED)
            elif kind.reach is Reach.MANIFEST and "patch" in kind.verbs:
                applied = self._made(trigger).resource
                for name, lookup in self._lookups.items():
                    if not lookup.log and str(self._looked_up(lookup).resource) == str(applied):
                        yield index, name

    def _always_removes(self) -> bool:
        """Then no object is left to carry the label."""
        rule = self._rule
        may_drop = rule.limit is not None and rule.limit.drops
        if rule.filter.terminating or rule.once_per is not None or may_drop:
            return False
        return any(
            KINDS[each.kind].removes and not (each.target or each.for_each or each.when)
            for each in rule.triggers
        )

    def _add(self, path: KeyPath, needs: Iterable[Need]) -> None:
        for need in needs:
            self._into.needs.setdefault(need, (self._rule, path))

    def _reads_of_made(self, trigger: Trigger) -> list[Need]:
        made = self._made(trigger)
        return list(made.needs("get")) if may_get_made(trigger, made.resource) else []

    def _add_manifest(self, trigger: Trigger, path: KeyPath) -> None:
        made, verbs = self._made(trigger), KINDS[trigger.kind].verbs
        if trigger.subresource:  # That cannot create the object.
            self._add(path, made.needs("patch", subresource=trigger.subresource))
            return
        # The server authorizes a POST before it has read the name. A PATCH has it in the URL.
        self._add(path, (made if "patch" in verbs else made._replace(names=ALL)).needs(*verbs))
        if "patch" not in verbs:  # To see whether it exists.
            self._add(path, self._reads_of_made(trigger))
        if made.resource.group != RBAC_GROUP:
            return
        # Nobody may hand out what they neither hold nor are allowed to bind.
        grants = _granted_by(trigger.body.source)
        if grants is None:
            cause = f"the server checks what this {made.resource.kind} grants, which is not literal"
            fix = "grant `bind` or `escalate` yourself, on no more than the roles concerned"
            self._into.gaps.append(Problem(self._rule.position(*path), cause, fix, "warning"))
        places = made.namespaces if made.resource.namespaced else ALL
        self._add(path, (each._replace(namespace=at) for each in grants or () for at in places))

    def _made(self, trigger: Trigger) -> _Objects:
        name = literal(trigger.body.part("metadata", "name"))
        places = manifest_places(self._matcher, trigger)
        resource = self._resources[manifest_kind(trigger)]
        return self._confined(_Objects(resource, places, frozenset({name})))

    def _confined(self, written: _Objects) -> _Objects:
        """Without what -n keeps the rule from writing."""
        if self._writable and is_namespace(written.resource) and ANY in written.names:
            return written._replace(names=self._writable)
        if self._writable and ANY in written.namespaces:
            return written._replace(namespaces=self._writable)
        return written

    def _objects_of(self, origin: str) -> _Objects:
        return self._watched if origin == WATCHED else self._looked_up(self._lookups[origin])

    def _looked_up(self, lookup: Lookup) -> _Objects:
        resource, name = self._resources[FindResource(lookup.resource)], literal(lookup.name)
        return _Objects(resource, lookup_places(self._matcher, lookup), frozenset({name}))


def _followed(
    matcher: Matcher, resources: Mapping[Reference, Resource]
) -> Iterator[tuple[KeyPath, Coverage]]:
    for source in sources_of(matcher):
        yield from ((source.path, each) for each in source.coverages(resources[source.reference]))


def _covered(coverage: Coverage, name: str) -> _Objects:
    return _Objects(coverage.resource, frozenset({coverage.namespace}), frozenset({name}))


def _granted_by(manifest: dict[str, Any]) -> list[Need] | None:
    """What it takes to create this role or binding. None: that cannot be told, or is everything."""
    role = manifest.get("roleRef")
    if role is not None:
        if not (isinstance(role, dict) and is_text(role.get("kind")) and is_text(role.get("name"))):
            return None
        return [Need(ANY, RBAC_GROUP, f"{role['kind'].lower()}s", "bind", role["name"])]
    entries, needs = manifest.get("rules") or [], []
    if "aggregationRule" in manifest or not isinstance(entries, list):
        return None
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {}
        lists: list[Any] = [fields.get(key) for key in ("apiGroups", "resources", "verbs")]
        lists.append(fields.get("resourceNames") or [ANY])
        if not all(isinstance(each, list) and all(map(is_text, each)) for each in lists):
            return None
        needs += [Need(ANY, *parts) for parts in product(*lists)]
    return needs


def _only_name(fields: FieldSelector | None) -> str:
    needs = fields.requirements if fields else ()
    return next((each.value for each in needs if each.path == "metadata.name" and each.equal), ANY)


def _common_name(names: Iterable[str]) -> str:
    distinct = set(names)
    return distinct.pop() if len(distinct) == 1 else ANY
