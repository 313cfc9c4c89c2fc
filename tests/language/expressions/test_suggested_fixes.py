"""A suggested fix, once pasted, means what the author meant."""

import re

import pytest

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import compile_expression
from tests.support.expressions import evaluate

LABELS = {"cost-centre": "team-a", "count": "10", "version": "1.10", "a.b/c": "d", "ttl": "36h"}
VALUES = {
    "event": "ADD",
    "my-list": {"size": 2},
    "object": {
        "kind": "Event",
        "metadata": {
            "name": "web",
            "creationTimestamp": "2025-01-31T09:00:00Z",
            "resourceVersion": "12345678",
            "labels": LABELS,
        },
        "spec": {
            "replicas": 3,
            "selector": {"app.kubernetes.io/name": "web", "matchLabels": {"a-b": "c"}},
            "my-part": {"size": 1},
            "containers": [{"name": "web", "resources": {"limits": {"cpu": "1500m"}}}],
        },
        "status": {"conditions": [{"status": "True"}], "kubeletVersion": "v1.29.4"},
    },
    "pods": [{"name": "web", "cost-centre": "team-a", "part": {"a-b": 1}}, {"name": "kube-dns"}],
}
TIMES = {"a": "2025-01-31T10:00:00+02:00", "b": "2025-01-31T09:00:00Z"}
SPAN = {"start": "2025-01-01", "end": "2025-01-03"}
CPU = "object.spec.containers[0].resources.limits.cpu"


def refusal(source):
    with pytest.raises(LanguageError) as caught:
        compile_expression(source, VALUES)
    return caught.value


def mended(source):
    """Pastes fixes until it loads. None if one is advice, which cannot be pasted."""
    for _ in range(6):
        try:
            return compile_expression(source, VALUES).source
        except LanguageError as error:
            pasted = error.fix.split(" (or ")[0].removeprefix("write ")
            if pasted == error.fix.split(" (or ")[0]:
                return None
            source = pasted
    return None


@pytest.mark.parametrize(
    ("mistake", "meant"),
    [
        ("object.metadata.labels | cost-centre", "team-a"),
        ("object.metadata.labels | cost-centre == 'team-a'", True),
        ("object.metadata.labels | cost-centre == team-a", True),
        ("object.metadata.labels | 'team-a' == cost-centre", True),
        ("object.metadata.labels | a.b/c", "d"),
        ("object.metadata.labels | to_upper(cost-centre)", "TEAM-A"),
        ("object.metadata.labels | 'cost-centre'", "team-a"),
        ("object.metadata.labels.[cost-centre, count]", ["team-a", "10"]),
        ("object.metadata.labels.{team: cost-centre}", {"team": "team-a"}),
        ("pods[?cost-centre].name", ["web"]),
        ("pods[?!cost-centre].name", ["kube-dns"]),
        ("pods[?name && cost-centre != 'team-a'].name", ["kube-dns"]),
        ("pods[?starts_with(cost-centre || '', team-a)].name", ["web"]),
        ("pods[?contains([kube-dns, kube-proxy], name)].name", ["kube-dns"]),
        ("pods[?name == kube-dns].name", ["kube-dns"]),
        ("pods[?part.a-b == `1`].name", ["web"]),
        ("map(&cost-centre, pods)", ["team-a", None]),
        ('object.spec.a || "none"', "none"),
        ("concat(my-app, event)", "my-appADD"),
        ("my-list.size", 2),
        ("object.spec.my-part.size", 1),
        ("object.spec.containers.0.name", "web"),
        ("object.spec.selector.app.kubernetes.io/name", "web"),
        ("object.spec.selector.matchLabels.a-b", "c"),
        (r'object.metadata.labels."a\.b/c"', "d"),
        (".pods[0].name", "web"),
        ("object.metadata.labels.version == 1.10", True),
        ("object.kind == Event", True),
        ("object.status.conditions[?status == True] | length(@)", 1),
        ("object.status.conditions[?status == true] | length(@)", 1),
        ("object.status.conditions[?status == `True`] | length(@)", 1),
        ("not event == object.kind", True),
        ("not object.spec.replicas > 5 and event", "ADD"),
        ("event is not null", True),
        ("{{ event || object.kind }} == 'ADD'", True),
        ("{{ {a: {b: event}} }}", {"a": {"b": "ADD"}}),
        ("object.metadata.name == pods[?name][0].name", True),
        ("event || pods[?name][0].name", "ADD"),
        ("object.metadata.labels.count > 9", True),
        ("object.metadata.labels.count > '09'", True),
        ("object.metadata.labels.ttl > 5h", True),
        ("object.metadata.labels.ttl > 30m", True),
        ("object.metadata.labels.version > '1.9'", True),
        ("object.status.kubeletVersion > 'v1.9'", True),
        ("object.spec.replicas < '10'", True),
        ("object.metadata.resourceVersion > '900'", True),
        ("length(pods) == '2'", True),
        ("age_seconds(object.metadata.creationTimestamp) < '5m'", False),
        (f"{CPU} < 2", True),
        (f"{CPU} > 900m && event", "ADD"),
        (f"!('1.5' != {CPU})", True),
        (f"to_number({CPU})", 1.5),
        (f"quantity({CPU}) > '900m'", True),
        ("object.spec.containers[?(resources.limits.cpu || '0') > '900m'].name", ["web"]),
        ("lenght(pods)", 2),
    ],
)
def test_a_pasted_fix_gives_what_was_meant(mistake, meant):
    refusal(mistake)
    assert evaluate(mended(mistake), **VALUES) == meant


