"""Runs an offline command inside the test's process, which is far quicker than a new one."""

import contextlib
import io
import json
import logging
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from eventrules.cli.main import main


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def actions(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


def run_offline(folder, command, files=None, stdin=b""):
    """`files` maps names to text, bytes or a list of objects, and is written first."""
    for name, content in (files or {}).items():
        if isinstance(content, list):
            content = json.dumps({"apiVersion": "v1", "kind": "List", "items": content})
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)
    stdout, stderr, status = io.StringIO(), io.StringIO(), 0
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
        patch("sys.argv", ["eventrules", *shlex.split(command)]),
        patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        patch.object(logging.root, "handlers", []),
    ):
        try:
            main()
        except SystemExit as ending:
            status = ending.code
    return Finished(status, stdout.getvalue(), stderr.getvalue())
