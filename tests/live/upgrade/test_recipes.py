"""Today's recipes in place of a release's, on the cluster that it left."""

import pytest

from tests.support.etcd import restore
from tests.support.recipes import RULES
from tests.upgrade.release import RELEASES, identity


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_they_repeat_nothing(release, cluster, engines, proxy, endpoint):
    for definition in [cluster.create(each) for each in release.objects("crds")]:
        cluster.wait_until_served(definition)
    left = release.objects("after")
    restore(cluster, left)
    before = {identity(each): cluster.get(each) for each in left}

    engines.once(RULES, env={"CHAT_WEBHOOK_URL": endpoint.url})

    assert endpoint.requests == []
    (record,) = (each for each in proxy.writes() if not each.path.endswith("/events"))
    (user,) = (each for each in before.values() if cluster.path(each) == record.path)
    now = cluster.get(user)
    assert now["spec"] == user["spec"]
    assert list(now["metadata"]["annotations"]) == ["eventrules.io/config-hashes"]
