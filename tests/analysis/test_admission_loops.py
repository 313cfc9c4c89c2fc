"""ADMIT rules with loops and computed values, without a cluster: their errors and previews."""

import json
import re

import pytest

from eventrules.kube.field_types import Shape
from eventrules.kube.validation import formats
from tests.analysis.test_admission import PAGE, previewed, rule_with, spec
from tests.support.cluster import pod
from tests.support.offline import run_offline

NAME = "{{ object.metadata.name }}"
LOOP = "triggers:\n- forEach: object.spec.containers\n  "


def each(text):
    return f'{LOOP}patch:\n    spec:\n      containers: [{{name: "{{{{ item.name }}}}", {text}}}]'


def two(first, second):
    return f"triggers:\n- {{when: object.spec.hostPID, patch: {first}}}\n- patch: {second}"


def labelled(text):
    return f"triggers:\n- patch:\n    metadata:\n      labels: {{{text}}}"


def doubling(count):
    entries = (f'  v{n + 1}: {{value: "{{{{ concat(v{n}, v{n}) }}}}"}}' for n in range(count))
    start = f'context:\n  v0: {{value: "{NAME}"}}\n'
    return start + "\n".join(entries) + "\n" + spec(f'hostname: "{{{{ v{count} }}}}"')


def affinity(term):
    terms = f"{{nodeSelectorTerms: [{{$patch: append}}, {{{term}}}]}}"
    return spec(
        f"affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}"
    )


def in_container(text):
    return f"{{spec: {{containers: [{{name: a, {text}}}]}}}}"


# Each with words of its cause and of its fix. The mistake is on the last line.
MISTAKES = [
    (each('image: "{{ to_upper(item.image) }}"'), "the function `to_upper`", "to_lower"),
    (each("image: \"{{ split(item.image, '/') }}\""), "the function `split`", "with an index"),
    (each('image: "{{ regex_find(item.name, item.image) }}"'), "no literal", "regex_find"),
    (each('image: "{{ to_lower(item.tty) }}"'), "needs text", "correct"),
    (each('image: "a{{ item.args }}"'), "cannot give an array", "correct"),
    (each('image: "{{ object.status.podIP }}"'), "no status yet", "ADD"),
    (each('args: "{{ item.command }}"'), "whole list or map", "write out"),
    (each('terminationMessagePolicy: "{{ item.name }}"'), "which values", "`when`"),
    (each('args: [{$patch: append}, "{{? item.workingDir }}"]'), "is known by", "`when`"),
    (each("env: [{name: A, value: $(B)}, {name: B, value: b}]"), "sets later", "first"),
    (each("env: [{name: A, $patch: delete}, {name: A, value: b}]"), "cannot combine", "`if`"),
    (each("resources: {limits: null}"), "all requests or limits", "cpu: null"),
    (each("resources: {limits: {hugepages-2Mi: 2Mi, cpu: 1}}"), "huge pages", "no `forEach`"),
    (each("$patch: delete"), "remove containers", "no `forEach`"),
    (LOOP + f"patch: {in_container('resources: {limits: {cpu: 1}}')}", "the item itself", "name"),
    (LOOP + "patch: {spec: {resources: {limits: {cpu: 1}}}}", "a pod's own", "no `forEach`"),
    (
        LOOP + "patch: {spec: {containers: [{name: '{{ item.name }}'}]}}",
        "changes nothing",
        "remove",
    ),
    (
        "triggers:\n- patch: {spec: {hostname: a}}\n  forEach: object.spec.containers[].env[]",
        "one list of the object",
        "object.spec.containers",
    ),
    (
        "triggers:\n- patch: {spec: {hostname: a}}\n  when: length(object.spec.containers)",
        "the function `length`",
        "ADD",
    ),
    (spec(f'priorityClassName: "{NAME}"'), "which values", "`when`"),
    (spec('hostname: "{{ object.spec.priority }}"'), "a number, where text", "{{ '' }}"),
    (spec(f'tolerations: [{{key: a, operator: Exists, value: "{NAME}"}}]'), "Exists", "Equal"),
    (labelled(f'pod-security.kubernetes.io/enforce: "{NAME}"'), "which values", "`when`"),
    (labelled(f'a: b, "{NAME}": c'), "the same as another", "text of its own"),
    (labelled('"{{? object.metadata.name }}": c'), "leave it out", "`when`"),
    (two("{spec: {nodeSelector: null}}", "{spec: {nodeSelector: {a: b}}}"), "combine", "two rules"),
    (two("{spec: {priorityClassName: a}}", "{spec: {priorityClassName: b}}"), "one class", "each"),
    (
        two(
            in_container("env: [{name: A, value: a}]"),
            in_container(
                "env: [{name: A}, {name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]"
            ),
        ),
        "cannot combine",
        "`if`",
    ),
    (
        two(in_container("image: a"), "{spec: {initContainers: [{name: a, image: a}]}}"),
        "the same name",
        "rename",
    ),
    (
        each('livenessProbe: {tcpSocket: {port: "{{? item.ports[0].containerPort }}"}}'),
        "without",
        "`when`",
    ),
    (each("ports: [{containerPort: 1, hostPort: 1}]"), "same hostPort", "one container"),
    (each("resources: {requests: {memroy: 1}}"), "not a resource", "memory"),
    (each('workingDir: "{{ element.name }}"'), "unknown name", "item"),
    (
        each(f'volumeMounts: [{{name: a, mountPath: /a}}, {{name: a, mountPath: "/{NAME}"}}]'),
        "the same as another",
        "text of its own",
    ),
    (
        each("tty: true").replace("object.spec.containers", "object.spec.initContainers"),
        "one of the initContainers",
        "the list that",
    ),
    (
        LOOP + "patch: " + in_container("env: [{name: A, value: '{{? item.workingDir }}'}]"),
        "several items",
        "||",
    ),
    (
        LOOP + "patch: {spec: {initContainers: [{name: 'a-{{ item.name }}', image: a},"
        " {name: 'b-{{ item.name }}', image: a}]}}",
        "together",
        "trigger of its own",
    ),
    (two(*["{spec: {initContainers: [{name: a, image: a}]}}"] * 2), "cannot combine", "`if`"),
    (two(in_container("image: a"), in_container("tty: true")), "the same rule adds", "whole"),
    (
        affinity(f'matchExpressions: [{{key: a, operator: Exists, values: ["{NAME}"]}}]'),
        "not take",
        "In",
    ),
    (
        affinity(f'matchFields: [{{key: metadata.name, operator: In, values: ["{NAME}"]}}]'),
        "which values",
        "`when`",
    ),
    (labelled(f'"batch.kubernetes.io/{NAME}": c'), "cannot compute this key", "`when`"),
    ('triggers:\n- patch: "{{ object.spec }}"', "the whole patch", "write out"),
    (
        spec("hostname: \"{{ split(object.metadata.name, '-')[99999999999999999999] }}\""),
        "this large",
        "2^53",
    ),
    (
        two(
            *(
                in_container(f"livenessProbe: {{{kind}: {{port: 1}}}}")
                for kind in ("grpc", "tcpSocket")
            )
        ),
        "both grpc and tcpSocket",
        "keep one",
    ),
    (
        LOOP + "patch: " + in_container(f'env: [{{name: A, value: "{NAME}", valueFrom: {{}}}}]'),
        "both value and valueFrom",
        "keep one",
    ),
    (doubling(40), "too long", "simpler"),
]


