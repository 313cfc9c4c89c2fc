"""Chooses a proxy from the environment by Go's rules, which kubectl follows.

The API server's client and the `http` trigger both ask here.
"""

import ipaddress
import os
from contextlib import suppress

from yarl import URL

from eventrules.cluster.errors import CredentialsError


def proxy_from_environment(server: URL) -> URL | None:
    name, proxy = _variable(f"{server.scheme}_proxy")
    if not proxy or is_loopback(server):
        return None
    _, exempt = _variable("no_proxy")
    entries = (entry.strip() for entry in exempt.lower().split(","))
    if any(_exempts(entry, server) for entry in entries if entry):
        return None
    return parse_proxy(proxy if "://" in proxy else f"http://{proxy}", name)


def parse_proxy(text: str, origin: str) -> URL:
    with suppress(ValueError):
        url = URL(text)
        # A bare / ? or # in a password ends the host early, and errors would show its start.
        cut_short = "@" in str(url.relative())
        if url.host and url.scheme in ("http", "https") and not cut_short:
            return url
        if url.scheme.startswith("socks"):
            raise CredentialsError(
                f"{origin} names a SOCKS proxy, which is not supported; use an HTTP proxy"
            )
    raise CredentialsError(f"{origin} is not a proxy's URL, such as http://proxy.example:3128")


def is_loopback(server: URL) -> bool:
    address = _address(_host(server))
    return address.is_loopback if address else _host(server) == "localhost"


def _variable(name: str) -> tuple[str, str]:
    """The spelling that counts, and its value."""
    spelling = name.upper() if os.environ.get(name.upper()) else name
    return spelling, os.environ.get(spelling, "")


def _host(server: URL) -> str:
    return (server.raw_host or "").lower()


def _as_ascii(domain: str) -> str:
    with suppress(ValueError):
        return _host(URL.build(host=domain))
    return domain


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _exempts(entry: str, server: URL) -> bool:
    if entry == "*":
        return True
    host = _host(server)
    address = _address(host)
    with suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        return address is not None and address in network
    name, colon, port = entry.rpartition(":")
    if not colon:
        name = entry
    elif not name or (port and port != str(server.port)):
        return False
    if address:
        return address == _address(name.strip("[]"))
    only_subdomains = name.startswith((".", "*."))
    domain = _as_ascii(name.partition(".")[2] if only_subdomains else name)
    return host.endswith(f".{domain}") or (host == domain and not only_subdomains)
