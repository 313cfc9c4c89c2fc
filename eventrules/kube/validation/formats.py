"""The fields to which a policy may give a computed value, each with the values that are safe there.

A literal is judged once, when its rule is loaded. A computed value differs for each object, so the
policy must test it. A format may be narrower than what the server takes, but never wider.
"""

from typing import NamedTuple

from eventrules.kube.field_types import Shape


class FieldFormat(NamedTuple):
    types: tuple[str, ...] = ("string",)  # As JMESPath names them.
    pattern: str = ""  # For the whole text, or a number's digits.
    longest: int = 0
    bounds: tuple[int, int] | None = None


def _whole_number(least: int, most: int = 2**31 - 1) -> FieldFormat:
    return FieldFormat(("number",), "[0-9]+", bounds=(least, most))


_WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9]+((-+|\.)[a-z0-9]+)*"
_TEXT = FieldFormat()
_SOME_TEXT = FieldFormat(pattern="[!-~]+")
_DNS_LABEL = FieldFormat(pattern="[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_SUBDOMAIN = FieldFormat(pattern=_DOMAIN, longest=253)
_LABEL_KEY = FieldFormat(pattern=f"({_DOMAIN}/)?{_WORD}", longest=253)
_LABEL_VALUE = FieldFormat(pattern=f"({_WORD})?")
_DATA_KEY = FieldFormat(pattern="[-_A-Za-z0-9][-._A-Za-z0-9]*", longest=253)
_SHORT_TEXT = FieldFormat(longest=10_000)  # All annotations, or all data, have a limit together.
_QUANTITY = FieldFormat(
    ("string", "number"), r"[0-9]{1,18}(\.[0-9]{1,9})?([numkMGTPE]|[KMGTPE]i|e[0-9])?"
)
_PORT = _whole_number(1, 65535)
_ID = _whole_number(0)
_BOOLEAN = FieldFormat(("boolean",))
# The server passes a patch's values through a double, and turns a larger number into text.
_ANY_VALUE = FieldFormat(("string", "boolean", "number"), bounds=(1 - 2**53, 2**53 - 1))
_ANY_KEY = FieldFormat(pattern="[ -#%-~][ -~]*")  # With `$`, it would be a patch directive.

# Labels and annotations whose values the server checks, or by which a controller knows its object.
CHECKED_KEYS = (
    r"^((pod-security|batch|service|service\.beta|scheduler\.alpha|([a-z.]*\.)?security\.[a-z]+)"
    r"\.kubernetes\.io/|kubernetes\.io/(config|ingress|service-account)\."
    r"|controller\.kubernetes\.io/pod-deletion-cost|deprecated\.daemonset\."
    r"|job-name$|controller-uid$)"
)

# By a struct's field. That of a list or a map is for its entries.
_VALUES = {
    "apps.v1.DeploymentSpec.replicas": _ID,
    "apps.v1.StatefulSetSpec.replicas": _ID,
    "batch.v1.JobSpec.activeDeadlineSeconds": _whole_number(1),
    "batch.v1.JobSpec.backoffLimit": _ID,
    "batch.v1.JobSpec.ttlSecondsAfterFinished": _ID,
    "core.v1.ConfigMap.data": _SHORT_TEXT,
    "core.v1.ConfigMapEnvSource.name": _SUBDOMAIN,
    "core.v1.ConfigMapKeySelector.key": _DATA_KEY,
    "core.v1.ConfigMapKeySelector.name": _SUBDOMAIN,
    "core.v1.ConfigMapVolumeSource.name": _SUBDOMAIN,
    "core.v1.Container.args": _TEXT,
    "core.v1.Container.command": _TEXT,
    "core.v1.Container.image": _SOME_TEXT,
    "core.v1.Container.imagePullPolicy": FieldFormat(pattern="Always|IfNotPresent|Never"),
    "core.v1.Container.name": _DNS_LABEL,
    "core.v1.Container.terminationMessagePath": _TEXT,
    "core.v1.Container.workingDir": _TEXT,
    "core.v1.EmptyDirVolumeSource.sizeLimit": _QUANTITY,
    "core.v1.EnvVar.name": FieldFormat(pattern="[ -<>-~]+"),
    "core.v1.EnvVar.value": _TEXT,
    "core.v1.LocalObjectReference.name": _SUBDOMAIN,
    "core.v1.NodeSelectorRequirement.key": _LABEL_KEY,
    "core.v1.NodeSelectorRequirement.values": FieldFormat(pattern=_WORD),
    "core.v1.PersistentVolumeClaimSpec.storageClassName": _SUBDOMAIN,
    "core.v1.PersistentVolumeClaimVolumeSource.claimName": _SUBDOMAIN,
    "core.v1.PodSchedulingGate.name": _LABEL_KEY,
    "core.v1.PodSecurityContext.fsGroup": _ID,
    "core.v1.PodSecurityContext.runAsGroup": _ID,
    "core.v1.PodSecurityContext.runAsUser": _ID,
    "core.v1.PodSpec.hostname": _DNS_LABEL,
    "core.v1.PodSpec.nodeSelector": _LABEL_VALUE,
    "core.v1.PodSpec.schedulerName": _SUBDOMAIN,
    "core.v1.PodSpec.serviceAccountName": _SUBDOMAIN,
    "core.v1.PodSpec.subdomain": _DNS_LABEL,
    "core.v1.PodSpec.terminationGracePeriodSeconds": _ID,
    "core.v1.ResourceFieldSelector.containerName": _DNS_LABEL,
    "core.v1.ResourceRequirements.limits": _QUANTITY,
    "core.v1.ResourceRequirements.requests": _QUANTITY,
    "core.v1.SecretEnvSource.name": _SUBDOMAIN,
    "core.v1.SecretKeySelector.key": _DATA_KEY,
    "core.v1.SecretKeySelector.name": _SUBDOMAIN,
    "core.v1.SecretVolumeSource.secretName": _SUBDOMAIN,
    "core.v1.SecurityContext.runAsGroup": _ID,
    "core.v1.SecurityContext.runAsUser": _ID,
    "core.v1.TCPSocketAction.port": _PORT,
    "core.v1.Toleration.key": _LABEL_KEY,
    "core.v1.Toleration.value": _LABEL_VALUE,
    "core.v1.Volume.name": _DNS_LABEL,
    "core.v1.VolumeMount.mountPath": FieldFormat(pattern="[!-9;-~]+"),
    "core.v1.VolumeMount.name": _DNS_LABEL,
    "core.v1.VolumeMount.subPath": FieldFormat(pattern=r"[-_A-Za-z0-9]+([./][-_A-Za-z0-9]+)*"),
    "meta.v1.LabelSelector.matchLabels": _LABEL_VALUE,
    "meta.v1.ObjectMeta.annotations": _SHORT_TEXT,
    "meta.v1.ObjectMeta.labels": _LABEL_VALUE,
    "networking.v1.IngressSpec.ingressClassName": _SUBDOMAIN,
    "networking.v1.IngressTLS.secretName": _SUBDOMAIN,
}
_KEYS = {
    "core.v1.PodSpec.nodeSelector": _LABEL_KEY,
    "meta.v1.ObjectMeta.annotations": _LABEL_KEY,
    "meta.v1.ObjectMeta.labels": _LABEL_KEY,
}
# No other field depends on these.
_FREE_BOOLEANS = ("readOnlyRootFilesystem", "runAsNonRoot", "tty")
_REQUIRED = (
    *(".claimName", ".containerName", ".key", ".mountPath", ".name", ".port", ".values"),
    "SecretVolumeSource.secretName",
)


def is_required(field: str, shape: Shape) -> bool:
    """Whether its struct is refused without it."""
    return shape.schema is None and field.endswith(_REQUIRED)


def value_format(field: str, shape: Shape) -> FieldFormat | None:
    """`field` is a struct's, as in `core.v1.EnvVar.value`. `shape` is that of the value."""
    if shape.schema is not None:
        return _ANY_VALUE
    if shape.type == "boolean":
        return _BOOLEAN if field.endswith(_FREE_BOOLEANS) else None
    return None if shape.type in ("list", "map", "struct") else _VALUES.get(field)


def key_format(field: str, shape: Shape) -> FieldFormat | None:
    """`shape` is that of the map."""
    return _ANY_KEY if shape.schema is not None and shape.type != "struct" else _KEYS.get(field)
