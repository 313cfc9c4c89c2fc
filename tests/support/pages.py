"""Follows a page of the manual as a reader would: saves its files, and runs its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def section(heading, text):
    """Up to the next heading of the second or third level."""
    return re.search(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", text, re.DOTALL | re.MULTILINE)[1]


class Shell:
    """A terminal in `folder`, whose `eventrules`, `kubectl` and `tools` reach only `cluster`."""

    def __init__(self, cluster, folder, *tools):
        self.folder = folder
        path = [Path(sys.executable).parent, cluster.control_plane.kubectl.parent, *tools]
        self.env = {
            "KUBECONFIG": str(cluster.kubeconfig),
            "KUBECACHEDIR": str(cluster.control_plane.folder / "kubectl-cache"),
            "PATH": os.pathsep.join(map(str, [*path, os.environ["PATH"]])),
        }

    def save_files(self, text):
        """The YAML blocks that start with their file's name. The last of each name wins."""
        for block in blocks("yaml", text):
            if name := re.match(r"# (\S+)\n", block):
                (self.folder / name[1]).write_text(block)

    def run(self, script):
        """The output of commands that must succeed, and warn of nothing."""
        options = {"cwd": self.folder, "env": os.environ | self.env, "timeout": 120}
        done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        assert "warning" not in done.stderr.lower()
        return done.stdout
