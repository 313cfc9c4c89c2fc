from types import SimpleNamespace

import pytest

from eventrules.service import loop_share


@pytest.mark.parametrize(
    ("cpu", "wall", "wait"),
    [(0.4, 0.4, 0), (1, 1, 5), (0.2, 1, 5), (0.001, 60, 0)],
    ids=["within the burst", "costly", "short of a core", "paused"],
)
def test_work_is_charged_for_as_long_as_it_held_the_loop(monkeypatch, cpu, wall, wait):
    clock = SimpleNamespace(
        monotonic=lambda: 0,
        monotonic_ns=iter([0, wall * 1e9]).__next__,
        thread_time_ns=iter([0, cpu * 1e9]).__next__,
    )
    monkeypatch.setattr(loop_share, "time", clock)
    share = loop_share.LoopShare(0.1)
    with share.charge():
        pass
    assert share.wait() == pytest.approx(wait)
