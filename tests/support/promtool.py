"""promtool, which conda-forge's prometheus package leaves out."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.selection import REAL_CACHE

_UNPACKED = Path(REAL_CACHE, "eventrules/promtool")
# Newer releases of Debian and Ubuntu give it a package of its own.
_DEBIAN_PACKAGES = ("promtool", "prometheus")


def promtool(*arguments):
    """Return the output of a promtool command that must succeed."""
    program = shutil.which("promtool") or shutil.which(_UNPACKED) or _unpack_from_debian()
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _unpack_from_debian():
    """Unpacking needs no root and starts no service, unlike installing."""
    _UNPACKED.parent.mkdir(parents=True, exist_ok=True)
    complaints = ""
    for package in _DEBIAN_PACKAGES:
        with tempfile.TemporaryDirectory(dir=_UNPACKED.parent) as folder:
            script = f"apt-get download {package} && dpkg-deb --extract *.deb ."
            done = subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True)
            if done.returncode == 0:
                return Path(folder, "usr/bin/promtool").replace(_UNPACKED)
            complaints += done.stderr
    pytest.fail(f"{complaints}promtool is missing. Put it on PATH, or run `apt-get update`.")
