"""What cannot work gives one clear message, and with --once an exit status."""

import socket

import pytest

from tests.support.engine import Process
from tests.support.engine_rules import STAMP, rule
from tests.support.faults import Respond, Stall


def errors(engine):
    return [line for line in engine.stderr.splitlines() if " ERROR " in line]


@pytest.fixture
def nobody_listens(control_plane):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{reserved.getsockname()[1]}"
        yield control_plane.write_kubeconfig({"token": "any"}, server)


def test_an_unreachable_server(engines, nobody_listens):
    engine = engines.once(rule(STAMP) + rule(STAMP, name="b"), kubeconfig=nobody_listens)
    [error] = errors(engine)
    assert (engine.status, "refused" in error, "127.0.0.1" in error) == (1, True, True)


def test_a_rejected_token(engines, control_plane):
    kubeconfig = control_plane.write_kubeconfig({"token": "a-token-that-nobody-issued"})
    engine = engines.once(rule(STAMP), kubeconfig=kubeconfig)
    [error] = errors(engine)
    assert (engine.status, "rejected the token" in error) == (1, True)
    assert "nobody-issued" not in engine.stderr


def test_an_unknown_resource_stops_no_other_rule(engines, maps):
    maps.create("a")
    engine = engines.once(rule(STAMP, name="typo", watch={"resource": "confgmaps"}) + rule(STAMP))
    [error] = errors(engine)
    assert (engine.status, engine.names()) == (1, ["a"])
    assert "rule=typo" in error and "did you mean" in error


def test_a_list_that_is_forbidden(engines, cluster):
    engine = engines.once(rule(STAMP), kubeconfig=cluster.user([]).kubeconfig)
    [error] = errors(engine)
    assert (engine.status, "cannot list resource" in error) == (1, True)


def test_a_bad_rule_reaches_no_server(engines, proxy):
    engine = engines.once("name: a\nwatch: {resource: pods}\nprefix: x\ntriggers: [{log: hi}]\n")
    assert (engine.status, proxy.requests) == (2, [])
    assert ".yaml:3: error:" in engine.stderr and "prefix" in engine.stderr


def test_an_unknown_context_names_the_known_ones(engines):
    engine = engines.once(rule(STAMP), "--context", "prod")
    assert (engine.status, len(engine.stderr.splitlines())) == (1, 1)
    assert "eventrules-sandbox" in engine.stderr


def test_it_says_first_where_it_acts(engines, proxy):
    first_line = engines.once(rule(STAMP)).stderr.splitlines()[0]
    assert f"context=eventrules-sandbox server={proxy.server}" in first_line


def test_once_gives_up_at_its_timeout(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Stall(), "PATCH")
    engine = engines.once(rule(STAMP), "--timeout", "2s")
    [error] = errors(engine)
    assert (engine.status, "gave up at the timeout" in error) == (1, True)


def test_a_running_engine_waits_for_a_server_that_is_down_at_its_start(engines, maps, proxy):
    maps.create("a")
    outage = proxy.inject(Respond(503), times=None)
    engine = engines.spawn(rule(STAMP))
    engine.wait_for(lambda: outage.hits >= 2)
    outage.remove()
    engine.wait_for_actions()
    assert len(errors(engine)) == 1


def test_a_second_signal_does_not_wait(engines, maps, proxy):
    maps.create("a")
    stall = proxy.inject(Stall(), "PATCH")
    engine = engines.start(rule(STAMP))
    engine.wait_for(lambda: stall.hits)
    engine.signal(15)
    engine.wait_for_log("stopping")
    assert "stopping now" in engine.stop().stderr


@pytest.mark.parametrize(
    "options",
    [["--timeout", "5s"], ["--once", "--timeout", "soon"], ["-n", "a,b"], ["-o", "yaml"]],
)
def test_a_bad_call_exits_with_2(engines, cluster, options):
    path = engines.write(rule(STAMP))
    assert Process("run", path, "--kubeconfig", cluster.kubeconfig, *options).wait().status == 2
