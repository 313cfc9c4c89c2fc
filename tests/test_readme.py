import re
from pathlib import Path

import pytest
import yaml

from eventrules.analysis import loading
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.cluster import config_map
from tests.support.offline import run_offline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHERS = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
OTHERS += sorted([*ROOT.glob("eventrules/**/README.md"), *ROOT.glob("tests/**/README.md")])
FENCED = re.findall(r"```(\w+)\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)
BLOCKS = dict(FENCED)
LIVY, USE, NIGHTLY, APPROVED = (text for language, text in FENCED if language == "yaml")


def test_the_rule_is_the_recipe():
    [shown] = parse_rules(LIVY, "README.md", SYNTAX)
    [recipe] = loading.load([ROOT / "rules/livy-tolerations.yaml"])  # It also matches by tag.
    for key in ("name", "watch", "triggers"):
        assert shown.source[key] == recipe.source[key]


def preview(folder, rule, *objects, now="2026-07-01T01:05:00Z"):
    (folder / "rule.yaml").write_text(rule)
    (folder / "objects.yaml").write_text(yaml.safe_dump_all(objects))
    return run_offline(folder, f"run rule.yaml --from objects.yaml --now {now}").output


def workload(api_version, kind, labels, **spec):
    metadata = {"name": "a", "namespace": "shop", "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def test_the_nightly_rule_restarts_at_three_in_berlin(tmp_path):
    database = workload("apps/v1", "StatefulSet", {"restart": "nightly"})
    assert 'restarted-for: "2026-07-01T01:00:00Z"' in preview(tmp_path, NIGHTLY, database)
    assert "restarted-for" not in preview(tmp_path, NIGHTLY, database, now="2026-07-01T03:05:00Z")


def test_the_job_starts_once_it_is_approved(tmp_path):
    job = workload("batch/v1", "Job", {"needs-approval": ""}, suspend=True)
    approval = config_map("approval", "shop", {"approved": "true"})
    assert "suspend: false" in preview(tmp_path, APPROVED, job, approval)
    assert "suspend: false" not in preview(tmp_path, APPROVED, job)


def test_the_used_recipe_keeps_chicagos_hours(tmp_path):
    web = workload("apps/v1", "Deployment", {"eventrules.io/off-hours": "true"}, replicas=2)
    assert "replicas: 0" in preview(tmp_path, USE, web, now="2026-07-01T12:59:00Z")
    assert "0 actions planned" in preview(tmp_path, USE, web, now="2026-07-01T22:59:00Z")


def test_the_first_screen_has_the_rule_and_commands_that_work():
    screen = "\n".join(PAGES[0].read_text("utf-8").splitlines()[:40])
    assert LIVY in screen
    assert BLOCKS["sh"] in screen
    commands = re.findall(r"(?m)^eventrules (.*?) +#", BLOCKS["sh"])
    for command, shown in zip(commands, ["1 action planned", " 0 failed", "ttl"], strict=True):
        assert shown in run_offline(ROOT, command).output


def test_the_preview_is_real():
    command, _, output = BLOCKS["console"].partition("\n")
    assert run_offline(ROOT, command.removeprefix("$ eventrules ")).output == output


def test_every_page_is_listed():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES + OTHERS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
