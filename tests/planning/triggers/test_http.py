import pytest

from tests.support.cluster import pod
from tests.support.plans import effects, failure, load_error, plan


def rule(http):
    http = http.replace("TEXT", "object.metadata.annotations.text")
    return f"triggers: {{http: {{{http.replace('HOST', 'https://example.com')}}}}}"


def planned(http, text=""):
    return plan(rule(http), pod("web", "shop", annotations={"text": text}))


@pytest.mark.parametrize(
    ("url", "text", "sent"),
    [
        ("/a/{{ TEXT }}/b", "../x?y=1#z@h", "/a/..%2Fx%3Fy%3D1%23z%40h/b"),
        ("/a/{{ TEXT }}", "%2e%2e", "/a/%252e%252e"),
        ("/a b/é?q={{ TEXT }}", "1&admin=é", "/a%20b/%C3%A9?q=1%26admin%3D%C3%A9"),
        ("/a/?q={{ TEXT }}", "", "/a/?q="),
        ("/a?q=/{{ TEXT }}", "..", "/a?q=/.."),
        ("/a/v{{ TEXT }}", "", "/a/v"),
    ],
)
def test_text_stays_in_its_place_in_the_url(url, text, sent):
    [call] = effects(planned(f'url: "HOST{url}"', text))
    assert call.url == f"https://example.com{sent}"


@pytest.mark.parametrize(
    ("url", "text"),
    [
        ("/users/{{ TEXT }}", ""),
        ("/users/{{ TEXT }}/keys", ".."),
        ("/users/{{ TEXT }}?force", "."),
        ("/users/{{ TEXT }}{{ TEXT }}", "."),
        ("/users/{{ TEXT }}.{{ TEXT }}", ""),
    ],
)
def test_text_cannot_lead_to_another_path(url, text):
    assert "another path" in failure(planned(f'url: "HOST{url}", method: DELETE', text))


@pytest.mark.parametrize(
    ("content_type", "body", "sent"),
    [
        ("application/json", '{a: "{{ TEXT }}"}', b'{"a":"\\"&b=1"}'),
        ("Application/JSON", '"a {{ TEXT }}"', b'"a \\"&b=1"'),
        ("text/plain", '"a {{ TEXT }}"', b'a "&b=1'),
        ("application/x-www-form-urlencoded", '"a={{ TEXT }}"', b"a=%22%26b%3D1"),
        ("application/x-www-form-urlencoded", '{a: "-{{ TEXT }}", c: 1}', b"a=-%22%26b%3D1&c=1"),
    ],
)
def test_the_body_is_encoded_for_its_content_type(content_type, body, sent):
    http = f'url: "HOST", headers: {{Content-Type: {content_type}}}, body: {body}'
    assert effects(planned(http, '"&b=1'))[0].body == sent


def test_only_the_host_is_shown():
    http = 'url: "https://user:hunter2@example.com/hunter2?hunter2", headers: {a: hunter2}, body: 1'
    assert planned(http).reports[0].message == "POST https://example.com 1"


@pytest.mark.parametrize(
    ("http", "said"),
    [
        ('url: "{{ TEXT }}"', "literal host"),
        ('url: "HOST{{ TEXT }}"', "literal host"),
        ('url: "HOST:{{ TEXT }}/"', "literal host"),
        ('url: "https://{{ TEXT }}@example.com/"', "literal host"),
        ('url: "https://user:pass/word@example.com/"', "literal host"),
        ('url: "HOST", headers: {Host: "{{ TEXT }}"}', "must be literal"),
        ('url: "HOST", headers: {Content-Type: "{{ TEXT }}"}', "must be literal"),
        ('url: "HOST", headers: {Content-Length: "{{ TEXT }}"}', "set for you"),
        ('url: "HOST", headers: {"{{ TEXT }}": a}', "header"),
        ('url: "HOST", timeout: 0s', "longer than zero"),
        ("""url: "HOST", body: '{"a": "{{ TEXT }}"}'""", "YAML map"),
    ],
)
def test_a_request_that_text_could_redirect_or_that_cannot_work_does_not_load(http, said):
    assert said in load_error(rule(http))
