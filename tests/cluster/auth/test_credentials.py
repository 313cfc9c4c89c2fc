import traceback

import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.auth.identity import Identity, StoredIdentity, read_token
from eventrules.cluster.errors import CredentialsError
from tests.cluster.kubeconfigs import V1, write_kubeconfig

SECRET = "s3cr3t-never-shown"


def refusal(path, context=None):
    with pytest.raises(CredentialsError) as caught:
        load_credentials(path, context)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.fixture
def pod_mount(tmp_path, monkeypatch):
    for name, text in {"token": "pod-token\n", "ca.crt": "pem", "namespace": "ops\n"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("EVENTRULES_SERVICE_ACCOUNT_DIR", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    return tmp_path


def test_no_kubeconfig_is_an_error_and_never_localhost():
    assert "pass --kubeconfig" in refusal(None)


def test_the_home_kubeconfig_is_the_default(tmp_path, monkeypatch):
    write_kubeconfig(tmp_path / ".kube" / "config", name="home")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", "")
    credentials = load_credentials(None, None)
    assert (credentials.context, credentials.namespace) == ("home", "default")


def test_an_explicit_file_is_not_merged_with_the_environments(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(write_kubeconfig(tmp_path / "a", name="a")))
    explicit = write_kubeconfig(tmp_path / "b", name="b")
    assert 'no context "a"; the contexts are: b' in refusal(explicit, "a")


def test_no_current_context_is_not_guessed(tmp_path):
    assert "pass --context" in refusal(write_kubeconfig(tmp_path / "a", current=False))


def test_a_pod_uses_its_service_account(pod_mount):
    credentials = load_credentials(None, None)
    assert (credentials.context, credentials.namespace) == ("in-cluster", "ops")
    assert credentials.server == "https://[::1]:6443"


def test_a_pod_without_a_token_says_how_to_mount_one(pod_mount):
    (pod_mount / "token").unlink()
    assert "automountServiceAccountToken" in refusal(None)


def test_a_named_file_or_context_never_falls_back_to_the_pods_cluster(pod_mount):
    (pod_mount / "empty").touch()
    assert "does not exist" in refusal(pod_mount / "missing")
    assert "defines no cluster" in refusal(pod_mount / "empty")
    assert "Is a directory" in refusal(pod_mount)
    assert 'no context "staging"' in refusal(None, "staging")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'users:\n- user:\n    token: "{SECRET}', "not valid YAML"),
        (f"a: 1\n{SECRET}: 1\n{SECRET}: 2", "config:3: "),
        (f"token: *{SECRET}", "not valid YAML"),
        (SECRET, "not a kubeconfig"),
        (f"users: {SECRET}", "`users` must be a list"),
        (f"users: [{SECRET}]", "must be a map"),
        (f"users: [{{name: a, user: {SECRET}}}]", "`user` must be a map"),
        ("users: [{name: a}, {name: a}]", "defined twice"),
        pytest.param("#" * 2**20 + "\nusers: []", "larger than", id="huge"),
    ],
)
def test_a_malformed_file_is_named_but_not_quoted(tmp_path, text, expected):
    (tmp_path / "config").write_text(text)
    assert expected in refusal(tmp_path / "config")


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({"token": [SECRET]}, "`token` must be text"),
        ({"token": f"{SECRET}\nX-Other: 1"}, "line break"),
        ({"token": SECRET, "username": "a"}, "remove one"),
        ({"tokenFile": "missing"}, "No such file"),
        ({"tokenFile": "a\0b"}, "no path has"),
        ({"tokenFile": SECRET * 20}, "looks like the content"),
        ({"client-certificate-data": SECRET}, "not base64"),
        ({"client-certificate-data": "YQ=="}, "needs `client-key`"),
        ({"client-certificate-data": "YQ==", "client-certificate": "a"}, "remove one"),
        ({"as-groups": ["a"]}, "need a user in `as`"),
        ({"as": "a\nb"}, "control character"),
        ({"auth-provider": {"name": "gcp"}}, "gke-gcloud-auth-plugin"),
        ({"exec": {"apiVersion": V1}}, "needs a `command`"),
        ({"exec": {"apiVersion": V1, "command": "a"}}, "interactiveMode"),
        ({"exec": {"apiVersion": f"{V1}alpha1", "command": "a"}}, "apiVersion"),
    ],
)
def test_a_malformed_user_is_explained(tmp_path, user, expected):
    assert expected in refusal(write_kubeconfig(tmp_path / "config", user=user))


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"server": ""}, "`server` is missing"),
        ({"server": f"https://a:{SECRET}@host:port"}, "not a URL"),
        ({"server": "ftp://host"}, "not a URL"),
        ({"proxy-url": f"gopher://a:{SECRET}@host"}, "not a proxy's URL"),
        ({"proxy-url": "socks5://127.0.0.1:1080"}, "SOCKS"),
        ({"certificate-authority-data": "YQ==", "insecure-skip-tls-verify": True}, "remove one"),
        ({"insecure-skip-tls-verify": "false"}, "true or false"),
    ],
)
def test_a_malformed_cluster_is_explained(tmp_path, cluster, expected):
    assert expected in refusal(write_kubeconfig(tmp_path / "config", cluster=cluster))


def test_credentials_are_safe_to_print(tmp_path):
    url = f"https://me:{SECRET}@cluster.invalid/k8s/"
    cluster = {"server": url, "proxy-url": url}
    path = write_kubeconfig(tmp_path / "config", cluster=cluster, user={"token": SECRET})
    credentials = load_credentials(path, None)
    assert credentials.server == "https://cluster.invalid/k8s"
    assert SECRET not in repr(credentials)


@pytest.mark.parametrize(
    ("server", "user", "header"),
    [
        ("https://cluster.invalid", {"token": "t"}, "Bearer t"),
        ("http://cluster.invalid", {"token": "t"}, ""),
        ("http://127.0.0.1:8001", {"token": "t"}, "Bearer t"),
        ("https://cluster.invalid", {"username": "a", "password": "b"}, "Basic YTpi"),
        (
            "https://cluster.invalid",
            {"auth-provider": {"name": "oidc", "config": {"id-token": "t"}}},
            "Bearer t",
        ),
    ],
)
async def test_the_authorization_header(tmp_path, server, user, header):
    path = write_kubeconfig(tmp_path / "config", cluster={"server": server}, user=user)
    assert (await load_credentials(path, None).identity.get()).authorization == header


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "token").write_text("abc\r\n", encoding)
    assert read_token(tmp_path / "token") == "Bearer abc"


async def test_a_token_file_is_read_each_minute_and_a_bad_read_keeps_the_last(tmp_path):
    file, now = tmp_path / "token", 0
    file.write_text("one")
    source = StoredIdentity(lambda: Identity(read_token(file)), lambda: now)
    for now, content, expected in [(59, "two", "one"), (60, "two", "two"), (120, "", "two")]:
        file.write_text(content)
        assert (await source.get()).authorization == f"Bearer {expected}", now
