"""Runs the tutorial's shell commands, most of which need a cluster."""

import re

from tests.support.engine import Process
from tests.support.pages import DOCS, Shell, blocks

PAGE = (DOCS / "tutorial.md").read_text("utf-8")


def test_the_rule_acts_once_for_each_name_and_can_be_paused(cluster, tmp_path):
    shell = Shell(cluster, tmp_path)
    choosing, *acting, pausing = blocks("sh", PAGE)
    assert "finished-pods" in shell.run(choosing)
    assert "\nuse: finished-pods\n" in (tmp_path / "cleanup.yaml").read_text()

    shell.save_files(PAGE)
    for script in acting:
        verb, key = re.search(r"# (has|lacks) the toleration (\w+)", script).groups()
        assert (f"key: {key}" in shell.run(script)) == (verb == "has"), script

    call = re.search(r"`eventrules (run .* --leader-elect)`", PAGE)[1]
    engine = Process(*call.split(), env=shell.env, cwd=tmp_path)
    try:
        engine.wait_for_log("listed")
        assert re.search(r"spot-2 +paused", shell.run(pausing))
        assert "paused" not in shell.run("eventrules status")
    finally:
        engine.stop()
