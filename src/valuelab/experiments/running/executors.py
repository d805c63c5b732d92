"""Training many runs side by side. Each depends on its seed alone, so where it runs changes nothing."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from valuelab.envs.crash import EnvCrashed
from valuelab.experiments.running.board import Board
from valuelab.experiments.running.job import Job, run_one
from valuelab.experiments.running.pool import Died, Pool, T, Threads, Work
from valuelab.extras import require
from valuelab.training.run import Run

_POLL_SECONDS = 0.05

Numbered = tuple[int, Job]  # With its row on the board.
Deaths = list[tuple[Numbered, Died]]


def run_all(
    jobs: Sequence[Job], workers: int | None, board: Board, scheduler: str | None = None
) -> list[Run | None]:
    """Each job's run, or None if it was never begun. Raises EnvCrashed once all are done and saved."""
    runs: list[Run | None] = [None] * len(jobs)
    causes: list[BaseException | None] = []
    in_python = any(job.task.spaces.in_python for job in jobs)
    with open_pool(board, len(jobs), in_python, workers, scheduler) as pool:
        for number, run in stream(pool, functools.partial(run_one, causes=causes), enumerate(jobs)):
            runs[number] = run
    kept = [run for run in runs if run]
    if not board.stopped and any(run.outcome.status == "crashed" for run in kept):
        raise _crash_among(kept) from next(iter(causes), None)
    return runs


@contextlib.contextmanager
def open_pool(
    board: Board, runs: int, in_python: bool, workers: int | None, scheduler: str | None
) -> Iterator[Pool]:
    """The place that suits so many runs. Meanwhile, Ctrl-C is the board's sign to stop."""
    pool: Pool
    if scheduler is not None:
        require("distributed", "A scheduler")
        from valuelab.experiments.running.cluster import Cluster

        pool = Cluster(board, scheduler, workers)
    elif runs <= 1 or (count := min(runs, workers or _cores())) <= 1:
        pool = Pool(board)
    elif in_python:
        from valuelab.experiments.running.processes import Processes

        pool = Processes(board, count)
    else:
        pool = Threads(board, count)
    with board.stopping_on_ctrl_c(), pool:
        try:
            yield pool
        except BaseException:
            board.stop()
            raise


def stream(
    pool: Pool, work: Work[T], jobs: Iterable[Numbered], if_died: Callable[[Job], T] | None = None
) -> Iterator[tuple[int, T]]:
    """Each job's number and result, as it finishes. Jobs are drawn only as there is room for them.

    A process that dies takes innocent jobs with it, so each is tried again alone. If it dies then too,
    `if_died` gives its result.
    """
    suspects: Deaths = []
    yield from _attempt(pool, work, iter(jobs), suspects)
    for entry, _ in suspects:
        culprits: Deaths = []
        yield from _attempt(pool, work, iter([entry]), culprits)
        for (number, job), death in culprits:
            if if_died is None:
                raise death
            yield number, if_died(job)


def _attempt(pool: Pool, work: Work[T], jobs: Iterator[Numbered], deaths: Deaths) -> Iterator[tuple[int, T]]:
    flying: dict[Future[Any], Numbered] = {}
    while True:
        if is_stopped := pool.board.stopped:
            done = wait(flying, pool.grace).done
        else:
            for number, job in itertools.islice(jobs, max(0, pool.width - len(flying))):
                flying[pool.submit(work, job, number)] = number, job
            done = wait(flying, _POLL_SECONDS, FIRST_COMPLETED).done
        is_last = is_stopped or not flying
        for future in done:
            number, job = flying.pop(future)
            try:
                result = pool.collect(future, work, job, number)
            except Died as death:
                deaths.append(((number, job), death))
            else:
                if result is not None:
                    yield number, result
        if is_last:
            return


def _crash_among(runs: Sequence[Run]) -> EnvCrashed:
    crashed = [run for run in runs if run.outcome.status == "crashed"]
    first = crashed[0]
    count = f"{len(crashed)} of {len(runs)} runs crashed. Seed {first.seed}: " if len(runs) > 1 else ""
    place = f"is saved in {first.path}" if first.path else "is in this exception's `runs`"
    error = EnvCrashed(f"{count}{first.outcome.problem}\nThe run so far, {first.steps:,} steps, {place}.")
    error.runs = runs
    return error


def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())