@pytest.mark.parametrize(("lines", "cause", "fix"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_one_error_with_its_line_cause_and_fix(tmp_path, lines, cause, fix):
    text = rule_with(lines)
    done = run_offline(tmp_path, "check r.yaml", {"r.yaml": text})
    first, *_, summary = done.stdout.splitlines()
    assert first.startswith(f"r.yaml:{len(text.splitlines())}: error:"), done.stdout
    assert (cause in first, fix in done.stdout.partition("fix: ")[2]) == (True, True), done.stdout
    assert (done.status, summary) == (2, "0 valid rules, 1 error, 0 warnings")


def test_a_patch_must_suit_each_resource_though_it_has_a_condition(tmp_path):
    files = {"r.yaml": rule_with(each("tty: true"), "[pods, deployments.apps]")}
    done = run_offline(tmp_path, "check r.yaml", files)
    assert (done.status, "has no field containers" in done.stdout) == (2, True)


def test_each_format_is_of_a_field_that_exists():
    for name in (*formats._VALUES, *formats._KEYS):
        struct, _, field = name.rpartition(".")
        assert field in Shape("struct", struct).fields, name


def with_images(*images):
    containers = [{"name": f"c{at}", "image": each} for at, each in enumerate(images)]
    return pod("a", "shop", containers=containers)


def test_the_pages_rule_has_no_warning_and_previews_each_container(tmp_path):
    files = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
    files["pods.yaml"] = [with_images("a", "mirror.example.com/b", "c")]
    assert run_offline(tmp_path, "check mirror.yaml --strict", files).status == 0
    shown = run_offline(tmp_path, "run mirror.yaml --from pods.yaml").stdout
    assert re.findall(r"\+ .*image: (\S+)", shown) == [
        "mirror.example.com/a",
        "mirror.example.com/c",
    ]


def test_explain_shows_the_item_whose_value_does_not_fit(tmp_path):
    lines = LOOP + 'patch: {metadata: {labels: {"image-{{ item.name }}": "{{ item.image }}"}}}'
    files = {"r.yaml": rule_with(lines), "objects.yaml": [with_images("a", "team/b")]}
    shown = run_offline(
        tmp_path, "explain r.yaml --from objects.yaml --object pod/a -n shop", files
    )
    assert "a computed value does not fit its field" in shown.stdout
    assert re.search(r'item\.image\W+"?team/b', shown.stdout), shown.stdout


def test_a_preview_shows_no_part_of_a_rule_that_fails_later(tmp_path):
    triggers = [
        {"patch": {"metadata": {"annotations": {"early": "a"}}}},
        {"when": "starts_with(object.spec.hostname, 'a')", "patch": {"spec": {"subdomain": "a"}}},
    ]
    shown = previewed(tmp_path, f"triggers: {json.dumps(triggers)}", pod("a", "shop"))
    assert ("starts_with" in shown, "early" in shown) == (True, False)


@pytest.mark.parametrize(
    ("resource", "trigger"),
    [
        (
            "pods",
            {
                "when": "!(object.metadata.labels.a)",
                "patch": {"metadata": {"labels": {"a": "b"}}, "spec": {"hostname": "a"}},
            },
        ),
        (
            "jobs.batch",
            {
                "forEach": "object.spec.template.spec.containers",
                "when": "!(item.workingDir)",
                "patch": {
                    "spec": {
                        "template": {
                            "spec": {"containers": [{"name": "{{ item.name }}", "workingDir": "/"}]}
                        }
                    }
                },
            },
        ),
    ],
)
def test_a_triggers_condition_spares_it_a_warning(tmp_path, resource, trigger):
    def status(trigger):
        files = {"r.yaml": rule_with(f"triggers: {json.dumps(trigger)}", resource)}
        return run_offline(tmp_path, "check r.yaml --strict", files).status

    assert status(trigger) == 0
    assert status({key: value for key, value in trigger.items() if key != "when"}) != 0
