"""One run as a job: trained, graded and saved, whatever goes wrong on the way."""

from pathlib import Path
from typing import NamedTuple

from valuelab.agents.base import Agent
from valuelab.envs.task import Halted, Task
from valuelab.errors import ValuelabError
from valuelab.experiments.running.board import Board
from valuelab.training.checkpoint import Checkpoints, discard
from valuelab.training.run import Run
from valuelab.training.saving import save_into
from valuelab.training.trainer import MOMENTS, Diverged, Trainer


class Job(NamedTuple):
    task: Task
    agent: Agent
    seed: int
    folder: Path | None = None
    checkpoint_seconds: float | None = None
    moments: int = MOMENTS  # Points on the curves. Fewer save a little time, and change nothing else.


def prepare(job: Job) -> None:
    """Solve and compile what this job needs, and meet any error in its settings, before fanning out."""
    with job.task.hosting(should_stop=lambda: True):
        Trainer(job.task, job.agent, job.seed).finish("interrupted")


def run_one(
    job: Job,
    number: int,
    board: Board,
    causes: list[BaseException | None] | None = None,
    is_kept: bool = True,
) -> Run | None:
    """Train, from any checkpoint in the folder, then grade and save. A crash's cause joins `causes`.

    A run that is not kept uses its folder only for checkpoints.
    """
    if board.stopped:
        return None
    with job.task.hosting(should_stop=lambda: board.stopped):
        trainer = Trainer(job.task, job.agent, job.seed, job.moments)
        checkpoints = Checkpoints(trainer, job.folder, job.checkpoint_seconds) if job.folder else None
        try:
            if checkpoints:
                checkpoints.restore()
            for _ in trainer.chunks():
                board.post(number, trainer.spent / trainer.budget, trainer.steps_per_second, trainer.gap)
                if board.stopped:
                    raise Halted
                if checkpoints:
                    checkpoints.save_if_due()
            run = trainer.finish()
        except Halted:
            if checkpoints:
                checkpoints.save()
            run = trainer.finish("interrupted")
        except Diverged as error:
            run = trainer.finish("diverged", str(error))
        except ValuelabError as error:  # The environment or a user's agent failed, or the table is full.
            run = trainer.finish("crashed", str(error))
            if causes is not None:
                causes.append(error.__cause__)
    if not board.stopped and run.outcome.status != "crashed":
        board.post(number, 1, trainer.steps_per_second, trainer.gap)
    if job.folder and is_kept:
        job.folder.mkdir(exist_ok=True)
        run.path = save_into(run, job.folder)
        if run.outcome.status in ("finished", "diverged"):
            discard(job.folder)
    return run
