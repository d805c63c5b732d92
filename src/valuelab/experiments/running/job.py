"""One run as a job: trained, graded and saved, whatever goes wrong on the way."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from valuelab.agents.base import Agent
from valuelab.envs.task import Halted, Task
from valuelab.errors import ValuelabError
from valuelab.experiments.running.progress import Progress
from valuelab.grading.grade import optimum_of
from valuelab.training.checkpoint import Checkpoints, discard
from valuelab.training.run import Run
from valuelab.training.saving import save_into
from valuelab.training.trainer import Diverged, Trainer


class Job(NamedTuple):
    task: Task
    agent: Agent
    seed: int
    folder: Path | None = None  # For its checkpoints, and then for the run. It is an absolute path.
    checkpoint_seconds: float | None = None

    def dry_run(self) -> None:
        """Solve and compile what this job needs, and meet any error in its settings, before fanning out."""
        self._is_model_refuted()
        with keeping_cwd(), self.task.hosting(should_stop=lambda: True):
            Trainer(self.task, self.agent, self.seed).finish("interrupted")

    def remarks(self) -> list[str]:
        """What the user should know of the environment before training."""
        findings = [] if self._is_model_refuted() else self.task.findings(self.agent.gamma, thorough=False)
        return [*(f"{finding.code}: {finding.message}" for finding in findings), *self.notes()]

    def notes(self) -> list[str]:
        """What was decided on the user's behalf. A guessed goal is told with the grades."""
        return list(self.task.notes)

    def _is_model_refuted(self) -> bool:
        """An inferred model is tested once, as its optimum is worked out, and workers get the result."""
        if not (truth := self.task.truth) or truth.model.exact:
            return False
        with self.task.hosting():
            return optimum_of(truth, self.agent.gamma) is None

    def save(self, run: Run) -> None:
        """Checkpoints are kept only for a run that may go on."""
        if self.folder:
            self.folder.mkdir(exist_ok=True)
            save_into(run, self.folder)
            if run.outcome.status in ("finished", "diverged"):
                discard(self.folder)


def keeping_cwd() -> contextlib.AbstractContextManager[None]:
    """Go back to this working directory afterwards. A user's agent may call `os.chdir`."""
    return contextlib.chdir(os.curdir)


def train_and_save(
    job: Job, row: int, progress: Progress, causes: list[BaseException | None] | None = None
) -> Run | None:
    if run := train_job(job, row, progress, causes):
        job.save(run)
    return run


def train_job(
    job: Job,
    row: int,
    progress: Progress,
    causes: list[BaseException | None] | None = None,
    new_trainer: Callable[[Task, Agent, int], Trainer] = Trainer,
) -> Run | None:
    """Train from any checkpoint, and grade; None if stopped first. A crash's cause joins `causes`."""
    progress.mark_begun(row)  # First, so that whoever stops the runs knows to wait for this one.
    if progress.stopped:
        return None
    with job.task.hosting(should_stop=lambda: progress.stopped):
        trainer = new_trainer(job.task, job.agent, job.seed)
        checkpoints = Checkpoints(trainer, job.folder, job.checkpoint_seconds) if job.folder else None
        try:
            if checkpoints:
                checkpoints.restore()
            for _ in trainer.chunks():
                progress.update(row, trainer.spent / trainer.budget, trainer.steps_per_second, trainer.gap)
                if progress.stopped:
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
    if not progress.stopped and run.outcome.status != "crashed":
        progress.update(row, 1, trainer.steps_per_second, trainer.gap)
    return run
