"""A grade in words."""

import math

from valuelab.mdp.grade import Grade


def figure(number: float | None, digits: int = 4) -> str:
    """A number to a few significant digits, or a dash where it is unknown."""
    if number is None:
        return "–"
    return f"{number:,.0f}" if 10**digits <= abs(number) < 1e12 else f"{number:.{digits}g}"


def percent(share: float | None) -> str:
    """Only a certainty is 100%."""
    if share is None:
        return "–"
    return "99.9%" if 0.999 < share < 1 - 1e-9 else f"{100 * share:.3g}%"


def estimate(grade: Grade, name: str, digits: int = 4) -> str:
    """One of a grade's figures, with no more digits than its interval leaves sure."""
    return _to_precision(getattr(grade, name), grade.intervals.get(name), digits)


def interval(grade: Grade, name: str) -> str:
    """Such as "2.6 to 3.4"."""
    ends = grade.intervals[name]
    return " to ".join(_to_precision(end, ends, 6) for end in ends)


def verdict(grade: Grade) -> str:
    """One line, such as: gap 0.7984 (value 46.9 of 47.7), return 55.1 of 58.2, success 100%."""
    if grade.mean_return is None:
        return "not graded"
    parts = [_judgement(grade)] if grade.optimal_return is not None else []
    parts.append(f"return {estimate(grade, 'mean_return')}")
    if _is_uncertain(grade, "mean_return"):
        parts[-1] += f" (95% interval {interval(grade, 'mean_return')})"
    if grade.optimal_return is not None:
        parts[-1] += (
            f" of {'about ' * _is_uncertain(grade, 'optimal_return')}{estimate(grade, 'optimal_return')}"
        )
    if grade.success_rate is not None:
        parts.append(f"success {percent(grade.success_rate)}")
    if not grade.exact:
        parts.append("sampled" if grade.optimal_return is None or grade.intervals else "on an inferred model")
    return ", ".join(parts)


def _judgement(grade: Grade) -> str:
    if grade.optimal is None:
        has_gap = grade.judged_on == "value" and "gap" in grade.intervals
        return f"may be optimal (gap {interval(grade, 'gap')})" if has_gap else "no verdict"
    if grade.judged_on == "return":
        return f"{'' if grade.optimal else 'not '}optimal within the step limit"
    if grade.optimal:
        return f"optimal (value {estimate(grade, 'value')})"
    if grade.gap is None:
        return "not optimal"
    values = f"value {estimate(grade, 'value')} of {estimate(grade, 'optimal_value')}"
    return f"gap {estimate(grade, 'gap')} ({values})"


def _is_uncertain(grade: Grade, name: str) -> bool:
    figure = grade.estimate(name)
    return figure is not None and not figure.is_certain


def _to_precision(number: float | None, ends: tuple[float, float] | None, digits: int) -> str:
    """Rounded to at most a tenth of the interval's width."""
    if number is not None and ends and ends[0] < ends[1]:
        number = round(number, 1 - math.floor(math.log10(ends[1] - ends[0]))) + 0.0  # No −0.
    return figure(number, digits)
