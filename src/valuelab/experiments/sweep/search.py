"""Optuna's suggestions. Nothing of Optuna's is stored: a resumed search is told the saved scores again."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from valuelab.experiments.sweep.axes import Axis, shortened
from valuelab.experiments.sweep.file import MAX_TRIALS, Counts
from valuelab.experiments.sweep.table import ResultsTable, Values


def rounds(axes: Sequence[Axis], counts: Counts, table: ResultsTable) -> Iterator[dict[int, Values]]:
    """Each round is scored before the next is drawn. Its size is the file's, so --jobs changes nothing.

    A round depends only on the seed and on the table before it. What the table already holds stands.
    """
    space, measure = {axis.name: _distribution(axis) for axis in axes}, None
    with _quietly():
        for first in range(0, counts.trials, counts.trials_at_once):
            if measure != table.measure:  # Scores by another measure are of no use.
                study, measure, told = optuna.create_study(), table.measure, 0
            study.add_trials(_scored(axes, space, table, number) for number in range(told, first))
            numbers, told = range(first, min(first + counts.trials_at_once, counts.trials)), first
            study.sampler = optuna.samplers.TPESampler(seed=(counts.seed * MAX_TRIALS + first) % 2**32)
            trials = [study.ask(space) for _ in numbers]
            yield {
                number: table.settings.get(number)
                or table.shape.combination(
                    {axis.name: _level(axis, trial.params[axis.name]) for axis in axes}
                )
                for number, trial in zip(numbers, trials, strict=True)
            }
            for trial in trials:  # It learns from the table instead, which has the settings as they were run.
                study.tell(trial, state=optuna.trial.TrialState.FAIL)


def _distribution(axis: Axis) -> BaseDistribution:
    if axis.span is None:  # By place, since Optuna takes no tuples.
        return CategoricalDistribution(range(len(axis.levels)))
    low, high = axis.levels
    return (IntDistribution if isinstance(low, int) else FloatDistribution)(low, high, log=axis.span.log)


def _level(axis: Axis, drawn: Any) -> Any:
    if axis.span is None:
        return axis.levels[drawn]
    return drawn if isinstance(drawn, int) else shortened(drawn, *axis.levels)


def _scored(
    axes: Sequence[Axis], space: dict[str, BaseDistribution], table: ResultsTable, number: int
) -> optuna.trial.FrozenTrial:
    settings = table.settings[number]
    try:
        drawn = {
            axis.name: settings[axis.name] if axis.span else axis.levels.index(settings[axis.name])
            for axis in axes
            if axis.name in settings
        }
        return optuna.trial.create_trial(
            params=drawn, distributions={name: space[name] for name in drawn}, value=table.loss_of(number)
        )
    except ValueError:
        raise table.edited() from None


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    usual = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(usual)
