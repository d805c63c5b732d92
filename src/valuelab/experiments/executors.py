"""Training many runs side by side. Each depends on its seed alone, so the number of jobs changes nothing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from valuelab.envs.python.crash import EnvCrashed
from valuelab.experiments.board import Board
from valuelab.experiments.runner import Job, run_one
from valuelab.training.run import Run


def run_all(jobs: Sequence[Job], workers: int | None, board: Board) -> list[Run | None]:
    """Each job's run, or None if it was never begun. Raises EnvCrashed once all are done and saved."""
    workers = min(len(jobs), workers or _cores())
    runs: list[Run | None] = [None] * len(jobs)
    causes: list[BaseException | None] = []
    with board.stopping_on_ctrl_c():
        if workers > 1 and not any(job.task.spaces.in_python for job in jobs):
            return _in_threads(jobs, workers, board)
        # Python environments hold the GIL and share global generators, so threads will not do.
        if workers > 1 and all(type(job.agent).__module__.startswith("valuelab.") for job in jobs):
            from valuelab.experiments.processes import in_processes

            runs = in_processes(run_one, jobs, workers, board)
        runs = [run or run_one(jobs[number], number, board, causes) for number, run in enumerate(runs)]
    kept = [run for run in runs if run]
    if not board.stopped and any(run.outcome.status == "crashed" for run in kept):
        raise _crash_among(kept) from next(iter(causes), None)
    return runs


def _in_threads(jobs: Sequence[Job], workers: int, board: Board) -> list[Run | None]:
    """Compiled loops release the GIL."""
    with ThreadPoolExecutor(workers) as threads:
        try:
            return list(threads.map(run_one, jobs, range(len(jobs)), [board] * len(jobs)))
        except BaseException:
            board.stop()
            raise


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
