"""A script that leads a sandbox's process group, and cleans up when its owner is gone.

The owner holds the other end of standard input, which the kernel closes even after `kill -9`.
"""

import os
import shutil
import signal
import sys
import time


def reap(folder: str) -> None:
    # A signal to the owner's whole process tree must not end the one that cleans up.
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.SIG_IGN)
    sys.stdin.buffer.read()
    group = os.getpgrp()
    if os.fork():
        os.wait()
        return
    # A leader cannot leave its group, so its child does, and outlives the kill.
    os.setpgid(0, 0)
    os.killpg(group, signal.SIGKILL)
    for pause in (0.1, 1):  # A dying process may still create a file.
        time.sleep(pause)
        shutil.rmtree(folder, ignore_errors=True)
        if not os.access(folder, os.F_OK):
            break


if __name__ == "__main__":
    reap(sys.argv[1])
