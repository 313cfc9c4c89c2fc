"""A pytest plugin that decides which tests are live, in what order they run, and on which worker.

A live test may start a control plane. `make quick` leaves those out, and any other test that tries
to start one fails, whether in its own process or in a child.
"""

import os
from pathlib import Path

import pytest

from eventrules.sandbox.packages import cache_folder

TESTS = Path(__file__).parents[1]
REAL_CACHE = str(cache_folder().parent)
# No folder can be made here, so the sandbox finds no programs, and its error shows this path.
NO_CACHE = f"{os.devnull}/only-a-test-marked-live-may-start-a-control-plane"
# Each of these folders starts a control plane of its own, which one worker does only once.
ONE_WORKER_FOLDERS = ("live/controllers", "soak")
# Tests often wait, so a worker does not fill a core. Each costs a control plane, hence the limit.
WORKERS_PER_CORE = 2
MAX_WORKERS = 8


@pytest.hookimpl(tryfirst=True)  # `-m` and xdist must see the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(TESTS / "live") or "control_plane" in item.fixturenames:
            item.add_marker("live")
        for folder in ONE_WORKER_FOLDERS:
            if item.path.is_relative_to(TESTS / folder):
                item.add_marker(pytest.mark.xdist_group(folder))
    # With the short tests last, the workers finish together. xdist moves the groups to the front.
    items.sort(key=lambda item: not item.get_closest_marker("live"))


@pytest.hookimpl(wrapper=True)  # Not a fixture, because those of wider scope would run before it.
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", REAL_CACHE if item.get_closest_marker("live") else NO_CACHE)
        return (yield)


def pytest_xdist_auto_num_workers(config):
    """What `--numprocesses auto` means. With 0, the tests run in pytest's own process."""
    if config.option.capture == "no":  # Workers would hide the output that `-s` asks for.
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores * WORKERS_PER_CORE, MAX_WORKERS)
    paths = {Path(argument.partition("::")[0]) for argument in config.args}
    if all(path.is_file() for path in paths):
        workers = min(workers, len(paths))
    return workers if workers > 1 else 0
