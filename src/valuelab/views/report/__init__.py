"""The pictures of a comparison."""

from collections.abc import Mapping
from pathlib import Path

from valuelab.experiments.comparison import Comparison
from valuelab.views.runs import save_curves, save_maps


def illustrate(comparison: Comparison, homes: Mapping[str, Path], folder: Path | None) -> None:
    for contest in comparison.contests:
        save_curves(contest.groups, homes[contest.name])
        for run in contest.typical().values():
            save_maps(run, run.path or homes[contest.name])
