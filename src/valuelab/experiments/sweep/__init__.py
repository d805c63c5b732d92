"""Sweeps: a grid or a search over agent settings and maze rules, described in docs/sweeps.md.

The `file` becomes a `plan`. The `runner` fills the `table` of results, from which the `outcome` is read.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class, named_by_user
from valuelab.atomic import RUNS_FOLDER, exclusive, new_folder, remove_drafts
from valuelab.envs.resolve import EnvLike, open_task, reopen_task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.folder import REPORT_FILE, explaining_full_disk, name_again
from valuelab.experiments.plan import Options
from valuelab.experiments.sweep.file import SweepFile
from valuelab.experiments.sweep.folder import SavedPlan, read_plan, save_plan, saved_winner
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.plan import Plan
from valuelab.experiments.sweep.runner import Runner, pool_for
from valuelab.experiments.sweep.table import ResultsTable
from valuelab.text_files import read_text
from valuelab.training.loading import reading


def sweep(
    file: str | os.PathLike[str],
    *,
    env: EnvLike | None = None,
    out: str | os.PathLike[str] = RUNS_FOLDER,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    progress: bool = False,
) -> Sweep:
    """Run the sweep in a TOML file, or in the text of one. `env` takes the place of the file's.

    If `out` is in use, the sweep gets a new folder within it.
    """
    options = Options(jobs=jobs, checkpoint_seconds=checkpoint_seconds, plots=bool(plots))
    if isinstance(file, str) and "\n" in file:
        given, path = SweepFile(file, "The sweep's text"), Path("sweep")
    else:
        given, path = SweepFile(read_text(file), str(file)), Path(file)
    classes = _classes(given, lambda name: named_by_user(_beside(path, name)))
    with given.at(None, "env"):
        task = open_task(_beside(path, given.env) if env is None else env, given.sections["env_args"])
    plan = Plan(given, task, classes)
    shape, remarks = plan.rehearse()
    if progress:
        say(*remarks)
    with pool_for(plan, options.jobs, scheduler) as pool:  # First, so that a wrong address leaves no folder.
        folder = new_folder(Path(out), path.stem)
        with exclusive(folder), explaining_full_disk(folder):
            save_plan(plan, shape, folder, options.plots)
            finished = Runner(plan, ResultsTable(folder, shape), pool, options).complete(progress)
    return _illustrated(finished, options.plots)


def resume_sweep(
    folder: Path,
    env: EnvLike | None,
    env_args: Mapping[str, Any],
    own_classes: Sequence[type[Agent]],
    options: Options,
    scheduler: str | None,
    show_progress: bool,
) -> Sweep:
    """A folder cannot choose code to import, so the user names their own `env` and agents again."""
    saved, tell = read_plan(folder), say if show_progress else lambda *_: None
    plots = options.plots and saved.plots
    with exclusive(folder), explaining_full_disk(folder):
        table = ResultsTable(folder, saved.shape)
        if env is None and not own_classes and (finished := _if_finished(folder, saved, table)):
            tell(f"{folder} is finished already.")
            return _illustrated(finished, plots and not (folder / REPORT_FILE).exists())
        classes = _classes(saved.file, functools.partial(_named_again, own_classes=list(own_classes)))
        with reading(folder) if env is None else contextlib.nullcontext():
            arguments = {**saved.file.sections["env_args"], **env_args}
            task = reopen_task(saved.environment, folder, env, arguments, is_mended=table.failed > 0)
        plan = Plan(saved.file, task, classes, keeps_repeats=not saved.shape.lacking)
        shape = plan.rehearse()[0]._replace(title=saved.shape.title, has_one_gamma=saved.shape.has_one_gamma)
        if shape != saved.shape or not task.spaces.matches(saved.spaces):
            raise ValuelabError(f"The sweep in {folder} was begun on another environment or agent. Use that.")
        remove_drafts(folder)
        tell(f"Resuming {folder}: {table.status()}.")
        if task.spaces.in_python:
            tell(f"{task.name} is in Python, so a run that was cut off goes on from an episode's start.")
        with pool_for(plan, options.jobs, scheduler) as pool:
            finished = Runner(plan, table, pool, options).complete(show_progress)
    return _illustrated(finished, plots)


def _if_finished(folder: Path, saved: SavedPlan, table: ResultsTable) -> Sweep | None:
    try:
        return Sweep(folder, table, saved_winner(folder, saved, table))
    except ValuelabError:
        return None


def _classes(file: SweepFile, class_of: Callable[[str], type[Agent]]) -> dict[str, type[Agent]]:
    with file.at(file.agent_section, "agent"):
        return {name: class_of(name) for name in file.agents}


def _named_again(name: str, own_classes: list[type[Agent]]) -> type[Agent]:
    """One of ours by its name, or else the next of the user's own."""
    if ".py" not in name:
        return agent_class(name)
    if not own_classes:
        raise name_again(f"the agent {name}", "agent")
    return own_classes.pop(0)


def _beside(file: Path, name: str) -> str:
    """A file that a sweep names is looked for beside it, and then where the user stands."""
    named = name.rpartition(":")[0] if ".py:" in name else name
    is_beside = os.path.isfile(file.parent / named)  # noqa: PTH113 (Path raises on a long name)
    return str(file.parent / name) if is_beside else name


def _illustrated(finished: Sweep, plots: bool) -> Sweep:
    if plots:
        from valuelab.views.report.sweep import illustrate

        with explaining_full_disk(finished.path):
            illustrate(finished)
    return finished
