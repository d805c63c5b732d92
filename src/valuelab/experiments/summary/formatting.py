"""How scores, intervals, counts and lists are written, in tables and sentences alike."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

from valuelab.experiments.summary.statistics import Aggregate
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import estimate, figure

INTERVAL = "95% interval"
UNKNOWN = "–"


def score(number: float, digits: int = 4, unit: str = "") -> str:
    """NaN is unknown, and an infinite figure is that of failed runs."""
    if not math.isfinite(number):
        return UNKNOWN if math.isnan(number) else "failed"
    return figure(number + 0.0, digits - (abs(number) < 0.01)) + unit  # Zeros or an exponent take up room.


def interval(estimate: Aggregate, unit: str = "") -> str:
    """There is none with one seed, or where failed runs reach both of its ends."""
    _, low, high = estimate
    if not (math.isfinite(low) or math.isfinite(high)):
        return UNKNOWN
    digits = 4 if score(low, 3) == score(high, 3) and not unit else 3
    return f"{score(low, digits, '' if math.isfinite(high) else unit)} to {score(high, digits, unit)}"


def count(steps: float) -> str:
    """Such as 950, 42.5k or 3M."""
    rounded = float(f"{steps:.3g}")
    size, suffix = next(unit for unit in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if rounded >= unit[0])
    return f"{rounded / (size or 1):g}{suffix}"


def at_most(steps: float) -> str:
    return f"at most {count(steps)}" if steps else "0"


def optimal_of(optimal: int, undecided: int) -> str:
    return f"{optimal:,}–{optimal + undecided:,}" if undecided else f"{optimal:,}"


def listed(words: Iterable[str], joint: str = "and") -> str:
    *most, last = words
    return f"{', '.join(most)} {joint} {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def as_sure_as(grades: Sequence[Grade], field: str, number: float) -> str:
    """A figure over these grades, with no more digits than the least sure of them has."""
    grade = max(grades, key=lambda grade: _width(grade, field))
    if not (_width(grade, field) and math.isfinite(number)):
        return score(number)
    changes: dict[str, Any] = {field: number}
    return estimate(dataclasses.replace(grade, **changes), field)


def optimum(grades: Sequence[Grade], field: str) -> str:
    """Such as "47.6956", "about 3.1" or "2 to 7 by seed"."""
    known = [grade for grade in grades if getattr(grade, field) is not None]
    if not known:
        return UNKNOWN
    ordered = sorted(known, key=lambda grade: getattr(grade, field))
    noise = max(_width(grade, field) for grade in known)
    if getattr(ordered[-1], field) - getattr(ordered[0], field) <= 2 * noise:  # Estimates of one optimum.
        ordered = [ordered[len(ordered) // 2]]
    least, most = (estimate(ordered[end], field, 6) for end in (0, -1))
    span = least if least == most else f"{least} to {most} by seed"
    return "about " * (noise > 0) + span + " where known" * (len(known) < len(grades))


def optima(grades: Sequence[Grade]) -> str:
    """What these grades are measured against."""
    if all(grade.optimal_return is None for grade in grades):
        return "graded on sampled episodes, so the optimum is unknown"
    source = "" if all(grade.exact for grade in grades) else ", on an inferred model"
    value, plain = optimum(grades, "optimal_value"), optimum(grades, "optimal_return")
    return f"optimal value {value}, optimal return {plain}{source}"


def _width(grade: Grade, field: str) -> float:
    low, high = grade.intervals.get(field, (0, 0))
    return high - low
