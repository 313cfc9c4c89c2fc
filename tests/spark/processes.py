"""Processes and a temporary folder that never outlive this process, as the sandbox's never do."""

import subprocess
import sys
import tempfile
from pathlib import Path

from eventrules.sandbox import reaper


class Processes:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="eventrules-spark-"))
        self._started = []
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, self.folder],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        return self

    def __exit__(self, *exception):
        self._reaper.communicate()  # It kills the group, which includes Spark's own children.
        for process in self._started:
            process.wait()

    def start(self, command, **options):
        group = self._reaper.pid
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, process_group=group, **options
        )
        self._started.append(process)
        return process

    def start_logged(self, name, command, environment):
        with self._log_file(name).open("wb") as log:
            return self.start(command, env=environment, cwd=self.folder, stdout=log, stderr=log)

    def log(self, name):
        return self._log_file(name).read_text(errors="replace")

    def log_endings(self, lines=20):
        """The last lines of each log, less the frames of Java's stack traces."""
        shown = []
        for file in sorted(self.folder.glob("*.log")):
            kept = [each for each in self.log(file.stem).splitlines() if each[:1] != "\t"]
            shown += [f"The log of {file.stem} ends:", *(f"  {each}" for each in kept[-lines:])]
        return "\n".join(shown)

    def _log_file(self, name):
        return self.folder / f"{name}.log"
