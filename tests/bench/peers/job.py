"""The Livy job, as the peers and the harness know it. It imports nothing."""

PREFIX = "livy-session-"
IMAGE = "example.com/livy/spark:2.4.8"
TOLERATION = {"key": "livy-only", "operator": "Equal", "value": "true", "effect": "NoSchedule"}
RULE = "livy-tolerations"
DONE = f"done.eventrules.io/{RULE}"


def team_labels(number):
    """What one more rule on the same pod leaves: a label of its own, and its done label."""
    return {f"team-{number}": "true", f"done.eventrules.io/team-{number}": "true"}


def patch_for(tolerations):
    """One merge patch that keeps the pod's tolerations, adds ours once and marks it done."""
    if TOLERATION not in tolerations:
        tolerations = [*tolerations, TOLERATION]
    return {"metadata": {"labels": {DONE: "true"}}, "spec": {"tolerations": tolerations}}
