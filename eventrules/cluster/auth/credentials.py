"""Chooses the cluster and the identity, as kubectl would. Loading touches no network.

kubernetes-asyncio's loaders cannot do this. They take the last current context of several files,
ignore `as`, never run an exec plugin again, fail on a token file that ends in a newline, keep a
pod's rejected token for up to a minute, and quote tokens in their errors.
"""

import base64
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from yarl import URL

from eventrules.cluster.auth.endpoint import Endpoint, read_endpoint
from eventrules.cluster.auth.exec_plugin import ExecPlugin
from eventrules.cluster.auth.identity import (
    Identity,
    IdentitySource,
    StoredIdentity,
    bearer,
    read_credential,
    read_token,
)
from eventrules.cluster.auth.kubeconfig import Kubeconfig, Section, default_paths, load_kubeconfig
from eventrules.cluster.errors import CredentialsError, short_line
from eventrules.cluster.proxies import is_loopback, proxy_from_environment

SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"


@dataclass(frozen=True, slots=True)
class Credentials:
    context: str
    namespace: str
    endpoint: Endpoint
    identity: IdentitySource = field(repr=False)
    impersonation: tuple[tuple[str, str], ...] = ()  # As headers.

    @property
    def server(self) -> str:
        """The API server's URL, safe to print."""
        return str(self.endpoint)


def load_credentials(kubeconfig: Path | None, context: str | None) -> Credentials:
    config = load_kubeconfig(kubeconfig)
    if not config.is_empty:
        return _from_kubeconfig(config, context or config.current_context)
    # Whoever names a file or a context means that cluster, not the one that we run in.
    if kubeconfig:
        raise config.error("the kubeconfig defines no cluster; check --kubeconfig")
    if not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_cluster()
    paths = ", ".join(map(str, default_paths()))
    problem = f'so no context "{short_line(context)}"' if context else "and this is not a pod"
    raise CredentialsError(
        f"there is no kubeconfig at {paths}, {problem}; pass --kubeconfig or set KUBECONFIG"
    )


def _from_kubeconfig(config: Kubeconfig, name: str) -> Credentials:
    if not name:
        raise config.error(
            f"there is no current context, so pass --context; {config.choices('context')}"
        )
    context = config.find("context", name)
    cluster = config.find("cluster", context.text("cluster"))
    user_name = context.text("user")
    user = config.find("user", user_name) if user_name else Section(context.file, "user", {})
    endpoint = read_endpoint(cluster)
    return Credentials(
        context=short_line(name),
        namespace=context.text("namespace") or "default",
        endpoint=endpoint,
        identity=_identity_source(user, cluster, endpoint),
        impersonation=_impersonation(user),
    )


def _identity_source(user: Section, cluster: Section, endpoint: Endpoint) -> IdentitySource:
    if endpoint.url.scheme == "http" and (endpoint.proxy or not is_loopback(endpoint.url)):
        return StoredIdentity(Identity)  # Credentials never cross a network in the clear.
    if user.get("exec", dict) and _stored_identity(user) == Identity():
        return ExecPlugin(user.section("exec"), cluster, endpoint)
    return StoredIdentity(lambda: _stored_identity(user))


def _stored_identity(user: Section) -> Identity:
    certificate = user.pem("client-certificate")
    key = user.pem("client-key") if certificate else b""
    if certificate and not key:
        raise user.error("a client certificate needs `client-key` or `client-key-data`")
    return Identity(_authorization(user), certificate, key)


def _authorization(user: Section) -> str:
    token, username = user.text("token"), user.text("username")
    if token and username:
        raise user.error("both `token` and `username` are set; remove one")
    if path := user.path("tokenFile"):
        try:
            return read_token(path)
        except CredentialsError:
            if not token:
                raise
    if token:
        return bearer(token, f"{user.file}: {user.title}: `token`")
    if username:
        return "Basic " + base64.b64encode(f"{username}:{user.text('password')}".encode()).decode()
    return _provider_token(user.section("auth-provider")) if user.get("auth-provider", dict) else ""


def _provider_token(provider: Section) -> str:
    """Renewing an OIDC token spends the refresh token, and we never write the new one back."""
    token = provider.section("config").text("id-token")
    if provider.text("name") != "oidc" or not token:
        raise provider.error(
            "this `auth-provider` is not supported; use an exec plugin, "
            "such as gke-gcloud-auth-plugin or kubelogin"
        )
    return bearer(token, f"{provider.file}: {provider.title}: `id-token`")


def _impersonation(user: Section) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Group", group) for group in user.texts("as-groups")]
    if uid := user.text("as-uid"):
        headers.append(("Impersonate-Uid", uid))
    extra = user.section("as-user-extra")
    for key in extra.values:
        name = f"Impersonate-Extra-{quote(key, safe='')}"
        headers += [(name, value) for value in extra.texts(key)]
    if user.text("as"):
        headers.append(("Impersonate-User", user.text("as")))
    elif headers:
        raise user.error("`as-uid`, `as-groups` and `as-user-extra` need a user in `as`")
    if not all(value.isprintable() for _, value in headers):
        raise user.error("a name to impersonate holds a control character")
    return tuple(headers)


def _in_cluster() -> Credentials:
    mount = Path(os.environ.get("EVENTRULES_SERVICE_ACCOUNT_DIR") or SERVICE_ACCOUNT_DIR)
    if not os.path.exists(mount / "token"):  # noqa: PTH110 (Path.exists can raise)
        raise CredentialsError(
            f"there is no kubeconfig, and no ServiceAccount token in {mount}; "
            "set automountServiceAccountToken: true on the pod, or pass --kubeconfig"
        )
    url = _service_url()
    authority = read_credential(mount / "ca.crt", "cluster's certificate authority")
    return Credentials(
        context="in-cluster",
        namespace=os.environ.get("POD_NAMESPACE") or _own_namespace(mount) or "default",
        endpoint=Endpoint(url, authority, proxy=proxy_from_environment(url)),
        identity=StoredIdentity(lambda: Identity(read_token(mount / "token"))),
    )


def _service_url() -> URL:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    try:
        port = int(os.environ.get("KUBERNETES_SERVICE_PORT") or 443)
        return URL.build(scheme="https", host=host, port=port)
    except ValueError:
        raise CredentialsError(
            "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not a host and a port"
        ) from None


def _own_namespace(mount: Path) -> str:
    try:
        data = read_credential(mount / "namespace", "namespace file")
    except CredentialsError:
        return ""
    return data.decode(errors="replace").strip()
