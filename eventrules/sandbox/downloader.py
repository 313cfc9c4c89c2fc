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
from rattler.exceptions import SolverError

NO_SUCH_VERSION = 3  # The exit status, which packages.py knows too.


class NoSuchVersionError(Exception):
    pass


async def download(prefix: str, downloads: str, channel: str, *specs: str) -> None:
    gateway = rattler.Gateway(cache_dir=Path(downloads, "index"))
    try:
        records = await rattler.solve(
            [channel], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
    except SolverError:
        for spec in specs:
            await require_version(gateway, channel, spec)
        raise
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {megabytes:.0f} MB into {prefix}", file=sys.stderr, flush=True)
    await rattler.install(
        records,
        Path(prefix),
        cache_dir=Path(downloads, "packages"),
        show_progress=sys.stderr.isatty(),
    )


async def require_version(gateway: rattler.Gateway, channel: str, spec: str) -> None:
    """Raise if the channel has the package only in other versions."""
    name = spec.partition("=")[0]
    found = await gateway.query([channel], ["linux-64", "noarch"], [name], recursive=False)
    records = [record for subdir in found for record in subdir]
    if records and not any(map(rattler.MatchSpec(spec).matches, records)):
        versions = dict.fromkeys(map(str, sorted(record.version for record in records)))
        raise NoSuchVersionError(
            f"the channel has no {spec}.\nChoose one of its versions: {', '.join(versions)}."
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
        os._exit(NO_SUCH_VERSION if isinstance(error, NoSuchVersionError) else 1)
    os._exit(0)
