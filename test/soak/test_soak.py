"""A short soak passes, and a difference would fail it."""

import pytest

from test.soak import sessions
from test.soak.__main__ import soak


def test_short_run():
    assert soak(seconds=5, seed=1)["compared reports"] > 0


def test_difference_is_seen(monkeypatch):
    monkeypatch.setattr(sessions, "REPORTS", ["show join_accel.enabled"])
    with pytest.raises(sessions.Fault, match="missing 1"):
        soak(seconds=60, seed=1)
