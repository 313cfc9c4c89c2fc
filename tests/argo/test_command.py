import re
from pathlib import Path

import pytest

from eventrules.argo.expressions import sprig
from tests.support.argo import LOG, as_yaml, dependency, event_source, sensor
from tests.support.engine import Process

LIVY = Path(__file__).with_name("livy.yaml")
PAGE = (Path(__file__).parents[2] / "docs" / "argo.md").read_text()


def command(*arguments, **options):
    return Process(*arguments, **options).wait()


def test_the_manuals_example_gives_its_rule_which_passes_check(tmp_path):
    manifests, rule = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    imported = command("import", "argo", stdin=manifests)
    assert (imported.status, imported.stdout) == (0, rule)
    assert "standard input:10: warning:" in imported.stderr
    (tmp_path / "rules.yaml").write_text(imported.stdout)
    assert command("check", "--strict", tmp_path).status == 0


def test_the_manual_lists_the_template_functions():
    row = next(line for line in PAGE.splitlines() if line.startswith("| Templates"))
    assert set(re.findall(r"`(\w+)`", row)) == sprig.NAMES


def test_the_rest_is_printed_when_a_rule_is_left_out(tmp_path):
    lua = sensor(LOG, dependency(filters={"script": "return token == 'hunter2'"}), name="lua")
    (tmp_path / "sensors.yaml").write_text(text := as_yaml(lua, sensor(name="plain")))
    line = text[: text.index("script")].count("\n") + 1
    imported = command("import", "argo", ".", "-", stdin=as_yaml(event_source()), cwd=tmp_path)
    assert imported.status == 1
    assert re.findall("^name: .*", imported.stdout, re.MULTILINE) == ["name: plain"]
    field = "`spec.dependencies[0].filters.script`"
    assert f"sensors.yaml:{line}: error: {field}: Lua has no translation" in imported.stderr
    assert imported.stderr.endswith("1 rule imported; 1 left out\n")
    assert "hunter2" not in imported.stderr


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (["missing.yaml"], "", "missing.yaml: error: cannot be read"),
        ([], "kind: ConfigMap", "no Argo Events"),
        ([LIVY, "-"], "kind: Sensor\nspec: [", "standard input:2: error"),
        (["-n", "A B", LIVY], "", "no namespace name"),
    ],
)
def test_bad_input_prints_no_rules(arguments, text, message):
    imported = command("import", "argo", *arguments, stdin=text)
    assert (imported.status, imported.stdout) == (2, "")
    assert message in imported.stderr


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "large.yaml").write_bytes(LIVY.read_bytes().ljust(16 * 1024 * 1024 + 1))
    imported = command("import", "argo", tmp_path / "large.yaml")
    assert (imported.status, imported.stdout) == (2, "")
    assert "limit of 16 MiB" in imported.stderr


@pytest.mark.parametrize("name", ["run", "check"])
def test_other_commands_say_to_import_it(name):
    refused = command(name, LIVY.name, cwd=LIVY.parent)
    assert refused.status == 2
    assert "eventrules import argo livy.yaml" in refused.stdout + refused.stderr
