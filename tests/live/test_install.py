"""The product works as users get it: installed outside the checkout, and through the demo.

Each installation downloads the pinned dependencies with pip, so these tests need the network.
"""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import yaml

from tests.support.cluster import node, pod
from tests.support.recipes import NAMES
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
TAINT = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source, environment):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=source, env=environment)
    [built] = (source / "dist").glob("*.whl")
    return built


def git_url(source, environment):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    # The user's git settings could ask for signatures or run hooks.
    clean = {"PATH": environment["PATH"]}
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *arguments, env=clean)
    return f"git+{source.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def installed_command(request, tmp_path, real_environment):
    environment = {
        name: value
        for name, value in real_environment.items()
        if name not in ("PYTHONPATH", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    source, prefix = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    package = request.param(source, environment)
    run(*pip, "install", "--no-compile", "-c", ROOT / "requirements.txt", package, env=environment)
    shutil.rmtree(source)
    return prefix / "bin/eventrules"


def test_an_installed_copy_does_the_livy_job_with_its_own_recipe(
    installed_command, cluster, tmp_path
):
    def eventrules(*arguments):
        return run(installed_command, *arguments, cwd=tmp_path, env={})

    assert [line.split()[0] for line in eventrules("recipes").splitlines()] == NAMES
    use = eventrules("recipes", "livy-tolerations")
    (tmp_path / "livy.yaml").write_text(use.replace("livy-session-", "etl-"))
    rendered = yaml.safe_load_all(eventrules("render", "livy.yaml"))
    assert "etl-" in str(next(rendered)["filter"])
    cluster.create(node("pool", taints=[TAINT]))
    driver = cluster.create(pod("etl-1-driver", cluster.new_namespace("livy")))

    options = ["--once", "-o", "json", "--kubeconfig", cluster.kubeconfig]
    output = eventrules("run", "livy.yaml", *options)

    assert [json.loads(line)["outcome"] for line in output.splitlines()] == ["done"]
    assert wait_for(lambda: cluster.get(driver)["spec"].get("nodeName")) == "pool"


def test_the_demo_shows_a_diff_and_then_bound_pods():
    output = run(sys.executable, ROOT / "scripts/demo.py")
    preview, ending = output.split("2. A dry run")[1].split("3. The engine")
    assert "key: livy-only" in preview
    rows = [line.split() for line in ending.split("POD ")[1].splitlines()]
    assert [row[1] for row in rows[1:5]] == ["livy-pool-1"] * 3 + ["<none>"]


def test_the_demo_previews_offline_where_there_is_no_sandbox():
    on_a_mac = (
        "import platform, runpy; platform.system = lambda: 'Darwin';"
        "runpy.run_path('scripts/demo.py', run_name='__main__')"
    )
    explanation, preview = run(sys.executable, "-c", on_a_mac, cwd=ROOT).split("--from")
    assert "macOS" in explanation
    assert "key: livy-only" in preview
