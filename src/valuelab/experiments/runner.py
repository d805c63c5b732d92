"""Training many runs side by side. Each depends on its seed alone, so the number of jobs changes nothing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from valuelab.agents.base import Agent
from valuelab.envs.task import Task
from valuelab.experiments.board import Board
from valuelab.training.folder import save_into
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged, Trainer


class Job(NamedTuple):
    task: Task
    agent: Agent
    seed: int
    folder: Path | None = None


def prepare(job: Job) -> None:
    """Solve and compile what this job needs, and meet any error in its settings, before fanning out."""
    Trainer(job.task, job.agent, job.seed).finish("interrupted")


def run_all(jobs: Sequence[Job], workers: int | None, board: Board) -> list[Run | None]:
    """Each job's run, or None if it was never begun. Compiled loops release the GIL, so threads will do."""
    workers = min(len(jobs), workers or _cores())
    arguments = jobs, range(len(jobs)), [board] * len(jobs)
    with board.stopping_on_ctrl_c():
        if workers == 1:
            runs = list(map(run_one, *arguments))
        else:
            with ThreadPoolExecutor(workers) as threads:
                try:
                    runs = list(threads.map(run_one, *arguments))
                except BaseException:
                    board.stop()
                    raise
    return runs


def run_one(job: Job, number: int, board: Board) -> Run | None:
    if board.stopped:
        return None
    trainer = Trainer(job.task, job.agent, job.seed)
    try:
        for _ in trainer.chunks():
            board.post(number, trainer.spent / trainer.budget, trainer.steps_per_second, trainer.gap)
            if board.stopped:
                run = trainer.finish("interrupted")
                break
        else:
            run = trainer.finish()
    except Diverged as error:
        run = trainer.finish("diverged", str(error))
    if not board.stopped:
        board.post(number, 1, trainer.steps_per_second, trainer.gap)
    if job.folder:
        job.folder.mkdir(exist_ok=True)
        run.path = save_into(run, job.folder)
    return run


def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())
