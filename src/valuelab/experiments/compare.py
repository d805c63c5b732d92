"""`train` and `compare`: each makes a plan, and starts it as an experiment."""

from collections.abc import Mapping, Sequence
from typing import Any

from valuelab.agents.base import Agent
from valuelab.envs.names import with_reserved
from valuelab.envs.resolve import EnvLike
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.plan import AgentLike, Agents, Envs, Options, Plan, labelled_agents, named_tasks
from valuelab.experiments.plan_experiment import PlanExperiment
from valuelab.experiments.runner import Folder, start
from valuelab.export import tensorboard as boards
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

DEFAULT_AGENTS = ("q-learning", "dqn")


def train(
    env: EnvLike = "forest",
    agent: AgentLike = "q-learning",
    *,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    preset: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    action_bins: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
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
    env_args = with_reserved(env_args, action_bins=action_bins, reset_options=reset_options)
    outputs = {"plots": bool(plots), "report": bool(report), "tensorboard": bool(tensorboard)}
    options = Options(seed=seed, jobs=jobs, checkpoint_seconds=checkpoint_seconds, **outputs)
    (run,) = train_each([env], [agent], options, preset, settings, env_args, out, scheduler, progress).runs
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
    action_bins: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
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
    env_args = with_reserved(env_args, action_bins=action_bins, reset_options=reset_options)
    outputs = {"plots": bool(plots), "report": bool(report), "tensorboard": bool(tensorboard)}
    options = Options(seed=seed, seeds=seeds, jobs=jobs, checkpoint_seconds=checkpoint_seconds, **outputs)
    agents = [agents] if isinstance(agents, str | Agent | type) else agents
    return train_each(env, agents, options, preset, settings, env_args, out, scheduler, progress)


def train_each(
    envs: Envs,
    agents: Sequence[AgentLike] | Mapping[str, AgentLike],
    options: Options,
    preset: str | None,
    settings: Mapping[str, Any],
    env_args: Mapping[str, Any] | None,
    out: Folder | None,
    scheduler: str | None,
    show_progress: bool,
) -> Comparison:
    """Each agent on each seed of each environment: what lies below both functions, and both commands."""
    labelled = labelled_agents(agents, preset, settings)
    tasks = named_tasks(envs, env_args)
    if show_progress and (in_python := [name for name, task in tasks.items() if task.needs_own_process]):
        say(f"Exploring {', '.join(in_python)} before training, to see whether a model can be inferred.")
    plan = Plan(tasks, labelled, options)
    if options.tensorboard:
        boards.check(out)
    experiment = PlanExperiment(plan, agents.values() if isinstance(agents, Mapping) else agents)
    return start(experiment, out, scheduler, show_progress)
