"""Carrying on a run, a comparison or a sweep that was stopped."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.atomic import remove_drafts
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import MANIFEST_FILE, Manifest, manifest_file, working_in
from valuelab.experiments.gather import gather
from valuelab.experiments.plan import AgentLike, Envs, class_of
from valuelab.experiments.plan_experiment import PlanExperiment
from valuelab.experiments.reopening import Reopening, as_list
from valuelab.experiments.runner import Experiment, carry_out
from valuelab.experiments.sweep.experiment import SweepExperiment
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.training.loading import load, no_folder
from valuelab.training.saving import RUN_FILE


def resume(
    path: str | os.PathLike[str],
    env: Envs | None = None,
    agent: AgentLike | Sequence[AgentLike] | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    network: Any = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    progress: bool = False,
) -> Comparison | Sweep:
    """Finish what `train`, `compare` or `sweep` began in this folder, with the result that it would have had.

    A folder cannot choose code to import, so name your own `env`, `agent` or PyTorch `network` again. For
    several environments or networks give a list in their order, or a dictionary by their names in the table.
    """
    folder, classes = _whole_folder(Path(path)), list(map(class_of, as_list(agent)))
    if not manifest_file(folder):
        return _without_manifest(folder)
    manifest = Manifest(folder, classes)
    changes = {"jobs": jobs, "checkpoint_seconds": checkpoint_seconds}
    options = manifest.options.replace(**{name: new for name, new in changes.items() if new is not None})
    saved = Reopening(manifest, options, env, env_args or {}, classes, network, may_draw=bool(plots))
    kind: type[Experiment[Any]] = SweepExperiment if manifest.sweep else PlanExperiment
    return _finish(kind, saved, scheduler, progress)


def _finish(
    kind: type[Experiment[Comparison | Sweep]], saved: Reopening, scheduler: str | None, show_progress: bool
) -> Comparison | Sweep:
    folder = saved.folder
    if finished := kind.if_finished(saved):
        say(f"{folder} is finished already.")
        return finished
    with working_in(folder):
        experiment, status, unfinished = kind.reopened(saved)
        remove_drafts(folder)
        say(*experiment.remarks if show_progress else (), f"Resuming {folder}: {status}.")
        _warn_of_lost_state(unfinished)
        return carry_out(experiment, contextlib.nullcontext(folder), scheduler, show_progress, saved.may_draw)


def _warn_of_lost_state(unfinished: Mapping[str, Task]) -> None:
    for name, task in unfinished.items():
        if not task.can_checkpoint:
            say(
                f"{name} is a Python environment, whose state cannot be saved. Its runs continue from "
                "the start of an episode, so they may differ from runs that were never stopped."
            )


def _whole_folder(folder: Path) -> Path:
    """One run of a comparison or of a sweep's winner stands for the whole."""
    if not folder.is_dir():
        raise no_folder(folder)
    if manifest_file(folder) or "-seed" not in folder.name:
        return folder
    return next((above for above in folder.parents[:2] if manifest_file(above)), folder)


def _without_manifest(folder: Path) -> Comparison:
    """What `run.save` wrote has nothing to carry on from."""
    if within := max(folder.glob(f"*/{MANIFEST_FILE}"), key=lambda file: file.stat().st_mtime, default=None):
        raise ValuelabError(f"Name one of the folders in {folder}, such as the latest: {within.parent}.")
    if not (folder / RUN_FILE).is_file() or load(folder).outcome.status == "interrupted":
        raise ValuelabError(
            f"There is nothing to resume in {folder}: it has no {MANIFEST_FILE}, which train, compare and "
            "sweep write as they begin. Name a folder that they made, or train anew."
        )
    say(f"{folder} is finished already.")
    return gather(folder)
