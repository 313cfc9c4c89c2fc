"""The Lease is no place for Secret data."""

from base64 import b64encode

from tests.support.cluster import config_map
from tests.support.installation import CALL, TODO, todo_rule
from tests.support.operations import lease
from tests.support.reviews import manifest


def test_a_name_from_secret_data_is_not_saved(installation, cluster, namespace, outage):
    data = {"user": b64encode(b"topsecretuser").decode()}
    cluster.create(manifest("Secret", body={"data": data}, name="s", namespace=namespace))
    cluster.create(config_map("a", namespace, None, TODO))
    metadata = {"name": "{{ base64_decode(s.data.user) }}", "labels": {"made": "yes"}}
    create = {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}}
    context = {
        "s": {"get": {"resource": "secrets", "name": "s"}},
        "made": {"list": {"resource": "configmaps", "labels": {"made": "yes"}}},
    }
    engine = installation.install(
        todo_rule("a", create, CALL, when="!made", context=context)
    ).start()
    installation.wait_for_refusals(engine, ["a"])
    installation.wait_for_save()
    state = cluster.get(lease(namespace))["metadata"]["annotations"]["eventrules.io/state"]
    assert '"partial":true' in state
    assert "topsecretuser" not in state
