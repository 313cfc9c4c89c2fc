"""Where an API server is, and how to tell that it is the right one."""

from dataclasses import dataclass, field

from yarl import URL

from eventrules.cluster.auth.kubeconfig import Section
from eventrules.cluster.proxies import is_loopback, parse_proxy, proxy_from_environment


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: URL
    authority: bytes = field(default=b"", repr=False)  # PEM; empty means the system's roots
    insecure: bool = False
    tls_server_name: str = ""
    proxy: URL | None = field(default=None, repr=False)  # May hold a password.
    compress: bool = False

    def __str__(self) -> str:
        return str(self.url).rstrip("/")


def read_endpoint(cluster: Section) -> Endpoint:
    authority = cluster.pem("certificate-authority")
    insecure = cluster.get("insecure-skip-tls-verify", bool)
    if authority and insecure:
        raise cluster.error(
            "both a certificate authority and `insecure-skip-tls-verify` are set; remove one"
        )
    url = _server_url(cluster, "https" if authority or insecure else "http")
    if proxy_url := cluster.text("proxy-url"):
        proxy: URL | None = parse_proxy(proxy_url, f"{cluster.file}: {cluster.title}: `proxy-url`")
    else:
        proxy = proxy_from_environment(url)
    compress = not cluster.get("disable-compression", bool) and not is_loopback(url)
    return Endpoint(url, authority, insecure, cluster.text("tls-server-name"), proxy, compress)


def _server_url(cluster: Section, default_scheme: str) -> URL:
    server = cluster.text("server")
    if not server:
        raise cluster.error("`server` is missing; set it to the API server's URL")
    try:
        url = URL(server if "://" in server else f"{default_scheme}://{server}")
        if url.scheme in ("http", "https") and url.host and server.isprintable():
            return url.with_user(None).with_query(None).with_fragment(None)
    except ValueError:
        pass
    raise cluster.error("`server` is not a URL such as https://cluster.example:6443")
