"""Sweeps: a grid or a search over agent settings and maze rules, described in docs/sweeps.md."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class, named_by_user
from valuelab.atomic import claim, claim_within, exclusive, remove_drafts, slug
from valuelab.envs.resolve import EnvLike, open_task, reopen_task
from valuelab.errors import ValuelabError
from valuelab.experiments.compare import Terms, minding_space
from valuelab.experiments.folder import REPORT_FILE, RUNS_FOLDER
from valuelab.experiments.running.progress import stderr
from valuelab.experiments.sweep.file import Design
from valuelab.experiments.sweep.folder import read_plan, save_plan
from valuelab.experiments.sweep.outcome import Sweep, is_finished
from valuelab.experiments.sweep.plan import Plan
from valuelab.experiments.sweep.runner import Conductor
from valuelab.experiments.sweep.table import Ledger
from valuelab.text_files import read_text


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
    terms = Terms(jobs=jobs, checkpoint_seconds=checkpoint_seconds)
    if isinstance(file, str) and "\n" in file:
        design, path = Design(file, "The sweep's text"), Path("sweep")
    else:
        design, path = Design(read_text(file), str(file)), Path(file)
    classes = _classes(design, lambda name: named_by_user(_beside(path, name)))
    with design.at(None, "env"):
        task = open_task(_beside(path, design.env) if env is None else env, design.sections["env_args"])
    plan = Plan(design, task, classes)
    shape, remarks = plan.rehearse()
    _say(remarks, progress)
    conductor = Conductor(plan, terms, scheduler)
    with conductor.pool() as pool:  # First, so that a scheduler that is not there leaves no folder behind.
        is_free = Path(out) != RUNS_FOLDER and claim(Path(out))
        folder = Path(out) if is_free else claim_within(Path(out), slug(path.stem))
        with exclusive(folder), minding_space(folder):
            save_plan(plan, shape, folder)
            ledger = Ledger(folder, shape)
            finished = Sweep(folder, ledger, conductor.carry_out(pool, ledger, progress))
    return _reported(finished, plots)


def resume_sweep(
    path: str | os.PathLike[str],
    envs: Sequence[EnvLike] = (),
    agents: Sequence[type[Agent]] = (),
    *,
    env_args: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    progress: bool = False,
) -> Sweep:
    """Finish the sweep in this folder. A folder cannot choose code to import: name your own again."""
    folder, terms = Path(path), Terms(jobs=jobs, checkpoint_seconds=checkpoint_seconds)
    saved = read_plan(folder)
    with exclusive(folder), minding_space(folder):
        ledger = Ledger(folder, saved.shape)
        if is_finished(folder, ledger) and not (envs or agents):
            _say([f"{folder} is finished already."], progress)
            return _reported(Sweep.load(folder), plots and not (folder / REPORT_FILE).exists())
        design, own_agents = saved.design(folder), list(agents)
        classes = _classes(design, lambda name: _named_again(name, own_agents))
        arguments = {**design.sections["env_args"], **(env_args or {})}
        task = reopen_task(saved.environment, folder, next(iter(envs), None), arguments)
        plan = Plan(design, task, classes)
        if plan.rehearse()[0]._replace(title=saved.shape.title) != saved.shape or not saved.is_of(task):
            raise ValuelabError(f"The sweep in {folder} was begun on another environment or agent. Use that.")
        remove_drafts(folder)
        _say([f"Resuming {folder}: {ledger.done:,} of {saved.shape.runs:,} runs are done."], progress)
        if task.spaces.in_python:
            _say(
                [f"{task.name} is in Python, so a run that was cut off goes on from an episode's start."],
                progress,
            )
        conductor = Conductor(plan, terms, scheduler)
        with conductor.pool() as pool:
            finished = Sweep(folder, ledger, conductor.carry_out(pool, ledger, progress))
    return _reported(finished, plots)


def _classes(design: Design, class_of: Callable[[str], type[Agent]]) -> dict[str, type[Agent]]:
    with design.at(design.agent_section, "agent"):
        return {name: class_of(name) for name in design.agents}


def _named_again(name: str, own_agents: list[type[Agent]]) -> type[Agent]:
    """One of ours by its name, or else the next of the user's own."""
    if ".py" not in name:
        return agent_class(name)
    if not own_agents:
        raise ValuelabError(
            f"Resuming needs the agent {name}, and a folder cannot choose code to import. "
            "Name it again: --agent file.py:Name, or vl.resume(path, agent=…)."
        )
    return own_agents.pop(0)


def _beside(file: Path, name: str) -> str:
    """A file that a sweep names is looked for beside it, and then where the user stands."""
    named = name.rpartition(":")[0] if ".py:" in name else name
    is_beside = os.path.isfile(file.parent / named)  # noqa: PTH113 (Path raises on a long name)
    return str(file.parent / name) if is_beside else name


def _say(remarks: Iterable[str], progress: bool) -> None:
    for remark in remarks:
        stderr(quiet=not progress).print(remark, soft_wrap=True)


def _reported(finished: Sweep, plots: bool) -> Sweep:
    if plots:
        from valuelab.views.report.sweep import illustrate

        with minding_space(finished.path):
            illustrate(finished)
    return finished
