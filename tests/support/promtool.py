"""promtool, which conda-forge's prometheus package leaves out."""

import subprocess

from tests.support.debian import debian_program


def promtool(*arguments):
    """Return the output of a promtool command that must succeed."""
    # Newer releases of Debian and Ubuntu give it a package of its own.
    program = debian_program("promtool", "promtool", "prometheus")
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
