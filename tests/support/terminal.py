"""Runs the real command on a terminal."""

import os
import pty
import subprocess
from contextlib import suppress

from tests.support.engine import COMMAND


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # That is how a terminal ends.
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()
