"""`make quick` starts no control plane, and one file starts no workers."""

from types import SimpleNamespace

import pytest

from eventrules.sandbox import ControlPlane, SandboxError
from tests.support.engine import Process
from tests.support.selection import TESTS, pytest_xdist_auto_num_workers

HINT = "only-a-test-marked-live"


def workers_for(*arguments, capture="fd"):
    config = SimpleNamespace(args=map(str, arguments), option=SimpleNamespace(capture=capture))
    return pytest_xdist_auto_num_workers(config)


def test_a_test_that_is_not_live_cannot_start_a_control_plane():
    with pytest.raises(SandboxError, match=HINT), ControlPlane():
        pass


def test_its_child_process_cannot_start_one_either():
    sandbox = Process("sandbox")
    try:
        sandbox.wait_for_log(HINT)
    finally:
        sandbox.kill()


def test_there_are_no_more_workers_than_named_files():
    assert workers_for(__file__) == 0
    assert workers_for(f"{__file__}::test_a", f"{__file__}::test_b") == 0
    assert workers_for(__file__, TESTS / "test_readme.py") == 2
    assert workers_for(TESTS) >= 2


def test_there_are_no_workers_to_hide_uncaptured_output():
    assert workers_for(TESTS, capture="no") == 0
