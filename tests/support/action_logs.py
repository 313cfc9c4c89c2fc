"""Lines as the engine logs them."""

import json

REPLICAS = {"path": ["spec", "replicas"], "before": 3, "after": 0}


def log_line(name="web", second=0, **fields):
    """A patch of a Deployment. A field that is None is left out."""
    line = {
        "time": f"2030-01-31T09:00:{second:02}.000Z",
        "level": "info",
        "message": "patch done",
        "rule": "shrink",
        "target": f"Deployment shop/{name}",
        "event": "SYNC",
        "apiVersion": "apps/v1",
        "uid": f"uid-{name}",
        "resourceVersion": str(100 + second),
        "changes": [REPLICAS],
    } | fields
    return json.dumps({key: value for key, value in line.items() if value is not None}) + "\n"
