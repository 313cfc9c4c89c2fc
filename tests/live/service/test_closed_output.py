"""A run whose output nobody reads stops, and exits with 1."""

import json
import subprocess

import pytest

from tests.support.cluster import config_map
from tests.support.engine import COMMAND

RULE = """
name: note
watch: {resource: configmaps, namespaces: $NS}
triggers:
  - log: seen
"""


def start(*arguments):
    command = [*COMMAND, "run", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def end(process):
    try:
        return process.wait(60)
    finally:
        process.kill()


def test_the_log_closes_while_it_runs(cluster, namespace, engines):
    with start(engines.write(RULE), "--kubeconfig", cluster.kubeconfig) as process:
        next(line for line in process.stderr if " listed " in line)
        process.stderr.close()
        cluster.create(config_map("a", namespace, {}))
        assert end(process) == 1


@pytest.mark.parametrize("closed", ["stdout", "stderr"])
@pytest.mark.parametrize("mode", ["live", "once", "offline"])
def test_a_pipe_is_closed_from_the_start(cluster, namespace, engines, mode, closed):
    saved = engines.write(json.dumps(cluster.create(config_map("a", namespace, {}))), "saved.json")
    live = ["--kubeconfig", cluster.kubeconfig]
    options = {"live": live, "once": [*live, "--once"], "offline": ["--from", saved]}[mode]
    with start(engines.write(RULE), "-o", "json", *options) as process:
        getattr(process, closed).close()
        assert end(process) == 1
        rest = (process.stderr if closed == "stdout" else process.stdout).read()
    assert "Traceback" not in rest and "Error" not in rest
