"""Noticing that the policy which did best in a run's evaluations is one that had learned nothing."""

from collections.abc import Sequence

import numpy as np

from valuelab import jit
from valuelab.training.run import Run

_UNTRAINED, _NO_BETTER = "dates from before the first update", "is no better than the first"


def learned_nothing(label: str, runs: Sequence[Run]) -> str | None:
    """A sentence on one agent's seeds, if it is true of any."""
    reasons = [reason for run in runs if run.agent.evaluation_episodes and (reason := _why(run))]
    if not reasons:
        return None
    why = " or ".join(sorted(set(reasons)))
    if len(runs) > 1:
        return f"{label} learned nothing on {len(reasons):,} of {len(runs):,} seeds: the policy kept {why}."
    return f"{label} learned nothing: the policy kept, from step {_kept_step(runs[0]):,}, {why}."


def _why(run: Run) -> str | None:
    curves, grade = run.curves, run.grade
    is_untrained = ~np.logical_or.accumulate(np.isfinite(curves.loss))  # A loss shows an update.
    may_hide_updates = is_untrained.all() and jit.is_users(type(run.agent))
    if grade.mean_return is None or grade.optimal or may_hide_updates:
        return None
    if (curves.steps[is_untrained] >= _kept_step(run)).any():
        return _UNTRAINED
    if grade.judged_on == "value" and grade.gap is not None and np.isfinite(curves.gap[:-1]).any():
        return _NO_BETTER if grade.gap >= curves.gap[0] else None
    first = curves.greedy_return[is_untrained & np.isfinite(curves.greedy_return)]
    least, _ = grade.intervals.get("mean_return", (grade.mean_return, grade.mean_return))
    return _NO_BETTER if len(first) and (least < first[0] or np.isclose(least, first[0], atol=0)) else None


def _kept_step(run: Run) -> int:
    return run.steps if run.outcome.kept_step is None else run.outcome.kept_step
