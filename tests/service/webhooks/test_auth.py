import base64
from datetime import UTC, datetime, timedelta

import pytest
from multidict import CIMultiDict
from standardwebhooks.webhooks import Webhook

from eventrules.language.rules.rule import Auth, AuthKind
from eventrules.service.webhooks.auth import Verifier
from tests.support.signatures import STANDARD_SECRET, github_headers, standard_headers

NOW = datetime(2026, 3, 1, tzinfo=UTC)
BODY = b"Hello, World!"
BEARER = Auth(AuthKind.TOKEN, "SECRET")
IN_HEADER = Auth(AuthKind.TOKEN, "SECRET", "x-gitlab-token")
GITHUB = Auth(AuthKind.GITHUB, "SECRET")
STANDARD = Auth(AuthKind.STANDARD, "SECRET")


@pytest.fixture
def accepts(monkeypatch):
    def check(auth, secret, headers, body=BODY):
        monkeypatch.delenv("SECRET", raising=False)
        if secret is not None:
            monkeypatch.setenv("SECRET", secret)
        verifier, sent = Verifier(auth), CIMultiDict(headers)
        return verifier.accepts_headers(sent, NOW) and verifier.accepts_body(sent, body)

    return check


@pytest.mark.parametrize(
    ("value", "is_right"),
    [
        ("Bearer s3cret", True),
        ("bearer  s3cret", True),
        ("Bearer S3CRET", False),
        ("Bearer s3cre", False),
        ("Bearer s3crett", False),
        ("Bearer s3cr\udcfft", False),
        ("Bearer s3crét", False),
        ("Basic s3cret", False),
        ("s3cret", False),
        ("Bearer", False),
    ],
)
def test_a_bearer_token_must_be_the_secret(accepts, value, is_right):
    assert accepts(BEARER, "s3cret\n", {"Authorization": value}) is is_right


def test_a_token_counts_only_in_its_own_header(accepts):
    assert accepts(IN_HEADER, "s3cret", {"X-Gitlab-Token": "s3cret"})
    assert not accepts(IN_HEADER, "s3cret", {"X-Gitlab-Token": "other"})
    assert not accepts(IN_HEADER, "s3cret", {"Authorization": "Bearer s3cret"})
    assert not accepts(BEARER, "s3cret", {"X-Gitlab-Token": "s3cret"})


@pytest.mark.parametrize("secret", ["two words", "gehéim", "pasted\u00a0"])
def test_a_secret_is_any_text(accepts, secret):
    assert accepts(BEARER, secret, {"Authorization": f"Bearer {secret}"})
    assert accepts(IN_HEADER, secret, {"X-Gitlab-Token": secret})
    assert accepts(GITHUB, secret, github_headers(BODY, secret))


def test_a_token_that_no_header_can_hold_is_reported(monkeypatch):
    monkeypatch.setenv("SECRET", "as base64\nwraps it\n")
    assert Verifier(BEARER).problem == "the environment variable SECRET has several lines"
    assert not Verifier(GITHUB).problem


def test_a_signature_from_github_covers_the_body(accepts):
    secret = "It's a Secret to Everybody"  # GitHub's published example.
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    signed = {"X-Hub-Signature-256": f"sha256={digest}"}
    assert accepts(GITHUB, secret, signed)
    assert not accepts(GITHUB, secret, signed, BODY + b" ")
    assert not accepts(GITHUB, "other", signed)


@pytest.mark.parametrize("value", [None, "", "sha256=", "sha256=\udcff", "sha1=00"])
def test_a_malformed_signature_from_github_is_refused(accepts, value):
    assert not accepts(GITHUB, "s3cret", {} if value is None else {"X-Hub-Signature-256": value})


@pytest.mark.parametrize("secret", [STANDARD_SECRET, STANDARD_SECRET[6:].rstrip("=")])
def test_the_standard_library_and_we_read_a_secret_alike(accepts, secret):
    assert accepts(STANDARD, secret, standard_headers(BODY, NOW, secret=secret))


@pytest.mark.parametrize(
    "change",
    [
        {"webhook-id": "other"},
        {"webhook-id": ""},
        {"webhook-timestamp": str(int(NOW.timestamp()) + 1)},
        {"webhook-timestamp": "9" * 5000},
        {"webhook-timestamp": "²"},
        {"webhook-timestamp": "nan"},
        {"webhook-signature": ""},
        {"webhook-signature": "v1,"},
        {"webhook-signature": "v1,\udcff"},
    ],
    ids=lambda change: ascii(change)[:40],
)
def test_a_standard_signature_covers_the_id_and_the_time(accepts, change):
    assert not accepts(STANDARD, STANDARD_SECRET, standard_headers(BODY, NOW) | change)


