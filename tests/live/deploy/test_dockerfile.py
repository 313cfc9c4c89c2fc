"""Follows the Dockerfile's steps in an empty folder. It downloads the pinned packages."""

import json
import os
import re
import shutil
import subprocess
import sys

from tests.support.cluster import pod
from tests.support.deploy import LIVY, ROOT
from tests.support.reviews import rule_text


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stages(root):
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
    text = re.sub(r"(?<![\w/])/(opt|src)\b", rf"{root}/\1", text)
    found = []
    for word, rest in re.findall(r"^([A-Z]+) (.*)", text, re.M):
        if word == "FROM":
            found.append([])
        elif found:
            found[-1].append((word, rest))
    return found


def build(steps, environment):
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    for word, rest in steps:
        if word == "ENV":
            environment = environment | dict(each.split("=") for each in rest.split())
        elif word == "WORKDIR":
            os.mkdir(folder := rest)  # noqa: PTH102
        elif word == "COPY":
            *sources, target = rest.split()
            assert set(sources) <= set(allowed)
            run(["cp", "-r", *(ROOT / each for each in sources), target], cwd=folder)
        else:
            assert word == "RUN"
            run(["sh", "-c", rest], cwd=folder, env=environment)


def test_what_the_image_would_hold_does_the_livy_job_and_knows_time_zones(
    cluster, tmp_path, real_environment
):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(os.path.realpath(sys.executable))
    environment = {k: v for k, v in real_environment.items() if not k.startswith("PYTHON")}
    first, last = stages(tmp_path)
    build(first, environment | {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    image = dict(last)
    _, kept, target = image["COPY"].split()
    assert kept == target
    for each in (tmp_path / "src", *(tmp_path / "opt").iterdir()):
        if str(each) != kept:
            shutil.rmtree(each)
    variables = dict(each.split("=") for each in image["ENV"].replace(":$PATH", "").split())
    driver = cluster.create(pod("livy-session-1-driver", cluster.new_namespace("livy")))

    arguments = ["run", LIVY, "--once", "--kubeconfig", cluster.kubeconfig]
    run([*json.loads(image["ENTRYPOINT"]), *arguments], env=variables, cwd=tmp_path)

    assert "livy-only" in [each["key"] for each in cluster.get(driver)["spec"]["tolerations"]]
    # Another base image may have no time zones of its own.
    zoned = tmp_path / "zoned.yaml"
    zoned.write_text(rule_text(filter={"during": "07:00-19:00 Europe/Berlin"}))
    checked = run(["eventrules", "check", zoned], env=variables | {"PYTHONTZPATH": ""})
    assert checked.startswith("1 valid rule")
    assert int(image["USER"].partition(":")[0]) > 0
