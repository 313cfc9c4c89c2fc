"""What the API server would refuse. `check`, previews and ADMIT rules all read it from here.

A row's kind, from `constraints.py`, decides what each of them can do with it.
"""

import re
from collections.abc import Callable
from enum import Enum, auto

from eventrules.kube.objects import Resource
from eventrules.kube.validation.constraints import (
    AmountsFit,
    AppArmorAgrees,
    Choice,
    Excludes,
    ExcludesFlags,
    NamesFit,
    NamesPortsOnce,
    NotPrivileged,
    OneOf,
    OnlyWithType,
    Predicate,
    Relation,
    Required,
    SelectsTemplate,
    Severity,
)
from eventrules.language.quantities import parse_quantity
from eventrules.language.selectors import (
    is_dns_label,
    is_dns_subdomain,
    is_label_key,
    is_label_value,
)

ValueRows = tuple[Predicate | Choice, ...]

_DOUBTFUL, _USELESS = Severity.DOUBTFUL, Severity.USELESS
_WORD_FIX = "use at most 63 letters, digits, -, _ or ."
_KEY_FIX = f"{_WORD_FIX} , after any prefix like example.com/"
_DNS_LABEL_FIX = "use up to 63 lower-case letters, digits or -"
_SUBDOMAIN_FIX = "use up to 253 lower-case letters, digits, - or ."
_QUANTITY_FIX = "write it like 500m, 2G or 2Gi"
# Possessive, so that a long text costs no more than its length.
_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*+[=\r\n]*")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def _blank_or(is_valid: Callable[[str], object]) -> Callable[[str], object]:
    return lambda text: not text or is_valid(text)


_DNS_LABEL = Predicate(_blank_or(is_dns_label), f"{_DNS_LABEL_FIX}; there is no wildcard")
_SUBDOMAIN = Predicate(_blank_or(is_dns_subdomain), _SUBDOMAIN_FIX)
_LIKE_LABEL_KEY = Predicate(_blank_or(is_label_key), _KEY_FIX, "{path} is not a valid name")
_LIKE_LABEL_VALUE = Predicate(is_label_value, _WORD_FIX, "{path} is not a valid value")
_LABELS = (
    Predicate(is_label_key, _KEY_FIX, "{key} is not a label key", of_key=True),
    Predicate(
        is_label_value,
        f"{_WORD_FIX} ; an annotation takes any text",
        "a label cannot have the value given to {key}",
    ),
)
_ANNOTATION = Predicate(
    lambda key: is_label_key(key.lower()), _KEY_FIX, "{key} is not an annotation key", of_key=True
)
_FINALIZER = Predicate(is_label_key, "write it like example.com/cleanup")
# A few fields take 64 bits, but no sensible value of theirs needs them.
_INT32 = Predicate(
    lambda n: type(n) is str or abs(n) < 2**31, "use a number below 2^31", severity=_DOUBTFUL
)
_NOT_NEGATIVE = Predicate(lambda q: not re.match("-[0.]*[1-9]", str(q)), _QUANTITY_FIX)
_RESOURCE_NAME = Predicate(
    lambda key: (
        is_label_key(key) and re.match("(cpu|memory|ephemeral-storage)$|hugepages-|.*/", key)
    ),
    "use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name like example.com/gpu",
    "{key} is not a resource",
    of_key=True,
)
_EFFECT = Choice("NoSchedule", "PreferNoSchedule", "NoExecute")
_PROTOCOL = Choice("TCP", "UDP", "SCTP")
_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")

