"""Carrying out an experiment, new or resumed: its pool, its folder, its progress bars and its pictures."""

import abc
import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Generic, Self, TypeVar

from valuelab.atomic import new_folder
from valuelab.envs.task import Task
from valuelab.errors import say
from valuelab.experiments.folder import mark_finished, working_in
from valuelab.experiments.plan import Options
from valuelab.experiments.reopening import Reopening
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.pool import Pool
from valuelab.experiments.running.progress import Progress

Folder = str | os.PathLike[str]
R = TypeVar("R")


class Experiment(abc.ABC, Generic[R]):
    """A comparison or a sweep, which gives the user an R.

    Making one is a dry run: it compiles, and meets any error, before anything is written.
    """

    name: str  # For its folder.
    tasks: Mapping[str, Task]
    options: Options
    remarks: Sequence[str]  # From the dry run, for the user.
    bars: Mapping[str, range]  # Each progress bar's runs. Together they number them all.
    done: Sequence[int] = ()  # The runs that had ended when it was reopened.

    @classmethod
    @abc.abstractmethod
    def if_finished(cls, saved: Reopening) -> R | None:
        """The result in a folder that needs no more training."""

    @classmethod
    @abc.abstractmethod
    def reopened(cls, saved: Reopening) -> tuple[Self, str, Mapping[str, Task]]:
        """With how far it has come, in words, and the environments that it has yet to train on."""

    @abc.abstractmethod
    def save(self, folder: Path) -> None:
        """Write the manifest, and whatever else it takes to reopen it."""

    @abc.abstractmethod
    def train(self, folder: Path | None, pool: Pool) -> R: ...

    @abc.abstractmethod
    def interruption(self, result: R) -> KeyboardInterrupt:
        """What to raise if Ctrl-C cut `train` short."""

    @abc.abstractmethod
    def illustrate(self, result: R, folder: Path) -> None: ...


def start(experiment: Experiment[R], out: Folder | None, scheduler: str | None, show_progress: bool) -> R:
    if show_progress:
        say(*experiment.remarks)
    place = contextlib.nullcontext() if out is None else _new_folder(experiment, Path(out))
    return carry_out(experiment, place, scheduler, show_progress)


def carry_out(
    experiment: Experiment[R],
    place: contextlib.AbstractContextManager[Path | None],
    scheduler: str | None,
    show_progress: bool,
    may_draw: bool = True,
) -> R:
    """`place` gives the folder, if any. It waits for the pool, so that a wrong address leaves none."""
    options, progress = experiment.options, Progress(sum(map(len, experiment.bars.values())))
    progress.mark_done(list(experiment.done))
    with contextlib.ExitStack() as until_finished:
        with open_pool(progress, experiment.tasks.values(), options.jobs, scheduler) as pool:
            folder = until_finished.enter_context(place)
            with progress.bars(experiment.bars, show_progress):
                result = experiment.train(folder, pool)
        if progress.stopped:
            raise experiment.interruption(result)
        if folder and (may_draw or not options.plots):  # One that still owes its pictures is not finished.
            if options.plots:
                experiment.illustrate(result, folder)
            mark_finished(folder)
    return result


@contextlib.contextmanager
def _new_folder(experiment: Experiment[R], out: Path) -> Iterator[Path]:
    folder = new_folder(out, experiment.name)
    with working_in(folder):
        experiment.save(folder)
        yield folder
