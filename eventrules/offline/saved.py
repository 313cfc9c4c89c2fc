"""Saved manifests standing in for a cluster: they answer what planning asks."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

from eventrules.errors import EventrulesError
from eventrules.kube.field_types import shape_of
from eventrules.kube.logs import log_text
from eventrules.kube.merge.defaulting import with_object_defaults
from eventrules.kube.objects import NAME_LABEL, Located, Object, Resource, with_metadata
from eventrules.language.rules.rule import Rule
from eventrules.language.selectors import FieldSelector, LabelSelector, Operator
from eventrules.offline.saved_catalog import SavedCatalog
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import (
    NAMESPACE_SOURCE,
    NAMESPACES,
    Facts,
    FindKind,
    FindReplicasPath,
    FindResource,
    FindSchema,
    FindSubresources,
    GetObject,
    ListObjects,
    Query,
    ReadLog,
)
from eventrules.planning.redaction import is_secret

DEFAULT_NAMESPACE = "default"

_Kind = tuple[str, str]  # Group and kind, since every version serves the same objects.


class SavedLog(NamedTuple):
    """A log that a test case gives. An empty name, namespace or container stands for any."""

    text: str
    name: str = ""
    namespace: str = ""
    container: str = ""
    previous: bool = False

    def answers(self, query: ReadLog) -> bool:
        return (
            self.name in ("", query.name)
            and self.namespace in ("", query.namespace)
            and self.container in ("", query.container)
            and self.previous == query.previous
        )


class SavedObjects:
    """An object that needs a namespace and has none goes in `namespace`, as with kubectl."""

    def __init__(
        self,
        objects: Sequence[Object],
        rules: Sequence[Rule],
        namespace: str = DEFAULT_NAMESPACE,
        logs: Sequence[SavedLog] = (),
    ) -> None:
        self.catalog = SavedCatalog(objects, rules)
        self.namespace = namespace
        self.logs = logs
        self.facts = Facts(self._answer)
        self.placed: set[str] = set()  # The uids of the objects that had no namespace.
        self._objects: dict[_Kind, dict[tuple[str, str | int], Located]] = defaultdict(dict)
        self._indexes: dict[tuple[_Kind, str, str], dict[Any, list[Located]]] = {}
        for number, body in enumerate(objects):
            located = self.place(body)
            # The last of one name counts. Each with a generateName is an object of its own.
            key = located.ref.namespace, located.metadata.get("name") or number
            self._objects[_kind(located.resource)][key] = located

    def place(self, body: Object) -> Located:
        """The object as a cluster would hold it, as far as its defaults are known."""
        resource = self.catalog.by_kind(body["apiVersion"], body["kind"])
        body = with_object_defaults(body, shape_of(resource))
        located = Located(resource, _with_data(body) if is_secret(resource) else body)
        if resource.namespaced and not located.ref.namespace:
            metadata = {**located.metadata, "namespace": self.namespace}
            located = Located(resource, {**located.object, "metadata": metadata})
            self.placed.add(located.uid)
        return located

    def remove(self, located: Located) -> None:
        """Before any lookup."""
        self._objects[_kind(located.resource)].pop(located.ref[2:], None)

    def of(self, resource: Resource) -> list[Located]:
        """In the order of the files."""
        return list(self._objects[_kind(resource)].values())

    def _answer(self, query: Query) -> Any:
        if isinstance(query, FindResource):
            return self.catalog.resolve(query.name)
        if isinstance(query, FindKind):
            return self.catalog.by_kind(query.api_version, query.kind)
        if isinstance(query, FindSchema):
            return query.resource.schema
        if isinstance(query, FindSubresources):
            return query.resource.subresources
        if isinstance(query, FindReplicasPath):
            return query.resource.replicas_path
        if isinstance(query, GetObject):
            found = self._objects[_kind(query.resource)].get((query.namespace, query.name))
            if found and query.source == NAMESPACE_SOURCE:
                return _with_name_label(found)
            return found.object if found else None
        return self._log(query) if isinstance(query, ReadLog) else self._list(query)

    def _log(self, query: ReadLog) -> str | None:
        text = next((each.text for each in self.logs if each.answers(query)), "")
        return log_text(b"".join(BytesIO(text.encode()).readlines()[-query.lines :]))

    def _list(self, query: ListObjects) -> list[Object]:
        labels, fields = LabelSelector.parse(query.labels), FieldSelector.parse(query.fields)
        shortlists = self._shortlists(query, labels, fields)
        candidates = min(shortlists, key=len, default=None)
        found = [
            each
            for each in (self.of(query.resource) if candidates is None else candidates)
            if query.namespace in ("", each.ref.namespace)
            and labels.matches(each.labels)
            and fields.matches(each.object)
        ]
        return [each.object for each in sorted(found, key=lambda each: each.ref[2:])]

    def _shortlists(
        self, query: ListObjects, labels: LabelSelector, fields: FieldSelector
    ) -> Iterator[list[Located]]:
        """Lists that each hold every match, so that a lookup need not read every object."""
        index = partial(self._index, _kind(query.resource))
        if query.namespace:
            yield index("namespace", "", lambda each: each.ref.namespace)[query.namespace]
        for label in labels.requirements:
            if label.operator is Operator.IN:
                by_value = index("label", label.key, partial(_label, label.key))
                lists = [by_value[value] for value in label.values]
                yield lists[0] if len(lists) == 1 else [each for one in lists for each in one]
        for field in fields.requirements:
            if field.equal:
                yield index("field", field.path, partial(_in_body, field.actual))[field.value]

    def _index(
        self, kind: _Kind, sort: str, key: str, value_of: Callable[[Located], Any]
    ) -> dict[Any, list[Located]]:
        if (kind, sort, key) not in self._indexes:
            index = self._indexes[kind, sort, key] = defaultdict(list)
            for each in self._objects[kind].values():
                index[value_of(each)].append(each)
        return self._indexes[kind, sort, key]


def _kind(resource: Resource) -> _Kind:
    return resource.group, resource.kind


def _label(key: str, located: Located) -> str | None:
    return located.labels.get(key)


def _in_body(read: Callable[[Object], str], located: Located) -> str:
    return read(located.object)


def _with_name_label(namespace: Located) -> Object:
    """The server gives every Namespace this label, and selectors often use it."""
    return with_metadata(namespace.object, {"labels": {NAME_LABEL: namespace.ref.name}})


def _with_data(secret: Object) -> Object:
    """The server moves `stringData` into `data`, so that is where rules look."""
    texts, data = secret.get("stringData"), secret.get("data") or {}
    if not isinstance(texts, dict) or not isinstance(data, dict):
        return secret
    encoded = {
        key: b64encode(("" if text is None else str(text)).encode()).decode()
        for key, text in texts.items()
    }
    rest = {key: value for key, value in secret.items() if key != "stringData"}
    return rest | {"data": data | encoded}


def by_resource(rule: Rule, facts: Facts) -> tuple[dict[Resource, Rule], list[EventrulesError]]:
    """The rule for each of its resources, however often that is listed; and why some are not."""
    watched: dict[Resource, Rule] = {}
    errors = []
    for each in rule.per_resource():
        try:
            resource = facts.ask(FindResource(each.watch.resource))
        except EventrulesError as error:
            errors.append(error)
            continue
        if all((one.group, one.plural) != (resource.group, resource.plural) for one in watched):
            watched[resource] = each
    return watched, errors


def lacks_namespace(matcher: Matcher, watched: Located, facts: Facts) -> bool:
    """Whether the rule gets as far as the object's Namespace, and finds none."""
    ref = watched.ref
    is_admitted = matcher.admits_name(ref.namespace, ref.name)
    if not (matcher.reads_namespace and is_admitted and matcher.admits_labels(watched.labels)):
        return False
    query = GetObject(
        facts.ask(NAMESPACES), "", watched.effective_namespace, source=NAMESPACE_SOURCE
    )
    return facts.ask(query) is None
