"""The Warning headers in which the API server reports deprecations and policies' objections."""

import re
from collections.abc import Callable, Hashable, Iterable

from eventrules.cluster.recent import Recent
from eventrules.language.text import printable

# Kubernetes uses the code 299 alone. A proxy may add others, or join several headers into one.
_WARNING = re.compile(r'\b299 \S+ "((?:[^"\\]|\\.)*)"')
_ESCAPED = re.compile(r"\\(.)")
_WITHHELD = "the text is withheld, since it may quote Secret data"
_REMEMBERED = 1000  # A policy can word its warning anew for each object.

# Takes the text, and the sender of the first request that drew it: a rule or a resource.
OnWarning = Callable[[str, Hashable], None]


class ServerWarnings:
    """Reports each text once."""

    def __init__(self, on_warning: OnWarning) -> None:
        self._on_warning = on_warning
        self._seen: Recent[str, bool] = Recent(_REMEMBERED)

    def note(self, headers: Iterable[str], sender: Hashable, *, sensitive: bool) -> None:
        for quoted in _WARNING.findall(", ".join(headers)):
            if not self._seen.get(quoted):
                text = _WITHHELD if sensitive else printable(_ESCAPED.sub(r"\1", quoted))
                self._on_warning(text, sender)
            self._seen.put(quoted, True)
