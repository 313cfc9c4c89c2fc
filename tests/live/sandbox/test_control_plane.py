import json
import ssl
from pathlib import Path

import pytest
import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError

from eventrules.sandbox import ControlPlane, SandboxError
from eventrules.sandbox.versions import chosen_version
from tests.support.cluster import config_map
from tests.support.versions import needs_self_subject_review
from tests.support.waiting import wait_for


def test_it_runs_the_chosen_version(cluster):
    assert cluster.expect("GET", "/version")["gitVersion"].startswith(f"v{chosen_version()}")


def test_a_restarted_api_server_has_the_same_address_and_data(control_plane, cluster, namespace):
    kept = cluster.create(config_map("kept", namespace))
    control_plane.stop_api_server()
    try:
        with pytest.raises(NewConnectionError):
            cluster.get(kept)
    finally:
        control_plane.start_api_server()
    assert cluster.get(kept) == kept


@needs_self_subject_review
def test_a_client_certificate_names_its_user(control_plane, cluster):
    certificate, key = control_plane.authority.issue_for_client("reader", "readers")
    user = {"client-certificate": str(certificate), "client-key": str(key)}
    kubeconfig = control_plane.write_kubeconfig(user)
    reply = cluster.kubectl("--kubeconfig", kubeconfig, "auth", "whoami", "-o", "json")
    identity = json.loads(reply)["status"]["userInfo"]
    assert (identity["username"], identity["groups"][0]) == ("reader", "readers")


def test_the_certificate_passes_strict_verification(control_plane):
    trust = ssl.create_default_context(cafile=control_plane.ca_file)
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    with urllib3.connection_from_url(control_plane.server, ssl_context=trust) as pool:
        assert pool.request("GET", "/version").json()["major"] == "1"


def test_other_users_of_the_machine_are_kept_out(control_plane, cluster):
    assert control_plane.folder.stat().st_mode & 0o077 == 0
    assert cluster.request("GET", "/api/v1/secrets", token="wrong")[0] == 401
    ca_file = str(control_plane.folder / "etcd-ca.crt")
    with (
        urllib3.connection_from_url(control_plane._etcd, ca_certs=ca_file, retries=False) as etcd,
        pytest.raises(HTTPError) as refusal,
    ):
        etcd.request("GET", "/version")
    assert not isinstance(refusal.value, NewConnectionError)


def test_the_audit_log_records_requests(control_plane, cluster, namespace):
    cluster.create(config_map("audited", namespace))
    [line] = wait_for(
        lambda: [
            line
            for line in control_plane.audit_log.read_text().split("\n")[:-1]
            if '"audited"' in line and '"create"' in line
        ]
    )
    assert json.loads(line)["user"]["username"] == "admin"


def test_a_failed_start_shows_the_log_and_leaves_nothing():
    broken = ControlPlane(api_server_flags={"no-such-flag": "1"})
    with pytest.raises(SandboxError, match=r"(?s)exited with 1.*unknown flag: --no-such"), broken:
        pass
    assert not broken.folder.exists()


def test_the_example_in_the_manual_runs(capfd):
    page = (Path(__file__).parents[3] / "docs/sandbox.md").read_text()
    exec(page.split("```python")[1].split("```")[0], {})
    assert capfd.readouterr().out == "namespace/livy created\n"


def test_a_watch_with_bookmarks_and_no_version_is_served(cluster, namespace):
    """As Spark's client sends it."""
    cluster.create(config_map("there", namespace))
    query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": "1"}
    event = cluster.expect("GET", f"/api/v1/namespaces/{namespace}/configmaps", query=query)
    assert (event["type"], event["object"]["metadata"].get("name")) == ("ADDED", "there")
