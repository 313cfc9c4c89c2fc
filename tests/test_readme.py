import re
from pathlib import Path

import pytest

from eventrules.language.rules.loader import load_rules, parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.offline import run_offline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL))


def test_the_rule_is_the_recipe():
    [shown] = parse_rules(BLOCKS["yaml"], "README.md", SYNTAX)
    assert shown.acts_like(*load_rules([ROOT / "rules/livy-tolerations.yaml"], SYNTAX))


def test_the_preview_is_real():
    command, _, output = BLOCKS["console"].partition("\n")
    assert run_offline(ROOT, command.removeprefix("$ eventrules ")).output == output


def test_every_page_is_listed():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
