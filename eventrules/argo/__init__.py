"""Translates Argo Events manifests into rules. It needs no cluster.

Each key is translated, known to have no bearing on a rule, or a reason to leave the rule out.
Where a rule will still behave differently from its source, a note says how.
"""