# By type, or by a struct's field. Those of a list or a map are for its entries.
VALUES: dict[str, ValueRows] = {
    "bytes": (
        Predicate(
            lambda text: len(re.sub("[\r\n]", "", text)) % 4 == 0 and _BASE64.fullmatch(text),
            "encode it with base64_encode, or in a Secret use stringData",
            "{path} is not base64",
        ),
    ),
    "integer": (_INT32,),
    "intOrString": (_INT32,),
    "quantity": (
        Predicate(
            lambda q: parse_quantity(str(q).strip()), _QUANTITY_FIX, "{path} is not a quantity"
        ),
        Predicate(lambda q: str(q)[:1] not in ("", "-"), _QUANTITY_FIX, severity=_DOUBTFUL),
    ),
    "time": (Predicate(_TIMESTAMP.fullmatch, "write it like 2030-01-31T09:00:00Z"),),
    # Other metadata, such as a CronJob's jobTemplate's, is not validated until it is used.
    "metadata.annotations": (_ANNOTATION,),
    "metadata.finalizers": (_FINALIZER,),
    "metadata.labels": _LABELS,
    "template.metadata.annotations": (_ANNOTATION,),
    "template.metadata.finalizers": (_FINALIZER._replace(severity=_DOUBTFUL),),
    "template.metadata.labels": _LABELS,
    "apps.v1.DeploymentStrategy.type": (Choice("RollingUpdate", "Recreate"),),
    "batch.v1.CronJobSpec.concurrencyPolicy": (Choice("Allow", "Forbid", "Replace"),),
    "core.v1.Container.imagePullPolicy": (Choice("Always", "IfNotPresent", "Never"),),
    "core.v1.Container.name": (_DNS_LABEL,),
    "core.v1.ContainerPort.protocol": (_PROTOCOL,),
    "core.v1.EnvVar.name": (Predicate(re.compile("[ -<>-~]*").fullmatch, "use ASCII, without ="),),
    "core.v1.NamespaceStatus.phase": (Choice("Active", "Terminating"),),
    "core.v1.NodeSelectorRequirement": (
        Predicate(
            lambda it: not (it.get("values") and it.get("operator") in ("Exists", "DoesNotExist")),
            "use In or NotIn, or drop the values",
            "{path} has values, which its operator does not take",
        ),
    ),
    "core.v1.NodeSelectorRequirement.key": (_LIKE_LABEL_KEY,),
    "core.v1.NodeSelectorRequirement.operator": (Choice(*_SET_OPERATORS, "Gt", "Lt"),),
    "core.v1.PersistentVolumeClaimStatus.phase": (
        Choice("Pending", "Bound", "Lost", severity=_USELESS),
    ),
    "core.v1.PodSchedulingGate.name": (_LIKE_LABEL_KEY,),
    "core.v1.PodSpec.dnsPolicy": (
        Choice("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
    ),
    "core.v1.PodSpec.nodeSelector": _LABELS,
    "core.v1.PodSpec.priorityClassName": (_SUBDOMAIN,),
    "core.v1.PodSpec.restartPolicy": (Choice("Always", "OnFailure", "Never"),),
    "core.v1.PodSpec.runtimeClassName": (
        _SUBDOMAIN,
        Predicate(bool, "to remove it, write null", "the server would refuse an empty {key}"),
    ),
    "core.v1.PodSpec.serviceAccountName": (_SUBDOMAIN,),
    "core.v1.PodStatus.phase": (
        Choice("Pending", "Running", "Succeeded", "Failed", "Unknown", severity=_USELESS),
    ),
    "core.v1.ResourceRequirements.limits": (_RESOURCE_NAME, _NOT_NEGATIVE),
    "core.v1.ResourceRequirements.requests": (_RESOURCE_NAME, _NOT_NEGATIVE),
    "core.v1.ServicePort.protocol": (_PROTOCOL,),
    "core.v1.ServiceSpec.type": (Choice("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),),
    "core.v1.Taint.effect": (_EFFECT,),
    "core.v1.Taint.key": (_LIKE_LABEL_KEY,),
    "core.v1.Taint.value": (_LIKE_LABEL_VALUE,),
    "core.v1.Toleration": (  # A patch gives a toleration whole, so it is one value.
        Predicate(
            lambda it: not (it.get("operator") == "Exists" and it.get("value")),
            "use Equal, or drop the value",
            "{path} has a value, which the operator Exists does not take",
        ),
        Predicate(
            lambda it: it.get("key") or it.get("operator") not in (None, "", "Equal"),
            "add one, or use the operator Exists to tolerate everything",
            "{path} has no key",
        ),
        Predicate(
            lambda it: it.get("tolerationSeconds") is None or it.get("effect"),
            "add `effect: NoExecute`",
            "{path} has tolerationSeconds without an effect",
        ),
        Predicate(
            lambda it: (
                it.get("tolerationSeconds") is None or it.get("effect") not in _EFFECT.words[:2]
            ),
            "remove it",
            "{path} has tolerationSeconds, which only NoExecute takes",
        ),
    ),
    "core.v1.Toleration.effect": (_EFFECT,),
    "core.v1.Toleration.key": (_LIKE_LABEL_KEY,),
    "core.v1.Toleration.operator": (
        Choice("Equal", "Exists", "Lt", "Gt"),  # The last two: 1.35.
        Predicate(lambda word: word not in ("Lt", "Gt"), "use Equal or Exists", severity=_DOUBTFUL),
    ),
    "core.v1.Toleration.value": (_LIKE_LABEL_VALUE,),
    "core.v1.TopologySpreadConstraint.whenUnsatisfiable": (
        Choice("DoNotSchedule", "ScheduleAnyway"),
    ),
    "core.v1.Volume.name": (_DNS_LABEL,),
    "meta.v1.LabelSelectorRequirement.operator": (Choice(*_SET_OPERATORS),),
}

_PROBE_SETTINGS = (
    *("failureThreshold", "initialDelaySeconds", "periodSeconds", "successThreshold"),
    *("terminationGracePeriodSeconds", "timeoutSeconds"),
)
RELATIONS: dict[str, tuple[Relation, ...]] = {
    "apps.v1.DaemonSetSpec": (SelectsTemplate(),),
    "apps.v1.DeploymentSpec": (SelectsTemplate(),),
    "apps.v1.DeploymentStrategy": (OnlyWithType("rollingUpdate", "RollingUpdate"),),
    "apps.v1.ReplicaSetSpec": (SelectsTemplate(),),
    "apps.v1.StatefulSetSpec": (SelectsTemplate(),),
    "apps.v1.StatefulSetUpdateStrategy": (OnlyWithType("rollingUpdate", "RollingUpdate"),),
    "batch.v1.JobSpec": (SelectsTemplate(),),
    "core.v1.AppArmorProfile": (OnlyWithType("localhostProfile", "Localhost"),),
    "core.v1.Container": (
        Required("image", "add it, or name a container that is there"),
        NamesPortsOnce(),
    ),
    "core.v1.EnvVar": (OneOf(("name",)),),
    "core.v1.EnvVarSource": (OneOf(),),
    "core.v1.LifecycleHandler": (OneOf(),),
    "core.v1.Pod": (Required("spec", "add it"), AppArmorAgrees()),
    "core.v1.PodSpec": (
        Required("containers", "give at least one"),
        NamesFit(),
        AmountsFit(),
        ExcludesFlags("hostUsers", False, ("hostIPC", "hostNetwork", "hostPID")),
        ExcludesFlags("shareProcessNamespace", True, ("hostPID",)),
    ),
    "core.v1.PodTemplateSpec": (AppArmorAgrees(),),
    "core.v1.Probe": (OneOf(_PROBE_SETTINGS, needs_one=True),),
    "core.v1.ReplicationControllerSpec": (SelectsTemplate(),),
    "core.v1.SeccompProfile": (OnlyWithType("localhostProfile", "Localhost"),),
    "core.v1.SecurityContext": (NotPrivileged(),),
    "core.v1.Volume": (OneOf(("name",)),),
    "core.v1.VolumeMount": (Excludes(("subPath",), ("subPathExpr",)),),
    "networking.v1.Ingress": (
        Excludes(
            ("spec", "ingressClassName"),
            ("metadata", "annotations", "kubernetes.io/ingress.class"),
            _DOUBTFUL,  # Only at creation.
        ),
    ),
}


class Fixed(Enum):
    """When a field is immutable. An ADMIT rule that sets any of these gets a warning."""

    ALWAYS = auto()  # So `check` can warn of a patch.
    ONCE_SET = auto()  # So it takes a preview, which has the object.
    MOSTLY = auto()  # It can change in some state or version.


FIXED: dict[str, dict[Fixed, str]] = {
    "clusterrolebindings.rbac.authorization.k8s.io": {Fixed.ALWAYS: "roleRef"},
    "daemonsets.apps": {Fixed.ALWAYS: "spec.selector"},
    "deployments.apps": {Fixed.ALWAYS: "spec.selector"},
    "jobs.batch": {
        Fixed.ALWAYS: "spec.selector spec.completionMode",
        Fixed.ONCE_SET: "spec.backoffLimitPerIndex spec.managedBy spec.successPolicy",
        Fixed.MOSTLY: "spec.template spec.completions spec.podFailurePolicy",
    },
    "persistentvolumeclaims": {
        Fixed.ALWAYS: "spec.accessModes spec.volumeMode",
        Fixed.ONCE_SET: "spec.selector spec.storageClassName spec.volumeName",
        Fixed.MOSTLY: "spec.dataSource spec.dataSourceRef spec.resources",
    },
    "priorityclasses.scheduling.k8s.io": {Fixed.ALWAYS: "value"},
    "replicasets.apps": {Fixed.ALWAYS: "spec.selector"},
    "rolebindings.rbac.authorization.k8s.io": {Fixed.ALWAYS: "roleRef"},
    "secrets": {Fixed.ALWAYS: "type"},
    "services": {Fixed.MOSTLY: "spec.clusterIP spec.clusterIPs spec.loadBalancerClass"},
    "statefulsets.apps": {
        Fixed.ALWAYS: "spec.selector spec.serviceName spec.volumeClaimTemplates",
        Fixed.ONCE_SET: "spec.podManagementPolicy",
    },
    "storageclasses.storage.k8s.io": {
        Fixed.ALWAYS: "parameters provisioner reclaimPolicy",
        Fixed.ONCE_SET: "volumeBindingMode",
    },
}


def fixed_fields(resource: Resource, *kinds: Fixed) -> list[str]:
    rows = FIXED.get(str(resource), {})
    return [dotted for kind in kinds for dotted in rows.get(kind, "").split()]


def name_rows(resource: Resource) -> ValueRows:
    """Roles and some other kinds of Kubernetes' own take almost any name."""
    group, cause = resource.group, f"metadata.name is no name for {resource}"
    is_strict = group in ("", "apps", "batch") or ("." in group and not group.endswith("k8s.io"))
    if str(resource) in ("namespaces", "services"):
        return (Predicate(is_dns_label, _DNS_LABEL_FIX, cause),)
    is_free = not is_strict or resource.kind == "Event"
    return () if is_free else (Predicate(is_dns_subdomain, _SUBDOMAIN_FIX, cause),)
