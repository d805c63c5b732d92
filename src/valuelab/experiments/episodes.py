"""Every training episode of many seeds. Nothing is graded, kept or drawn, so a short run costs little."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from valuelab.agents.base import Agent
from valuelab.agents.exploration import Explorer
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.steps import Observation, Simulator
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.compare import Seeds
from valuelab.experiments.lineup import AgentLike, line_up
from valuelab.jit import compiled
from valuelab.training.brain import Brain
from valuelab.training.loop import NO_LIMIT, Limits, Tally, train_until
from valuelab.training.trainer import Diverged, generators

MAX_EPISODES = 20_000_000  # Over all seeds.
_CHUNK_STEPS = 2000  # Ctrl-C waits for no more than these.


@dataclasses.dataclass(frozen=True, eq=False)
class Episodes:
    """Each array is [seed, episode], exploration included."""

    returns: Floats
    lengths: Ints
    first_actions: Ints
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
    env_args: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Episodes:
    """Train on each seed for a budget in `episodes`, and keep what happened in every one of them.

    Any other keyword changes a setting. A seed takes the same steps as in `train` with `trials=0`.
    """
    plan = Seeds(seed=seed, seeds=seeds)
    (chosen,) = line_up([agent], None, settings).values()
    if not chosen.episodes:
        raise ValuelabError("record_episodes needs a budget in episodes, such as episodes=500.")
    if plan.seeds * chosen.episodes > MAX_EPISODES:
        raise ValuelabError(
            f"That is {plan.seeds * chosen.episodes:,} episodes in all, and the limit is {MAX_EPISODES:,}. "
            "Record fewer seeds at a time."
        )
    task = open_task(env, env_args).observed(chosen.observe, chosen.tabular)
    log = Episodes(*(np.zeros((plan.seeds, chosen.episodes), kind) for kind in (float, int, int, bool)))
    seeds_trainer = _SeedsTrainer(task, chosen)
    for number in range(plan.seeds):
        with task.hosting():
            seeds_trainer.train(plan.seed + number, [column[number] for column in vars(log).values()])
    log.first_actions[:] += task.spaces.first_action
    return log


@dataclasses.dataclass
class _SeedsTrainer:
    """What is alike for all seeds is worked out on the first: it costs more than a short run does."""

    task: Task
    agent: Agent
    loop: Callable[..., Any] | None = None

    def train(self, seed: int, columns: list[Any]) -> None:
        spaces, (env_rng, learner_rng, explorer_rng, _) = self.task.spaces, generators(seed)
        brain = Brain(self.agent, spaces, learner_rng)
        agent, tally, episodes = brain.agent, Tally.zero(), len(columns[0])
        simulator = self.task.simulator(env_rng, brain.indexer, needs_numbers=not agent.tabular)
        returns, lengths, first_actions, successes = columns
        env = _Recorder(simulator, returns, lengths, first_actions, successes, np.array([-1]))
        explorer = Explorer.of(agent, brain.indexer.rows, spaces.actions, explorer_rng)
        parts = (
            env,
            brain.learner,
            explorer,
            tally,
            min(spaces.max_steps, agent.max_episode_steps or NO_LIMIT),
        )
        self.loop = self.loop or brain.bind(train_until, *parts, Limits())
        env.reset()
        while tally.episodes[0] < episodes:
            self.loop(*parts, Limits(int(tally.steps[0]) + _CHUNK_STEPS, episodes))
            if tally.has_diverged():
                raise Diverged(f"{agent.name} diverged on seed {seed}. {agent.divergence_advice()}")
        if agent.tabular and brain.indexer.is_full():
            raise ValuelabError(f"{self.task.name} outgrew the table. Use fewer bins, or train dqn.")
