import re

import pytest
import yaml

from eventrules.cli.commands import recipes as command
from tests.support.offline import run_offline
from tests.support.recipes import NAMES, RULES


def header_of(name):
    return re.match(r"(#.*\n)+", (RULES / f"{name}.yaml").read_text())[0]


def test_each_recipe_is_listed_with_its_headers_first_sentence(tmp_path):
    listed = run_offline(tmp_path, "recipes")
    rows = dict(line.split(maxsplit=1) for line in listed.stdout.splitlines())
    assert (listed.status, list(rows)) == (0, NAMES)
    for name, sentence in rows.items():
        assert header_of(name).replace("\n# ", " ").startswith(f"# {sentence}")
        assert sentence.endswith(".")
        assert ". " not in sentence


def test_the_list_fits_a_terminal(tmp_path, monkeypatch):
    piped = run_offline(tmp_path, "recipes").stdout
    monkeypatch.setattr(command, "is_terminal", lambda stream: True)
    monkeypatch.setenv("COLUMNS", "70")
    shown = run_offline(tmp_path, "recipes").stdout
    assert max(map(len, shown.splitlines())) <= 70 < max(map(len, piped.splitlines()))
    assert shown.split() == piped.split()
    assert re.findall(r"(?m)^\S+", shown) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_what_is_printed_for_a_recipe_loads_and_means_the_same(tmp_path, name):
    file = RULES / f"{name}.yaml"
    printed = run_offline(tmp_path, f"recipes {name}").stdout
    assert printed.startswith(header_of(name))
    assert yaml.safe_load(printed) == {"use": name} | next(yaml.safe_load_all(file.read_text()))
    assert re.search(r"(?ms)^params:\n(.*?)^---", file.read_text())[1] in printed

    rendered = run_offline(tmp_path, f"render {name}.yaml", {f"{name}.yaml": printed})
    assert rendered.status == 0, rendered.output
    original = run_offline(tmp_path, f"render {file}").stdout
    assert list(yaml.safe_load_all(rendered.stdout)) == list(yaml.safe_load_all(original))


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("offhours", "did you mean `off-hours`?"),
        ("ttl.test", "`eventrules recipes` lists them"),
        ("../recipes/ttl", "`eventrules recipes` lists them"),
        ("", "`eventrules recipes` lists them"),
    ],
)
def test_an_unknown_name_is_an_error_with_a_hint(tmp_path, name, hint):
    done = run_offline(tmp_path, f"recipes '{name}'")
    assert (done.status, done.stdout) == (2, "")
    assert done.stderr.startswith("error: there is no recipe ")
    assert done.stderr.endswith(f"; {hint}\n")
