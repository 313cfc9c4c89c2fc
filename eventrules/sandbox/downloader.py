"""A script that solves and installs packages: PREFIX DOWNLOADS CHANNEL SPEC...

It is a process of its own because py-rattler's threads cannot be stopped, and panic when the
interpreter shuts down under them. Progress goes to standard error, and the cause of a failure to
standard output. It ends as soon as its parent closes standard input, or dies.
"""

import asyncio
import os
import sys
import threading
from pathlib import Path

import rattler


async def download(prefix: str, downloads: str, channel: str, *specs: str) -> None:
    records = await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {megabytes:.0f} MB into {prefix}", file=sys.stderr, flush=True)
    await rattler.install(
        records,
        Path(prefix),
        cache_dir=Path(downloads, "packages"),
        show_progress=sys.stderr.isatty(),
    )


def end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        asyncio.run(download(*sys.argv[1:]))
    except Exception as error:  # py-rattler's exceptions share no base class.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
