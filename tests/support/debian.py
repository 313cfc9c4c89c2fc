"""Programs that conda-forge lacks, from Debian's packages."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.selection import REAL_CACHE

_FOLDER = Path(REAL_CACHE, "eventrules/debian")
# Only root can update apt's lists. If those are missing or stale, it makes its own.
_DOWNLOAD = """
if ! apt-get download "$1"; then
  mkdir -p lists/partial cache
  own() { apt-get -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" "$@"; }
  own update
  own download "$1"
fi
dpkg-deb --extract ./*.deb root
"""


def debian_program(name, *packages, data=None):
    """The program on PATH, or else that of the first package which apt can download.

    `data` is a path under /usr that is compiled into the program. The unpacked copy looks for it
    under `usr` in its working directory instead.
    """
    unpacked = _FOLDER / name / "usr/bin" / name
    if not (shutil.which(name) or unpacked.exists()):
        _unpack(name, packages, data)
    return Path(shutil.which(name) or unpacked)


def _unpack(name, packages, data):
    """Unpacking needs no root and starts no service, unlike installing."""
    _FOLDER.mkdir(parents=True, exist_ok=True)
    complaints = ""
    for package in packages:
        with tempfile.TemporaryDirectory(dir=_FOLDER) as folder:
            command = ["sh", "-ec", _DOWNLOAD, "sh", package]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            complaints += done.stderr
            if done.returncode == 0:
                if data:
                    _make_relative(Path(folder, "root/usr/bin", name), data.encode())
                with suppress(OSError):  # Another worker was first.
                    Path(folder, "root").rename(_FOLDER / name)
                return
    pytest.fail(f"{complaints}{name} is missing, and apt cannot download it. Put it on PATH.")


def _make_relative(program, path):
    """The new path has the same length, so nothing else in the program moves."""
    program.write_bytes(program.read_bytes().replace(path, path.replace(b"/usr/", b"usr//", 1)))
