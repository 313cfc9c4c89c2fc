import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from eventrules import __version__
from tests.support.engine import COMMAND, Process
from tests.support.offline import run_offline
from tests.support.reviews import rule_text

ROOT = Path(__file__).parents[3]
LIVY = ROOT / "rules/livy-tolerations.yaml"


def eventrules(*arguments, **options):
    return Process(*arguments, **options).wait()


def test_the_recipes_get_no_warning():
    done = eventrules("check", ROOT / "rules", "--strict")
    assert done.status == 0, done.stdout
    assert done.stdout.endswith("valid rules, 0 errors, 0 warnings\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_manual_shows_what_check_prints(tmp_path, encoding):
    page = (ROOT / "docs/checking.md").read_text()
    rule, shown = re.search(
        r"```yaml\n(.*?)```.*?\$ eventrules check priority.yaml\n(.*?)```", page, re.S
    ).groups()
    (tmp_path / "priority.yaml").write_text(rule, encoding, newline="\r\n")
    done = eventrules("check", "priority.yaml", cwd=tmp_path)
    assert (done.status, done.stdout) == (0, shown)
    assert eventrules("check", "priority.yaml", "--strict", cwd=tmp_path).status == 1


def test_errors_and_warnings_come_in_one_pass(tmp_path):
    (tmp_path / "a.yaml").write_text(rule_text(on="podz"))
    (tmp_path / "b.yaml").write_text(rule_text(name="b", filtr={}, retry={"attempts": "x"}))
    done = eventrules("check", tmp_path, "--cluster")
    assert done.status == 2
    assert "did you mean pods?" in done.stdout
    assert "did you mean `filter`?" in done.stdout
    assert done.stdout.endswith("1 valid rule, 2 errors, 1 warning\n")


def test_a_warning_quotes_no_secret_and_no_control_character(tmp_path):
    body = {"stringData": {"password": "hunter2"}, "metadata": {"labels": {"\x1b[2J": "a"}}}
    (tmp_path / "a.yaml").write_text(rule_text({"patch": body}, on="secrets"))
    output = eventrules("check", tmp_path).stdout
    assert "is not a label key" in output
    assert "hunter2" not in output
    assert "\x1b" not in output


def test_the_schemas_accept_the_recipes_and_their_tests():
    for options, path in ([[], LIVY], [["--tests"], LIVY.with_suffix(".test.yaml")]):
        validator = jsonschema.Draft7Validator(json.loads(eventrules("schema", *options).stdout))
        for document in yaml.safe_load_all(path.read_text()):
            validator.validate(document)
            assert not validator.is_valid({**document, "stray": 1})


CHOOSING_AND_TIMING = """\
name: nightly
watch:
  resource:
    - deployments
    - statefulsets
  namespaces: team-*
  excludeNamespaces: [team-infra]
  namespaceSelector: {env: dev}
  schedule: {cron: "0 3 * * *", timeZone: Europe/Berlin, deadline: 1w}
filter:
  during: Mon-Fri 02:00-04:00 Europe/Berlin
  olderThan: "{{ object.metadata.annotations.ttl }}"
  when: approval
context:
  approval: {get: {resource: configmaps, name: approval}, watch: true}
limit: {count: 1, per: 1m, by: object.metadata.namespace, overflow: drop}
triggers:
  - {patch: {status: {collisionCount: 0}}, subresource: status}
"""


def test_check_and_the_schema_agree_on_lists_schedules_and_watched_lookups(tmp_path):
    checked = run_offline(tmp_path, "check r.yaml --strict", {"r.yaml": CHOOSING_AND_TIMING})
    validator = jsonschema.Draft7Validator(json.loads(run_offline(tmp_path, "schema").stdout))
    assert checked.status == 0, checked.stdout
    validator.validate(yaml.safe_load(CHOOSING_AND_TIMING))
    for right, wrong in [("drop", "skip"), (": status}", ": resize}"), ("team-*", "Team?")]:
        text = CHOOSING_AND_TIMING.replace(right, wrong)
        assert run_offline(tmp_path, "check r.yaml", {"r.yaml": text}).status == 2
        assert not validator.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("second", ["statefulsetz", "componentstatuses", "deploy"])
def test_a_warning_about_one_of_several_resources_has_its_line(tmp_path, second):
    text = CHOOSING_AND_TIMING.replace("statefulsets", second)
    assert "r.yaml:5: warning" in run_offline(tmp_path, "check r.yaml", {"r.yaml": text}).stdout


def test_time_zones_need_no_files_of_the_system(tmp_path):
    (tmp_path / "r.yaml").write_text(CHOOSING_AND_TIMING)
    done = eventrules("check", tmp_path, env={"PYTHONTZPATH": ""})
    assert done.stdout == "1 valid rule, 0 errors, 0 warnings\n"


def test_the_version_is_printed():
    assert eventrules("--version").stdout == f"eventrules {__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ch", "check"), ("rbac --serv", "--service-account"), ("run -o j", "json")],
)
def test_bash_completes_commands_options_and_values(typed, offered):
    script = f"""
        eval "$(eventrules --show-completion)"
        COMP_WORDS=(eventrules {typed}) COMP_CWORD={len(typed.split())}
        _eventrules_completion eventrules && echo "${{COMPREPLY[@]}}"
    """
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == [offered], done.stderr


@pytest.mark.parametrize(
    "call", [["check", LIVY], ["rbac", LIVY, "--service-account=a:b"], ["schema"]]
)
def test_offline_commands_load_no_network_library(call):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], *call]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "eventrules.language" in done.stderr
    assert not re.search("aiohttp|kubernetes_asyncio", done.stderr)
