"""Optuna's suggestions. Nothing of Optuna's is stored: a resumed search is told the saved scores again."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import optuna

from valuelab.experiments.sweep.axes import Axis, shortened
from valuelab.experiments.sweep.file import Counts
from valuelab.experiments.sweep.table import ResultsTable, Values


def rounds(axes: Sequence[Axis], counts: Counts, table: ResultsTable) -> Iterator[dict[int, Values]]:
    """Each round is scored before the next is drawn. Its size is the file's, so --jobs changes nothing."""
    sampler = optuna.samplers.TPESampler(seed=counts.seed % 2**32)
    with _quietly():
        study = optuna.create_study(sampler=sampler)
        for first in range(0, counts.trials, counts.trials_at_once):
            trials = [study.ask() for _ in range(min(counts.trials_at_once, counts.trials - first))]
            yield {
                trial.number: table.shape.combination({axis.name: _suggest(trial, axis) for axis in axes})
                for trial in trials
            }
            for trial in trials:
                study.tell(trial, table.loss_of(trial.number))


def _suggest(trial: optuna.Trial, axis: Axis) -> Any:
    if axis.span is None:  # By place, since Optuna takes no tuples.
        return axis.levels[trial.suggest_categorical(axis.name, range(len(axis.levels)))]
    low, high = axis.levels
    if isinstance(low, int):
        return trial.suggest_int(axis.name, low, high, log=axis.span.log)
    return shortened(trial.suggest_float(axis.name, low, high, log=axis.span.log), low, high)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    usual = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(usual)
