"""The job in Kopf: a creation handler with a `when` filter, which fills in `patch`."""

import os

import kopf
from job import IMAGE, PREFIX, patch_for


def by_prefix(name, spec, **_):
    return name.startswith(PREFIX) and not spec.get("nodeName")


def by_image(spec, **_):
    return any(each["image"] == IMAGE for each in spec["containers"]) and not spec.get("nodeName")


FILTERS = {"prefix": by_prefix, "image": by_image}


@kopf.on.login()
async def login(**kwargs):
    """Kopf's own reader, so that it pays for no client library that another peer installed."""
    return kopf.login_with_kubeconfig(**kwargs)


@kopf.on.startup()
async def configure(settings, **_):
    settings.posting.enabled = False  # No other engine records an Event for a success.


@kopf.on.create("v1", "pods", when=FILTERS[os.environ["BENCH_FILTER"]])
async def tolerate(spec, patch, **_):
    patch.update(patch_for(spec.get("tolerations", [])))