def test_a_standard_signature_covers_the_body(accepts):
    assert not accepts(STANDARD, STANDARD_SECRET, standard_headers(BODY, NOW), BODY + b" ")


@pytest.mark.parametrize("skew", [-301, -300, 300, 301])
def test_a_standard_signature_lasts_five_minutes(accepts, skew):
    signed = standard_headers(BODY, NOW + timedelta(seconds=skew))
    assert accepts(STANDARD, STANDARD_SECRET, signed) is (abs(skew) == 300)


def test_one_of_several_standard_signatures_is_enough(accepts):
    signed = standard_headers(BODY, NOW)
    old = Webhook(base64.b64encode(b"the old key").decode()).sign("one", NOW, BODY)
    both = {"webhook-signature": f"{old} v1a,x {signed['webhook-signature']}"}
    assert accepts(STANDARD, STANDARD_SECRET, signed | both)
    assert not accepts(STANDARD, STANDARD_SECRET, signed | {"webhook-signature": old})


@pytest.mark.parametrize("secret", [None, "", " \n"])
@pytest.mark.parametrize("auth", [BEARER, IN_HEADER, GITHUB, STANDARD])
def test_an_empty_secret_accepts_not_even_an_empty_credential(accepts, auth, secret):
    empty = {"Authorization": "Bearer ", "X-Gitlab-Token": ""} | github_headers(BODY, "")
    empty |= standard_headers(BODY, NOW, secret=b"\0")  # HMAC pads a key with zeros.
    assert not accepts(auth, secret, empty)
    assert Verifier(auth).problem.endswith("is not set" if secret is None else "is empty")


@pytest.mark.parametrize("secret", ["whsec_", "whsec_hunter2!"])
def test_a_standard_secret_that_is_no_base64_accepts_nothing(accepts, secret):
    assert not accepts(STANDARD, secret, standard_headers(BODY, NOW, secret=b"\0"))
    problem = "the environment variable SECRET is not whsec_ and base64"
    assert Verifier(STANDARD).problem == problem


def test_none_accepts_anyone(accepts):
    assert accepts(Auth(AuthKind.NONE), None, {})


@pytest.mark.parametrize(
    ("auth", "first", "second", "is_same"),
    [
        (BEARER, {}, {}, False),
        (BEARER, {"Idempotency-Key": ""}, {"Idempotency-Key": ""}, False),
        (BEARER, {"Idempotency-Key": "1"}, {"Idempotency-Key": "1"}, True),
        (BEARER, {"Idempotency-Key": "1"}, {"Idempotency-Key": "2"}, False),
        (BEARER, {"ce-id": "1", "ce-source": "a"}, {"ce-id": "1", "ce-source": "a"}, True),
        (BEARER, {"ce-id": "1", "ce-source": "a"}, {"ce-id": "1", "ce-source": "b"}, False),
        (GITHUB, {"X-GitHub-Delivery": "1"}, {"X-GitHub-Delivery": "2"}, True),
        (STANDARD, {"webhook-id": "1"}, {"webhook-id": "1", "Idempotency-Key": "2"}, True),
        (STANDARD, {"webhook-id": "1"}, {"webhook-id": "2"}, False),
        (Auth(AuthKind.TOKEN, "SECRET", "ce-id"), {"ce-id": "t"}, {"ce-id": "t"}, False),
        (
            Auth(AuthKind.TOKEN, "SECRET", "webhook-id"),
            {"webhook-id": "t"},
            {"webhook-id": "t"},
            False,
        ),
    ],
)
def test_an_id_is_the_senders_but_never_unsigned_nor_the_token(auth, first, second, is_same):
    ids = {Verifier(auth).id_of(CIMultiDict(each), {}, BODY) for each in (first, second)}
    assert (len(ids) == 1) is is_same


@pytest.mark.parametrize(
    ("header", "is_same"), [("X-GitHub-Delivery", False), ("Idempotency-Key", True)]
)
def test_only_github_gives_one_id_to_several_bodies(header, is_same):
    ids = {Verifier(BEARER).id_of(CIMultiDict({header: "1"}), {}, body) for body in (b"a", b"b")}
    assert (len(ids) == 1) is is_same


def test_another_query_cannot_repeat_a_standard_request():
    sent = CIMultiDict(standard_headers(BODY, NOW))
    assert len({Verifier(STANDARD).id_of(sent, {"a": each}, BODY) for each in "12"}) == 1
