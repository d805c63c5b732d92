"""`train` and `compare`: each makes a plan, gives it a folder, and has it carried out."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.atomic import new_folder
from valuelab.envs.resolve import EnvLike
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import save_manifest, working_in
from valuelab.experiments.plan import AgentLike, Agents, Envs, Options, Plan, labelled_agents, named_tasks
from valuelab.experiments.runner import carry_out
from valuelab.export import tensorboard as boards
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

DEFAULT_AGENTS = ("q-learning", "dqn")

Folder = str | os.PathLike[str]


def train(
    env: EnvLike = "forest",
    agent: AgentLike = "q-learning",
    *,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    preset: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    report: bool = False,
    tensorboard: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Run:
    """Train one agent on one seed, and grade it.

    Any other keyword changes that setting. Nothing is written unless `out` names a folder.
    """
    if "seeds" in settings:
        raise ValuelabError("train makes one run. For several seeds use vl.compare(env, [agent], seeds=N).")
    outputs = {"plots": bool(plots), "report": bool(report), "tensorboard": bool(tensorboard)}
    options = Options(seed=seed, jobs=jobs, checkpoint_seconds=checkpoint_seconds, **outputs)
    labelled = labelled_agents([agent], preset, settings)
    plan = Plan(named_tasks([env], env_args), labelled, options)
    (run,) = _begin(plan, [agent], out, scheduler, progress).runs
    if run.outcome.status == "diverged":
        raise Diverged(run.outcome.problem)
    return run


def compare(
    env: Envs = "forest",
    agents: Agents = DEFAULT_AGENTS,
    *,
    seed: int = 0,
    seeds: int = 10,
    jobs: int | None = None,
    scheduler: str | None = None,
    preset: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    report: bool = True,
    tensorboard: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Comparison:
    """Train each agent on each seed of each environment. Lists give several, and dictionaries name them too.

    Any other keyword changes that setting in the agents that have it. Nothing is written unless `out` names
    a folder. If that is in use, the runs get a new folder within it.
    """
    outputs = {"plots": bool(plots), "report": bool(report), "tensorboard": bool(tensorboard)}
    options = Options(seed=seed, seeds=seeds, jobs=jobs, checkpoint_seconds=checkpoint_seconds, **outputs)
    agents = [agents] if isinstance(agents, str | Agent | type) else agents
    labelled = labelled_agents(agents, preset, settings)
    plan = Plan(named_tasks(env, env_args), labelled, options)
    return _begin(plan, agents.values() if isinstance(agents, Mapping) else agents, out, scheduler, progress)


def _begin(
    plan: Plan,
    given_agents: Iterable[AgentLike],
    out: Folder | None,
    scheduler: str | None,
    show_progress: bool,
) -> Comparison:
    if plan.options.tensorboard:
        boards.check(out)
    remarks = plan.dry_run()
    if show_progress:
        say(*remarks)
    if out is None:
        return carry_out(plan, None, {}, scheduler, show_progress)
    where = next(iter(plan.tasks)) if len(plan.tasks) == 1 else f"{len(plan.tasks)}-environments"
    who = next(iter(plan.agents)) if len(plan.agents) == 1 else "compare"
    folder = new_folder(Path(out), f"{where}-{who}")
    with working_in(folder):
        save_manifest(folder, plan.tasks, plan.agents, plan.options, given_agents)
        return carry_out(plan, folder, {}, scheduler, show_progress)
