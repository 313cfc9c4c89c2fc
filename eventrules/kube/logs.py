"""A container's log, as a rule sees it."""

from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Located

MAX_LOG_BYTES = 64 * 1024
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


def log_text(log: bytes) -> str | None:
    """The end of the log, or None if it is empty."""
    # A replacement takes more bytes than what it replaces, so the cut comes second.
    valid = log.decode(errors="replace").encode()
    return valid[-MAX_LOG_BYTES:].decode(errors="ignore") or None


def default_container(pod: Located) -> str:
    """The one that `kubectl logs` chooses."""
    spec = as_map(pod.object.get("spec"))
    lists = (as_list(spec.get(key)) for key in ("containers", "initContainers"))
    names = [str(as_map(each).get("name", "")) for containers in lists for each in containers]
    named = pod.annotations.get(_DEFAULT_CONTAINER, "")
    return named if named in names else next(iter(names), "")
