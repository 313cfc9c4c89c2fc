"""What the API server stores: it adds defaults, drops empty fields and respells others.

Whatever it would refuse (an unknown field, a wrong type) is kept as it is, and so counts as a
change that gets sent.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from eventrules.kube.field_types import Shape
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.ordering import by_key
from eventrules.language.quantities import (
    BINARY_SUFFIXES,
    DECIMAL_SUFFIXES,
    Quantity,
    parse_quantity,
)
from eventrules.language.values import Map, equal

_ZEROS = {"string": "", "bytes": "", "integer": 0, "number": 0, "boolean": False}
_FROM_MILLI = DECIMAL_SUFFIXES[DECIMAL_SUFFIXES.index("m") :]

_RBAC = "rbac.authorization.k8s.io"
_PLAIN_IMAGE = re.compile(
    r"(?:[a-z0-9]+(?:\.[a-z0-9]+)*:[0-9]+/)?[a-z0-9]+(?:[._/-][a-z0-9]+)*"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?P<digest>@sha256:[0-9a-f]{64})?",
    re.ASCII,
)


def _pull_policy(container: Map) -> str | None:
    image = container.get("image")
    parts = _PLAIN_IMAGE.fullmatch(image) if isinstance(image, str) and len(image) < 200 else None
    if parts is None:
        return None
    floats = parts["tag"] == "latest" or not (parts["tag"] or parts["digest"])
    return "Always" if floats else "IfNotPresent"


def _rolling_update(strategy: Map) -> Map | None:
    rolls = strategy.get("type") in (None, "RollingUpdate")
    return {"maxSurge": "25%", "maxUnavailable": "25%"} if rolls else None


# Common defaults that the API server applies but does not publish. They tell us that leaving a
# field out changes nothing, and previews fill them in. One that is missing here costs a needless
# request, and a wrong one would lose a write, so only those that hold everywhere belong here.
# A function gives the default from the map that the field is in.
_DEFAULTS: dict[str, dict[str, Callable[[Map], Any] | str | int | Map]] = {
    "admissionregistration.v1.RuleWithOperations": {"scope": "*"},
    "apps.v1.DeploymentSpec": {
        "progressDeadlineSeconds": 600,
        "replicas": 1,
        "revisionHistoryLimit": 10,
    },
    "apps.v1.DeploymentStrategy": {"type": "RollingUpdate", "rollingUpdate": _rolling_update},
    "apps.v1.ReplicaSetSpec": {"replicas": 1},
    "apps.v1.RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "apps.v1.StatefulSetSpec": {"podManagementPolicy": "OrderedReady", "replicas": 1},
    "autoscaling.v1.HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "autoscaling.v2.HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "batch.v1.CronJobSpec": {"concurrencyPolicy": "Allow", "suspend": False},
    "core.v1.ConfigMapVolumeSource": {"defaultMode": 0o644},
    "core.v1.Container": {
        "imagePullPolicy": _pull_policy,
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    },
    "core.v1.DownwardAPIVolumeSource": {"defaultMode": 0o644},
    "core.v1.EndpointPort": {"protocol": "TCP"},
    "core.v1.HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "core.v1.HostPathVolumeSource": {"type": ""},
    "core.v1.ObjectFieldSelector": {"apiVersion": "v1"},
    "core.v1.PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "core.v1.Probe": {
        "failureThreshold": 3,
        "periodSeconds": 10,
        "successThreshold": 1,
        "timeoutSeconds": 1,
    },
    "core.v1.ProjectedVolumeSource": {"defaultMode": 0o644},
    "core.v1.ResourceFieldSelector": {"divisor": "0"},
    "core.v1.Secret": {"type": "Opaque"},
    "core.v1.SecretVolumeSource": {"defaultMode": 0o644},
    "core.v1.ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "core.v1.ServicePort": {"targetPort": lambda port: port.get("port")},
    "core.v1.ServiceSpec": {"sessionAffinity": "None", "type": "ClusterIP"},
    "core.v1.Volume": {"emptyDir": lambda volume: {} if volume.keys() <= {"name"} else None},
    "discovery.v1.EndpointPort": {"name": "", "protocol": "TCP"},
    "networking.v1.NetworkPolicyPort": {"protocol": "TCP"},
    "rbac.v1.RoleRef": {"apiGroup": _RBAC},
    "rbac.v1.Subject": {
        "apiGroup": lambda s: _RBAC if s.get("kind") in ("User", "Group") else None
    },
}


def _job_defaults(spec: Map) -> Map:
    retries = 2**31 - 1 if "backoffLimitPerIndex" in spec else 6
    defaults = {"backoffLimit": retries, "completionMode": "NonIndexed", "suspend": False}
    return defaults if "parallelism" in spec else defaults | {"completions": 1, "parallelism": 1}


# Defaults of an object's own `spec`. Most do not hold for the same type inside a template.
_SPEC_DEFAULTS: dict[str, Callable[[Map], Map]] = {
    "apps.v1.Deployment": lambda _: {"strategy": {"type": "RollingUpdate"}},
    "batch.v1.Job": _job_defaults,
    "core.v1.PersistentVolumeClaim": lambda _: {"volumeMode": "Filesystem"},
    "core.v1.Pod": lambda _: {"enableServiceLinks": True},
}


def default_of(struct: Shape, key: str, siblings: Map) -> Any:
    """What the server stores for a field that is left out, or None if that is not known."""
    default = _DEFAULTS.get(struct.name, {}).get(key, struct.child(key).default)
    return default(siblings) if callable(default) else default


def with_object_defaults(body: Map, shape: Shape) -> Map:
    """A whole object, with the defaults that are known. It gains no empty map, and no `spec`."""
    spec = body.get("spec")
    if (defaults := _SPEC_DEFAULTS.get(shape.name)) and isinstance(spec, dict):
        absent = {key: value for key, value in defaults(spec).items() if spec.get(key) is None}
        body = body | {"spec": spec | absent}
    filled: Map = with_defaults(body, shape, empty_maps=False)
    return filled


def with_defaults(value: Any, shape: Shape, *, empty_maps: bool = True) -> Any:
    """With the defaults that are known, and the empty maps that the server always spells out."""
    if isinstance(value, list) and shape.type == "list":
        return [with_defaults(entry, shape.item, empty_maps=empty_maps) for entry in value]
    if not (isinstance(value, dict) and shape.name):
        return value
    filled = dict(value)
    for key in _filled_fields(shape):
        if filled.get(key) is None:
            default = {} if _is_always_there(shape.child(key)) else default_of(shape, key, filled)
            if default is not None and (empty_maps or default != {}):
                filled[key] = default
    return {
        key: with_defaults(part, shape.child(key), empty_maps=empty_maps)
        for key, part in filled.items()
    }


def stored_object(new: Map, old: Map, shape: Shape) -> Map:
    """`new` as the server would store it over `old`; `old` itself if nothing would differ."""
    if shape.name == "core.v1.Secret":
        before = _without_string_data(old)
        after = _stored_map(_without_string_data(new), before, shape)
        return old if after is before else after
    return _stored_map(new, old, shape)


def stored(new: Any, old: Any, shape: Shape) -> Any:
    """The same for any value. Parts that `new` shares with `old` cost nothing."""
    if new is old:
        return old
    if isinstance(new, dict) and shape.type in ("struct", "map"):
        return _stored_map(new, old, shape)
    if isinstance(new, list) and shape.type == "list":
        return _stored_list(new, old, shape)
    if shape.type == "quantity":
        new, spelling = canonical_quantity(new), canonical_quantity(old)
        return old if equal(new, spelling) else new
    return old if equal(new, old) else new


def is_stored_as(new: Any, old: Any, shape: Shape) -> bool:
    return stored(new, old, shape) is old


def index_key(value: Any, shape: Shape) -> Hashable:
    """What no storing changes. It is equal for two values if one `is_stored_as` the other."""
    if isinstance(value, dict):
        own = (
            key for key in value if not (shape.type == "struct" and _may_have_default(shape, key))
        )
        parts = ((key, index_key(value[key], shape.child(key))) for key in own)
        return frozenset(part for part in parts if part[1])
    if isinstance(value, list):
        return tuple(index_key(entry, shape.item) for entry in value)
    scalar: Hashable = canonical_quantity(value) if shape.type == "quantity" else value
    return scalar


def _stored_map(new: Map, old: Any, shape: Shape) -> Map:
    before, after = as_map(old), {}
    for key, value in new.items():
        if key in before and value is before[key]:
            after[key] = value
            continue
        child = shape.child(key)
        value = stored(value, before.get(key), child)
        if not (shape.type == "struct" and _is_dropped(value, child)):
            after[key] = value
    if shape.type == "struct":
        _restore_implied(after, before, shape)
    unchanged = (
        before is old
        and after.keys() == before.keys()
        and all(value is before[key] for key, value in after.items())
    )
    return before if unchanged else after


def _restore_implied(after: Map, before: Map, shape: Shape) -> None:
    """Put back the fields whose absence means the value that they had."""
    for key in [key for key in before if key not in after]:
        child, value = shape.child(key), before[key]
        if child.type == "struct" and child.zero_is_absent:
            after[key] = _stored_map({}, value, child)
        elif _is_dropped(value, child) or _is_default(value, default_of(shape, key, after)):
            after[key] = value


def _is_default(value: Any, default: Any) -> bool:
    return default is not None and equal(value, default)


def _is_dropped(value: Any, shape: Shape) -> bool:
    if value is None:
        return shape.type not in ("any", "unknown")
    if shape.type == "list":
        return isinstance(value, list) and not value
    if shape.type == "map" or (shape.type == "struct" and shape.zero_is_absent):
        return isinstance(value, dict) and not value
    return shape.zero_is_absent and equal(value, _ZEROS.get(shape.type))


def _stored_list(new: list[Any], old: Any, shape: Shape) -> list[Any]:
    before = as_list(old)
    untouched = set(map(id, before))
    after = [
        entry if id(entry) in untouched else stored(entry, earlier, shape.item)
        for entry, earlier in zip(new, counterparts(new, before, shape.merge_key), strict=True)
    ]
    unchanged = before is old and len(after) == len(before) and all(map(equal, after, before))
    return before if unchanged else after


def counterparts(entries: list[Any], before: list[Any], key: str) -> list[Any]:
    """The old version of each list entry: the one in its place, unless its key has moved."""
    in_place = [*before[: len(entries)], *[None] * (len(entries) - len(before))]
    if not key or not before:
        return in_place
    identify = by_key(key)
    first = {identify(old): old for old in reversed(before)}
    return [
        old if old is not None and identify(old) == wanted else first.get(wanted)
        for old, wanted in zip(in_place, map(identify, entries), strict=True)
    ]


def _without_string_data(secret: Map) -> Map:
    texts, data = secret.get("stringData"), secret.get("data")
    if not isinstance(texts, dict) or not isinstance(data, dict | None):
        return secret
    encoded = {
        key: b64encode(text.encode(errors="replace")).decode()
        for key, text in texts.items()
        if isinstance(text, str)
    }
    refused = {key: value for key, value in texts.items() if key not in encoded}
    folded = {**secret, "data": {**(data or {}), **encoded}, "stringData": refused}
    return {k: value for k, value in folded.items() if value or k not in ("data", "stringData")}


def _may_have_default(struct: Shape, key: str) -> bool:
    return key in _DEFAULTS.get(struct.name, {}) or struct.child(key).default is not None


@cache
def _filled_fields(struct: Shape) -> list[str]:
    fields = struct.fields.items()
    return [k for k, child in fields if _is_always_there(child) or _may_have_default(struct, k)]


def _is_always_there(shape: Shape) -> bool:
    return shape.type == "struct" and shape.zero_is_absent


def canonical_quantity(value: Any) -> Any:
    """The stored spelling. Unusual forms, which the server may keep as given, are left alone."""
    text = str(value) if type(value) in (int, float) else value
    quantity = parse_quantity(text) if isinstance(text, str) else None
    if quantity is None or _is_unusual(quantity) or (amount := quantity.amount()) is None:
        return value
    millis = amount * 1000
    if millis.denominator != 1 or amount >= 2**63:
        return value
    binary, decimals = quantity.suffix.endswith("i"), quantity.fraction[1:]
    is_in_threes = len(decimals) % 3 == 0 and decimals[-3:] not in ("", "000")
    if not binary and quantity.whole != "0" and is_in_threes:
        return text  # The server takes 1.250 for canonical already.
    if binary and amount.denominator == 1 and amount >= 1024:
        return _in_largest_unit(int(amount), 1024, BINARY_SUFFIXES)
    return _in_largest_unit(int(millis), 1000, _FROM_MILLI) if millis else "0"


def _is_unusual(quantity: Quantity) -> bool:
    sign, whole, fraction, suffix, exponent = quantity
    if sign or exponent or suffix in ("n", "u") or fraction == "." or len(fraction) > 10:
        return True
    return not 0 < len(whole) <= 18 or (whole != "0" and whole.startswith("0"))


def _in_largest_unit(amount: int, base: int, suffixes: tuple[str, ...]) -> str:
    power = 0
    while amount % base == 0:
        amount, power = amount // base, power + 1
    return f"{amount}{suffixes[power]}"
