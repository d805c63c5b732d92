"""A grade in words."""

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


def verdict(grade: Grade) -> str:
    """One line, such as: gap 0.7984 (value 46.9 of 47.7), return 55.1 of 58.2, success 100%."""
    if grade.mean_return is None:
        return "not graded"
    parts = []
    if grade.optimal:
        parts.append(f"optimal (value {figure(grade.value)})")
    elif grade.gap is not None:
        parts.append(
            f"gap {figure(grade.gap)} (value {figure(grade.value)} of {figure(grade.optimal_value)})"
        )
    parts.append(f"return {figure(grade.mean_return)}")
    if grade.optimal_return is not None:
        parts[-1] += f" of {figure(grade.optimal_return)}"
    if "mean_return" in grade.intervals:
        parts[-1] += " (95% interval {} to {})".format(*map(figure, grade.intervals["mean_return"]))
    if grade.success_rate is not None:
        parts.append(f"success {percent(grade.success_rate)}")
    if not grade.exact:
        parts.append("sampled" if grade.optimal_return is None else "on an inferred model")
    return ", ".join(parts)
