import pytest
from yarl import URL

from eventrules.cluster.proxies import proxy_from_environment


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.corp.invalid", "", True),
        ("api.corp.invalid", "*", False),
        ("api.corp.invalid", "other.invalid, CORP.invalid", False),
        ("api.corp.invalid", "*.corp.invalid", False),
        ("corp.invalid", ".corp.invalid", True),
        ("acorp.invalid", "corp.invalid", True),
        ("corp.invalid", "corp.invalid:443", False),
        ("corp.invalid:6443", "corp.invalid:443", True),
        ("corp.invalid", "192.0.2.0/24", True),
        ("192.0.2.7", "192.0.2.1/24", False),
        ("192.0.2.7", "192.0.2.128/25,2.7,2001:db8::/32", True),
        ("192.0.2.7:6443", "192.0.2.7:6443", False),
        ("[2001:db8::1]", "2001:db8::/32", False),
        ("[2001:db8::1]", "[2001:db8::1]:443", False),
        ("localhost", "", False),
        ("127.0.0.2", "", False),
    ],
)
def test_no_proxy_follows_gos_rules(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("no_proxy", no_proxy)
    expected = URL("http://proxy.invalid:3128") if proxied else None
    assert proxy_from_environment(URL(f"https://{server}")) == expected
