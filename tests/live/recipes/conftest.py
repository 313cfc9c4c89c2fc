import functools
import shlex
from types import SimpleNamespace

import pytest
import yaml

from tests.support.offline import run_offline
from tests.support.recipes import RULES


@pytest.fixture
def recipe(cluster, engines, proxy):
    """`recipe(name)` has `start` and `once`, which run with just the RBAC that `rbac` prints.

    `edits` are replacements in the recipe's text. Without a name, it is the whole folder.
    `folder` may be that of a release.
    """

    def prepare(name=None, edits=None, folder=RULES):
        path = folder / f"{name}.yaml" if name else folder
        if edits:
            text = path.read_text()
            for old, new in edits.items():
                assert old in text
                text = text.replace(old, new)
            path = engines.write(text, path.name)
        user = cluster.user([])
        account = user.name.removeprefix("system:serviceaccount:")
        printed = run_offline(RULES, shlex.join(["rbac", str(path), "--service-account", account]))
        assert printed.status == 0, printed.stderr
        manifests = [cluster.create(each) for each in yaml.safe_load_all(printed.stdout)]
        for each in manifests:
            user.wait_until_granted(each.get("rules", []), each["metadata"].get("namespace"))
        kubeconfig = proxy.kubeconfig_for(user)
        return SimpleNamespace(
            start=functools.partial(engines.start, path, kubeconfig=kubeconfig),
            once=functools.partial(engines.once, path, kubeconfig=kubeconfig),
        )

    yield prepare
    assert [(each.method, each.path) for each in proxy.requests if each.status == 403] == []
