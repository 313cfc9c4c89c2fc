"""The Namespace that `watch.namespaceSelector` reads, which files often lack."""

from eventrules.kube.objects import Located
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import NAMESPACE_SOURCE, NAMESPACES, Facts, GetObject


def lacks_home(matcher: Matcher, watched: Located, facts: Facts) -> bool:
    """Whether the rule gets as far as the object's Namespace, and finds none."""
    ref = watched.ref
    is_admitted = matcher.admits_name(ref.namespace, ref.name)
    if not (matcher.asks_for_home and is_admitted and matcher.admits_labels(watched.labels)):
        return False
    query = GetObject(facts.ask(NAMESPACES), "", watched.home, source=NAMESPACE_SOURCE)
    return facts.ask(query) is None
