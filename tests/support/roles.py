"""Engines that have just the Roles that `rbac` prints."""

import functools
import shlex
from types import SimpleNamespace

import yaml

from tests.support.offline import run_offline


def with_printed_roles(cluster, engines, proxy, path, *options):
    """Has `start` and `once` for the rules at `path`. Both `rbac` and `run` get the options."""
    user = cluster.user([])
    call = shlex.join(["rbac", str(path), "--service-account", user.name, *options])
    printed = run_offline(path.parent, call)
    assert printed.status == 0, printed.stderr
    manifests = [cluster.create(each) for each in yaml.safe_load_all(printed.stdout)]
    for each in manifests:
        user.wait_until_granted(each.get("rules", []), each["metadata"].get("namespace"))
    kubeconfig = proxy.kubeconfig_for(user)
    return SimpleNamespace(
        start=functools.partial(engines.start, path, *options, kubeconfig=kubeconfig),
        once=functools.partial(engines.once, path, *options, kubeconfig=kubeconfig),
    )
