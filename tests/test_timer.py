import types

from numba.core import event

from valuelab import timer


def test_compiling_does_not_use_up_a_time_limit(monkeypatch):
    now = [0.0]
    clock = lambda: now[0]  # noqa: E731
    monkeypatch.setattr(timer, "time", types.SimpleNamespace(thread_time=clock, perf_counter=clock))
    monkeypatch.setattr(event, "timer", clock)
    limit = timer.Timer(10)
    with event.trigger_event("numba:compile"):
        now[0] += 60
    now[0] += 4
    assert round(limit.spent, 6) == 4
    assert not limit.is_up
    now[0] += 7
    assert limit.is_up
