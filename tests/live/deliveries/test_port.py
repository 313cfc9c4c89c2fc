"""The port of a real replica, from its start to its stop."""

import base64
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.support.deliveries import TOKEN, WEBHOOKS, post, webhook_port, webhook_rule
from tests.support.engine_rules import logged, rule, wait_for_line
from tests.support.faults import Hold, Respond
from tests.support.operations import Listener
from tests.support.raw_http import head
from tests.support.signatures import STANDARD_SECRET, github_headers, standard_headers

SAY = {"log": "{{ request.body.word }}"}
INBOX = "/controllerrevisions"
SECRET = {"fromEnv": "HOOK_TOKEN"}
JSON = {"Content-Type": "application/json"}


def begin(engine, word, held_back=0):
    """Returns the socket, and the end of the body."""
    body = json.dumps({"word": word}).encode()
    caller = socket.create_connection(("127.0.0.1", webhook_port(engine)), timeout=60)
    top = head(len(body), Authorization=f"Bearer {TOKEN}", Expect="100-continue", **JSON)
    caller.sendall(top)
    assert caller.recv(1000) == b"HTTP/1.1 100 Continue\r\n\r\n"
    caller.sendall(body[: len(body) - held_back])
    return caller, body[len(body) - held_back :]


def is_refusing(engine):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", webhook_port(engine))) != 0


def test_each_kind_of_credential_is_accepted_and_none_is_kept(replicas, maps):
    kinds = {
        "bearer": {"token": SECRET},
        "header": {"token": SECRET, "header": "X-Gitlab-Token"},
        "github": {"github": SECRET},
        "standard": {"standard": {"fromEnv": "STANDARD"}},
        "none": "none",
    }
    metadata = {"generateName": "made-", "namespace": "$NS"}
    data = {"word": "{{ request.body.word }}"}
    make = {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}}
    rules = "".join(webhook_rule(make, SAY, name=k, path=f"/{k}", auth=v) for k, v in kinds.items())
    options = ("--leader-elect", *WEBHOOKS, "--verbose")
    engine = replicas.lead(rules, *options, env={"STANDARD": STANDARD_SECRET})

    word = '{{ event }} ${HOOK_TOKEN} "}, "a": {"\x1b[2J\nERROR forged'
    body = json.dumps({"word": word}).encode()
    form = urlencode({"payload": body}).encode()
    by_github, by_standard = github_headers(form, TOKEN), standard_headers(body, datetime.now(UTC))
    requests = [
        ("/bearer", body, JSON | {"Authorization": f"Bearer {TOKEN}"}),
        ("/header", body, JSON | {"X-Gitlab-Token": TOKEN}),
        ("/github", form, {"Content-Type": "application/x-www-form-urlencoded"} | by_github),
        ("/standard", body, JSON | by_standard),
        ("/none", body, JSON),
    ]
    refused = [post(engine, sent, path, JSON, token=None).status for path, sent, _ in requests[:4]]
    taken = [post(engine, sent, path, top, token=None).status for path, sent, top in requests]
    assert (refused, taken) == ([401] * 4, [202] * 5)
    for malformed in (head(Authorization=f"Bearer {TOKEN}\0"), head(path=f"http://xn--/{TOKEN}")):
        with socket.create_connection(("127.0.0.1", webhook_port(engine)), timeout=60) as caller:
            caller.sendall(malformed)
            assert caller.recv(1000).split()[1] in (b"400", b"404")

    engine.wait_for_actions(5, trigger="log")
    assert [maps.data(name) for name in maps.names()] == [{"word": word}] * 5
    engine.stop()
    stored = replicas.deliveries()
    heads = [base64.b64decode(each["data"]["head"]).decode() for each in stored]
    written = "".join([engine.stdout, engine.stderr, json.dumps(stored), *heads])
    secrets = [TOKEN, STANDARD_SECRET[6:], *by_github.values(), by_standard["webhook-signature"]]
    assert [each for each in (*secrets, "Traceback", "\x1b", "\nERROR") if each in written] == []


def test_an_unset_secret_is_logged_at_the_start_and_at_each_reload(replicas, engines):
    rules = webhook_rule(SAY) + webhook_rule(SAY, name="second")
    engine = replicas.lead(rules, env={"HOOK_TOKEN": ""})
    assert engine.stderr.count("webhook accepts nothing path=/hook") == 1
    engines.write(rules + webhook_rule(SAY, name="third"), "rules.yaml")
    engine.wait_for_log("webhook accepts nothing path=/hook", 2)
    assert post(engine, headers={"Authorization": "Bearer "}).status == 401


def test_a_standby_is_ready_only_with_its_inbox_and_says_503_if_it_cannot_store(replicas, proxy):
    path = replicas.grant(webhook_rule(SAY))
    leader = replicas.lead(path)
    assert post(leader, {"word": "first"}).status == 202  # So it has listed the inbox.
    proxy.inject(listing := Hold(), "GET", INBOX, watch=False)
    standby = replicas.stand_by(path)
    assert Listener(standby).get("/readyz").data == b"waiting for the first list of the inbox\n"
    with ThreadPoolExecutor() as pool:
        early = pool.submit(post, standby, {"word": "early"})
        listing.release()
        assert early.result().status == 202
    Listener(standby).wait_until_ready()
    wait_for_line(leader, "early")

    proxy.inject(Respond(422), "POST", INBOX)
    refused = post(standby)
    assert (refused.status, refused.headers["Retry-After"]) == (503, "5")


def test_a_replica_that_stops_hands_over_at_once_and_stores_what_is_in_flight(replicas, proxy):
    path = replicas.grant(webhook_rule(SAY))
    leader = replicas.lead(path)
    standby = replicas.stand_by(path)
    proxy.inject(storing := Hold(), "POST", INBOX, times=None)
    impatient, _ = begin(leader, "impatient")
    leader.wait_for(lambda: storing.arrived)
    impatient.close()
    slow, rest = begin(leader, "slow", held_back=1)

    leader.signal(signal.SIGTERM)
    leader.wait_for_log("released the Lease")
    assert is_refusing(leader)
    storing.release()
    with slow:
        slow.sendall(rest)
        assert slow.recv(1000).startswith(b"HTTP/1.1 202")
    assert leader.wait().status == 0
    standby.wait_for_actions(2)
    assert sorted(logged(standby)) == ["impatient", "slow"]


def test_requests_that_wait_to_be_stored_leave_room_for_other_rules(replicas, proxy, maps):
    rules = webhook_rule(SAY) + rule({"patch": {"data": {"a": "b"}}}, name="other")
    engine = replicas.lead(rules, "--leader-elect", *WEBHOOKS, "--concurrency", "8")
    assert post(engine, {"word": "first"}).status == 202
    engine.wait_for(lambda: not replicas.unfinished())
    proxy.inject(Hold(), "POST", INBOX, times=None)
    patches = proxy.inject(Hold(), "PATCH", "/configmaps/", times=None)
    with ExitStack() as callers:
        for number in range(10):
            callers.enter_context(begin(engine, str(number))[0])
        maps.create("one")
        maps.create("two")
        engine.wait_for(lambda: patches.hits == 2)
        stores = [each for each in proxy.writes(INBOX) if each.method == "POST"]
    assert len({each.json["metadata"]["name"] for each in stores[1:]}) == 4
