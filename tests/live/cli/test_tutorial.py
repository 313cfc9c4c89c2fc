"""Follows the tutorial's last steps, which need a cluster."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.engine import Process

PAGE = (Path(__file__).parents[3] / "docs" / "tutorial.md").read_text("utf-8")


def test_the_rule_acts_once_for_each_name_and_can_be_paused(cluster, control_plane, tmp_path):
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(text)
    folders = [Path(sys.executable).parent, control_plane.kubectl.parent, os.environ["PATH"]]
    env = {"KUBECONFIG": str(cluster.kubeconfig), "PATH": os.pathsep.join(map(str, folders))}

    def shell(script):
        command = ["sh", "-ec", script]
        options = {"cwd": tmp_path, "env": os.environ | env, "capture_output": True, "text": True}
        done = subprocess.run(command, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    *acting, pausing = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    for script in acting:
        verb, key = re.search(r"# (has|lacks) the toleration (\w+)", script).groups()
        assert (f"key: {key}" in shell(script)) == (verb == "has"), script

    call = re.search(r"`eventrules (run .* --leader-elect)`", PAGE)[1]
    engine = Process(*call.split(), env=env, cwd=tmp_path)
    try:
        engine.wait_for_log("listed")
        assert re.search(r"spot-2 +paused", shell(pausing))
        assert "paused" not in shell("eventrules status")
    finally:
        engine.stop()