@pytest.mark.parametrize(
    "mistake",
    [
        *["phase == 'Running'", "cost-centre == 'a'", "\"cost-centre\" != 'a'", "cost-centre"],
        *["!paused", "paused && event", "starts_with(name, 'a')", "length(containers) > `1`"],
        *['"object.spec.paused"', "object.spec.replicas-1", "object.spec.replicas/2"],
        *["object.spec.a-object.spec.b", "object.spec.conf.app.kubernetes.io/name"],
        *[
            "pods[].ports[?open][0]",
            "!event != 'ADD'",
            "object.a || paused",
            "{{ event }}-{{ event }}",
        ],
    ],
)
def test_a_guess_that_would_load_and_mean_something_else_is_not_offered(mistake):
    refusal(mistake)
    assert mended(mistake) is None


def test_a_name_is_not_corrected_to_its_opposite():
    with pytest.raises(LanguageError) as caught:
        compile_expression("minReplicas > `1`", ["maxReplicas"])
    assert "maxReplicas" not in caught.value.fix


def test_not_in_keeps_its_negation():
    assert "!contains(" in refusal("event not in pods").fix


@pytest.mark.parametrize("source", ["'cost-centre' == 'a'", "pods[?'a' != `null`]", "`1` < `2`"])
def test_comparing_two_literals_is_an_error(source):
    assert "two literals" in refusal(source).cause


def test_a_constant_condition_loads():
    assert evaluate("`true`") is True


@pytest.mark.parametrize(
    "name",
    [
        # Kyverno
        *["path_canonicalize", "random", "x509_decode", "image_normalize", "md5"],
        *["is_external_url", "sha1", "time_to_cron", "time_parse", "time_truncate", "compare"],
        # jq, CEL and Sprig
        *["sub", "gsub", "minus", "range", "any", "first", "flatten", "index", "isnan", "sqrt"],
        *["toYaml", "b32enc", "sha512sum", "substr_count", "title", "repeat", "date", "splitn"],
    ],
)
def test_a_function_with_no_counterpart_gets_no_hint(name):
    for arguments in ("event", "event, event"):
        assert refusal(f"{name}({arguments})").fix.startswith("use one of abs, ")


@pytest.mark.parametrize(
    ("call", "arguments", "meant"),
    [
        ("time_since('', a, '')", {"timestamp": "2025-01-31T09:00:00Z"}, 600),
        ("time_diff(a, a)", SPAN, 2 * 86400),
        ("time_before(a, a)", TIMES, True),
        ("time_after(a, a)", TIMES, False),
        ("time_between(a, a, a)", {"t": "2025-01-02", **SPAN}, True),
        ("time_utc(a)", {"timestamp": "2025-01-31T10:00:00+02:00"}, "2025-01-31T08:00:00Z"),
        ("pattern_match('web-*', a)", {"text": "web-1"}, True),
        ("pattern_match('web-*', a)", {"text": "my-web-1"}, False),
        ("equal_fold(a, a)", {"a": "Web", "b": "wEB"}, True),
        ("to_boolean(a)", {"text": "False"}, False),
        ("semver_compare(a, a)", {"text": "1.10.0"}, True),
        ("replace(a, a, a, `-1`)", {"text": "aba", "old": "a", "new": "c"}, "cbc"),
        ("matches(a, a)", {"text": "web", "pattern": "^w"}, True),
        ("a.startsWith('w')", {"text": "web", "prefix": "w"}, True),
        ("has(a.b)", {"path": False}, True),
        ("default('x', a)", {"value": "", "fallback": "x"}, "x"),
        ("trimPrefix('w', a)", {"text": "web", "prefix": "w"}, "eb"),
        ("trunc(`1`, a)", {"text": "web", "length": 1}, "w"),
        ("to_entries(a)", {"map": {"k": 1}}, [{"key": "k", "value": 1}]),
    ],
)
def test_the_hint_for_another_languages_function_does_its_job(call, arguments, meant):
    with pytest.raises(LanguageError) as caught:
        compile_expression(call, ["a"])
    example = re.fullmatch(r"(?:.*, )?(?:use|call it as) (.*)", caught.value.fix)[1]
    assert evaluate(example, **arguments) == meant
