"""What the API server says in a Warning header reaches the log, once."""

import pytest

from tests.support.engine_rules import LOG_VALUE, rule
from tests.support.faults import Respond
from tests.support.plans import secret
from tests.support.reviews import manifest

PASSWORD = "Zq7hunter2Kx9"


def warnings_of(engine):
    return [line for line in engine.stderr.splitlines() if "the API server warns" in line]


def pod_that_repeats(variable):
    container = {"name": "a", "image": "a", "env": [{"name": variable}] * 2}
    body = {"spec": {"containers": [container]}}
    return {"create": manifest("Pod", body=body, name="{{ object.metadata.name }}")}


@pytest.mark.parametrize("mode", [[], ["--dry-run"]], ids=["live", "preview"])
@pytest.mark.kubernetes("1.33", "the deprecation of Endpoints")
def test_a_deprecated_resource_is_warned_of_once(engines, mode):
    engine = engines.once(rule(LOG_VALUE, watch={"resource": "endpoints"}), *mode)
    [warning] = warnings_of(engine)
    assert (engine.status, "v1 Endpoints is deprecated" in warning) == (0, True)


def test_a_warning_that_many_writes_draw_is_logged_once_with_its_rule(engines, maps):
    for name in "abc":
        maps.create(name)
    engine = engines.once(rule(pod_that_repeats("TWICE"), name="repeats"))
    [warning] = warnings_of(engine)
    assert maps.names("Pod") == ["a", "b", "c"]
    assert "repeats" in warning and "TWICE" in warning


def test_a_warning_about_a_write_with_secret_data_is_withheld(cluster, namespace, engines, maps):
    maps.create("a")
    cluster.create(secret("login", namespace, password=PASSWORD))
    context = {"login": {"get": {"resource": "secrets", "name": "login"}}}
    trigger = pod_that_repeats("{{ base64_decode(login.data.password) }}")
    engine = engines.once(rule(trigger, context=context))
    [warning] = warnings_of(engine)
    assert "withheld" in warning and PASSWORD not in engine.stderr


def test_joined_warnings_are_parted_and_those_of_a_cache_ignored(engines, proxy, maps):
    maps.create("a")
    joined = '110 cache "stale", 299 - "one, \\"quoted\\"", 299 - "two"'
    proxy.inject(Respond(403, headers={"Warning": joined}), "PATCH")
    first, second = warnings_of(engines.once(rule(LOG_VALUE)))
    assert "one, " in first and "quoted" in first and "two" in second
