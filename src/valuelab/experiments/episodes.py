"""Every training episode of many seeds. Nothing is graded, kept or drawn, so a short run costs little."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.names import with_reserved
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.steps import Observation, Simulator
from valuelab.errors import ValuelabError
from valuelab.experiments.jobs import Jobs
from valuelab.experiments.plan import AgentLike, Seeds, labelled_agents
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pool import RowAndJob
from valuelab.experiments.running.progress import Progress
from valuelab.jit import compiled
from valuelab.training.loop import Limits, train_until
from valuelab.training.trainer import Diverged, Setup

MAX_EPISODES = 20_000_000  # Over all seeds.
_CHUNK_STEPS = 2000  # Ctrl-C waits for no more than these.


@dataclasses.dataclass(frozen=True, eq=False)
class Episodes:
    """Each array is [seed, episode], exploration included."""

    returns: Floats
    lengths: Ints
    first_actions: Any  # As the environment takes them, so an action's own axes follow.
    successes: Bools


@compiled
class _Recorder(NamedTuple):
    """A simulator that writes down what passes through it, which the loop itself need not know."""

    env: Simulator
    returns: Floats  # [episode], as are the next three.
    lengths: Ints
    first_actions: Ints
    successes: Bools
    episode: Ints

    def reset(self) -> None:
        self.episode[0] += 1
        self.env.reset()

    def observe(self) -> Observation:
        return self.env.observe()

    def step(self, action: int) -> tuple[float, bool, bool]:
        reward, terminated, truncated = self.env.step(action)
        episode = self.episode[0]
        if self.lengths[episode] == 0:
            self.first_actions[episode] = action
        self.lengths[episode] += 1
        self.returns[episode] += reward
        return reward, terminated, truncated

    def succeeded(self) -> bool:
        self.successes[self.episode[0]] = succeeded = self.env.succeeded()
        return succeeded


def record_episodes(
    env: EnvLike,
    agent: AgentLike,
    *,
    seed: int = 0,
    seeds: int = 100,
    jobs: int | None = 1,
    env_args: Mapping[str, Any] | None = None,
    action_bins: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Episodes:
    """Train on each seed for a budget in `episodes`, and keep what happened in every one of them.

    Any other keyword changes a setting. A seed takes the same steps as in `train` with `trials=0`.
    More `jobs` pay only where runs are long.
    """
    plan = Seeds(seed=seed, seeds=seeds, jobs=jobs)
    (chosen,) = labelled_agents([agent], None, settings).values()
    if not chosen.episodes:
        raise ValuelabError("record_episodes needs a budget in episodes, such as episodes=500.")
    if plan.seeds * chosen.episodes > MAX_EPISODES:
        raise ValuelabError(
            f"That is {plan.seeds * chosen.episodes:,} episodes in all, and the limit is {MAX_EPISODES:,}. "
            "Record fewer seeds at a time."
        )
    env_args = with_reserved(env_args, action_bins=action_bins, reset_options=reset_options)
    task = open_task(env, env_args).observed(chosen.observe, chosen.tabular)
    recorded = _EpisodeJobs([Job(task, chosen, number) for number in plan.each_seed], chosen.episodes)
    with open_pool(Progress(plan.seeds), [task], plan.jobs) as pool:
        recorded.train(pool)
    if pool.progress.stopped:
        raise KeyboardInterrupt
    episodes = Episodes(*recorded.columns)
    return dataclasses.replace(episodes, first_actions=task.spaces.action_set.table[episodes.first_actions])


class _EpisodeJobs(Jobs[list[Any]]):
    def __init__(self, jobs: list[Job], episodes: int) -> None:
        self._jobs, self.work, self.columns = jobs, _Recording(), _columns((len(jobs), episodes))

    def batches(self) -> Iterator[Iterable[RowAndJob]]:
        yield enumerate(self._jobs)

    def keep(self, number: int, result: list[Any]) -> None:
        for column, figures in zip(self.columns, result, strict=True):
            column[number] = figures


class _Recording:
    """The work of one seed. The loop is bound once for all, since that costs more than a short run does."""

    _loop: Callable[..., None] | None = None

    def __call__(self, job: Job, row: int, progress: Progress) -> list[Any]:
        episodes = job.agent.episodes or 0
        returns, lengths, first_actions, successes = columns = _columns(episodes)
        with job.task.hosting():
            setup = Setup(job.task, job.agent, job.seed)
            recorder = _Recorder(setup.env, returns, lengths, first_actions, successes, np.array([-1]))
            parts = setup.parts(recorder)
            self._loop = loop = self._loop or setup.policy.bind(train_until, *parts, Limits())
            recorder.reset()
            while setup.tally.episodes[0] < episodes and not progress.stopped:
                loop(*parts, Limits(int(setup.tally.steps[0]) + _CHUNK_STEPS, episodes))
                try:
                    setup.check_health()
                except Diverged as error:
                    raise Diverged(f"On seed {job.seed}, {error}") from None
        return columns


def _columns(shape: int | tuple[int, int]) -> list[Any]:
    return [np.zeros(shape, kind) for kind in (float, int, int, bool)]
