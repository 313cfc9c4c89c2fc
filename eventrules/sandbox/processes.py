"""Programs and a temporary folder that never outlive this process."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from eventrules.sandbox.errors import SandboxError

_LOG_LINES_SHOWN = 10


class ProcessGroup:
    """Runs programs outside the terminal's process group, so Ctrl-C reaches only their owner."""

    def __init__(self, programs: Path) -> None:
        self._programs = programs
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self.folder = Path(tempfile.mkdtemp(prefix="eventrules-sandbox-"))
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("reaper.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def start(self, program: str, flags: Mapping[str, object]) -> None:
        path = self._programs / program
        with self._log(program).open("ab") as log:
            try:
                self._running[program] = subprocess.Popen(
                    [path, *(f"--{flag}={value}" for flag, value in flags.items())],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env={},  # ETCD_* and proxy variables would reconfigure them.
                    process_group=self._reaper.pid,
                )
            except OSError as error:
                raise SandboxError(
                    f"cannot run {path}: {error.strerror}.\n"
                    f"Delete {self._programs.parent} to have it installed again."
                ) from error

    def has(self, program: str) -> bool:
        return program in self._running

    def kill(self, program: str) -> None:
        """End it at once: the data is throwaway, and a graceful API server waits for watches."""
        if process := self._running.pop(program, None):
            process.kill()
            process.wait()

    def check(self) -> None:
        """Raise if a program has ended by itself."""
        for program, process in list(self._running.items()):
            if (status := process.poll()) is not None:
                how = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
                raise self.failure(program, how)

    def failure(self, program: str, what_happened: str) -> SandboxError:
        lines = self._log(program).read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        return SandboxError(
            "\n  ".join([f"the sandbox's {program} {what_happened}. Its log ends:", *lines])
        )

    def close(self) -> None:
        for program in reversed(list(self._running)):
            self.kill(program)
        shutil.rmtree(self.folder, ignore_errors=True)
        self._reaper.kill()
        self._reaper.communicate()

    def _log(self, program: str) -> Path:
        return self.folder / f"{program}.log"
