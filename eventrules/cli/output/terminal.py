"""Colour, and a status line that other output pushes aside."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
DIFF_STYLES = {"+": "green", "-": "red", " ": "dim"}
_ERASE_LINE = "\r\x1b[K"


def write_any_text() -> None:
    """Whatever the locale: UTF-8 to files and pipes, and escapes for what a terminal lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text


class Console:
    """Writes whole lines at once, so that they appear in order even through a pipe."""

    def __init__(self, *, has_json_logs: bool = False) -> None:
        self.has_json_logs = has_json_logs  # Then nothing but log lines may go to standard error.
        self.is_broken = False  # Some output could not be written.
        self._has_status = False

    def out(self, text: str) -> None:
        self._write(sys.stdout, text)

    def err(self, text: str) -> None:
        self._write(sys.stderr, text)

    @contextmanager
    def failing_if_broken(self) -> Iterator[None]:
        """A command that stopped for want of a reader exits with 1, however cleanly it stopped."""
        try:
            yield
        finally:
            if self.is_broken:
                sys.exit(1)

    def show_status(self, text: str) -> None:
        if is_terminal(sys.stderr) and not self.has_json_logs:
            print(_ERASE_LINE + text, end="", file=sys.stderr, flush=True)
            self._has_status = True

    def clear_status(self) -> None:
        if self._has_status:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            self._has_status = False

    def _write(self, stream: TextIO, text: str) -> None:
        self.clear_status()
        try:
            stream.write(text + "\n")
            stream.flush()
        except OSError as error:
            # The reader has left, as `head` does, or the disk is full. We never act unseen.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            if not isinstance(error, BrokenPipeError):
                self.err(f"error: cannot write the output: {error.strerror}")
            self._end_command()

    def _end_command(self) -> None:
        """As on SIGTERM, where that is handled. Only once, since a second one drops firings."""
        if self.is_broken:
            return
        self.is_broken = True
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            sys.exit(1)
        signal.raise_signal(signal.SIGTERM)
