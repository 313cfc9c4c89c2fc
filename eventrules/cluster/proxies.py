"""Chooses a proxy from the environment by Go's rules, which kubectl follows."""

import ipaddress
import os
from contextlib import suppress

from yarl import URL

from eventrules.cluster.errors import CredentialsError


def proxy_from_environment(server: URL) -> URL | None:
    name = f"{server.scheme.upper()}_PROXY"
    proxy = _variable(name)
    if not proxy or is_loopback(server):
        return None
    entries = (entry.strip() for entry in _variable("NO_PROXY").lower().split(","))
    if any(_exempts(entry, server) for entry in entries if entry):
        return None
    return parse_proxy(proxy if "://" in proxy else f"http://{proxy}", name)


def parse_proxy(text: str, origin: str) -> URL:
    with suppress(ValueError):
        url = URL(text)
        if url.host and url.scheme in ("http", "https"):
            return url
        if url.scheme.startswith("socks"):
            raise CredentialsError(
                f"{origin} names a SOCKS proxy, which is not supported; use an HTTP proxy, "
                "or forward a port and set tls-server-name"
            )
    raise CredentialsError(f"{origin} is not a proxy's URL, such as http://proxy.example:3128")


def is_loopback(server: URL) -> bool:
    address = _address(server.host or "")
    return address.is_loopback if address else server.host == "localhost"


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _exempts(entry: str, server: URL) -> bool:
    if entry == "*":
        return True
    host = server.raw_host or ""
    address = _address(host)
    with suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        return address is not None and address in network
    name, colon, port = entry.rpartition(":")
    if not colon:
        name = entry
    elif port and port != str(server.port):
        return False
    if address:
        return address == _address(name.strip("[]"))
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return host == name or host.endswith(f".{name}")
