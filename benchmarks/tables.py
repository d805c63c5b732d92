"""Results as Markdown tables, with each miss marked."""

import os
import platform


def machine():
    print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores")


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(target, is_met):
    return target if is_met else f"{target}, missed"


def short(number):
    """Three significant digits, with k or M."""
    size, unit = next(
        ((size, unit) for size, unit in [(1e6, "M"), (1e3, "k")] if number >= 0.9995 * size), (1, "")
    )
    return f"{number / size:.3g}{unit}"


def amount(number, unit):
    return f"{number:,.0f} {unit}" if number >= 100 else f"{number:.3g} {unit}"


def cost(usage):
    return f"{amount(usage.seconds, 's')}, {usage.megabytes:,.0f} MB"


RATIO_COLUMNS = "Work", "valuelab", "Peer", "Ratio", "Target"


def ratio(work, ours, peer, theirs, target=None, unit="steps/s"):
    outcome = "" if target is None else verdict(f"{target}×", ours / theirs >= target)
    times = amount(ours / theirs, "×").replace(" ", "")
    row(work, f"{short(ours)} {unit}", f"{peer}: {short(theirs)}", times, outcome)


def bound(work, ours, most, unit):
    row(work, amount(ours, unit), "", "", verdict(f"under {most:,} {unit}", ours < most))
