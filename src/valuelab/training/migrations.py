"""Bringing what earlier releases saved up to today's format."""

from collections.abc import Mapping
from typing import Any

from valuelab.envs.names import INFO_MASKS

FORMAT = 2

# A format-1 checkpoint's arrays and generators, or whole parts, that have other names today.
RENAMED_ARRAYS: dict[str, str] = {"learner.visits": "learner.visits.counts"}
NEW_SETTINGS: dict[str, tuple[str, ...]] = {}  # By agent: those that format 1 did not have.
DROPPED_SETTINGS: dict[str, tuple[str, ...]] = {}  # By agent: those that only format 1 had.


def upgraded_run(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The contents of run.json."""
    if saved["format"] == FORMAT:
        return dict(saved)
    return {
        **saved,
        "environment": upgraded_environment(saved["environment"], saved["format"]),
        "outcome": {"kept_step": None, **saved["outcome"]},
        "grade": upgraded_grade(saved["grade"]),
    }


def upgraded_environment(record: Mapping[str, Any], format: int) -> dict[str, Any]:
    """Format 1 obeyed Taxi's hints and knew no action_masks(). Its runs act, and carry on, as they began."""
    is_old = format == 1 and record["kind"] in ("gymnasium", "python")
    return {**record, INFO_MASKS: True} if is_old else dict(record)


def upgraded_grade(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has no verdict. Its figures give one only where they are exact, and the gap is not blind."""
    gap, mean_return, best = saved.get("gap"), saved.get("mean_return"), saved.get("optimal_return")
    is_short = mean_return is not None and best is not None and mean_return < best
    may_be_blind = gap == 0 and saved.get("success_rate") == 0 and is_short
    optimal = gap == 0 if saved.get("exact") and gap is not None and not may_be_blind else None
    return {"optimal": optimal, "judged_on": "return" if gap is None or may_be_blind else "value", **saved}


def upgraded_sweep(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The contents of sweep.json. A sweep that was begun by return goes on by return."""
    if saved["format"] == FORMAT:
        return dict(saved)
    shape = dict(saved["shape"])
    shape["has_one_gamma"] = shape.pop("measure") in ("gap", "value shortfall")
    return {**saved, "shape": shape, "plots": True}
