"""Installs programs from conda-forge into the user's cache, once."""

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from eventrules.sandbox.errors import (
    USE_ANOTHER_CLUSTER,
    MissingExtraError,
    SandboxError,
    UnsupportedPlatformError,
)

MIRROR_VARIABLE = "EVENTRULES_SANDBOX_CHANNEL"
# Written last, so a folder without it is what an interrupted install left.
_COMPLETE = ".complete"
_NO_SUCH_VERSION = 3  # The exit status of downloader.py.


def install(name: str, specs: Sequence[str]) -> Path:
    """Return the folder that holds the programs of `specs`, such as `["etcd=3.4.16"]`.

    Only the first call needs the network. It reports progress on standard error.
    """
    require_supported_platform()
    digest = hashlib.sha256("\n".join(sorted(specs)).encode()).hexdigest()[:12]
    prefix = cache_folder() / f"{name}-{digest}"
    if not (prefix / _COMPLETE).exists():
        try:
            with _exclusive(prefix) as lock:
                if not (prefix / _COMPLETE).exists():
                    _install_afresh(prefix, specs, lock)
        except OSError as error:
            raise SandboxError(
                f"cannot write to {prefix.parent}: {error.strerror}.\n"
                "Set XDG_CACHE_HOME to a writable folder with 1 GB free."
            ) from error
    return prefix / "bin"


def cache_folder() -> Path:
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    # The XDG specification says to ignore a relative path.
    return (configured if configured.is_absolute() else Path.home() / ".cache") / "eventrules"


def require_supported_platform() -> None:
    system, machine = platform.system(), platform.machine()
    if (system, machine) != ("Linux", "x86_64"):
        raise UnsupportedPlatformError(f"{'macOS' if system == 'Darwin' else system} on {machine}")
    if platform.libc_ver()[0] != "glibc":
        raise UnsupportedPlatformError("Linux without glibc")


@contextmanager
def _exclusive(prefix: Path) -> Iterator[int]:
    """Hold a lock that the kernel releases however this process ends."""
    import fcntl  # Absent on Windows, which must get as far as the platform check.

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{prefix}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _report(f"Waiting for another process that is installing {prefix}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _install_afresh(prefix: Path, specs: Sequence[str], lock: int) -> None:
    if not importlib.util.find_spec("rattler"):
        raise MissingExtraError("rattler")
    channel = os.environ.get(MIRROR_VARIABLE) or "conda-forge"
    downloads = Path(f"{prefix}.downloads")
    for leftover in (prefix, downloads):
        shutil.rmtree(leftover, ignore_errors=True)
    _report(f"Looking up {', '.join(specs)} on {_without_login(channel)} (first use only)")
    try:
        status, cause = _download([prefix, downloads, channel, *specs], lock)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    failure = f"could not install {', '.join(specs)}: {_without_login(cause)}"
    if status == _NO_SUCH_VERSION:
        raise SandboxError(failure)
    if status:
        raise SandboxError(
            f"{failure}\nCheck the network, HTTPS_PROXY and the free disk space, or set "
            f"{MIRROR_VARIABLE} to the URL of a conda-forge mirror.\n{USE_ANOTHER_CLUSTER}"
        )
    (prefix / _COMPLETE).touch()


def _download(arguments: Sequence[str | Path], lock: int) -> tuple[int, str]:
    """Run the downloader, and return its exit status and the cause of a failure."""
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("downloader.py"), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        pass_fds=[lock],  # The lock lasts for as long as anything may write.
    ) as downloader:
        assert downloader.stdout
        try:
            cause: str = downloader.stdout.read().strip()
            status = downloader.wait()
        finally:
            downloader.kill()
            downloader.wait()
    return status, cause or f"the downloader exited with {status}"


def _without_login(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _report(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
