"""Agents that learn action values. Their policy is greedy, so something else has to explore."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from valuelab.agents.base import FALLBACK_STEPS, Agent
from valuelab.agents.exploration import Curious, EpsilonGreedy, Explorer, Learner, Schedule, Softmax, Strategy
from valuelab.agents.update import Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled
from valuelab.settings import setting
from valuelab.uniforms import Uniforms

_FALLBACKS: dict[str, Any] = {
    "steps": FALLBACK_STEPS,
    "exploration": "epsilon-greedy",
    "epsilon_start": 1.0,
    "epsilon_end": 0.05,
    "epsilon_span": 0.8,
    "temperature": 1.0,
    "dither": 0.0,
    "trials": 0,
}


@compiled
class Exploring(NamedTuple):
    """A learner of action values, and the explorer that chooses its actions in training."""

    learner: Learner
    explorer: Explorer

    def act(self, observation: Observation) -> int:
        return self.explorer.choose(self.learner, observation)

    def learn(self, step: Step) -> Update | float | None:
        update = self.learner.learn(step, self.explorer)
        self.explorer.record(step)
        return update


class ValueAgent(Agent):
    """An agent that learns action values. A subclass writes `setup`, `values` and `learn`."""

    learner_methods: ClassVar[Mapping[str, str]] = {"values": "observation", "learn": "step, explorer"}

    exploration: Literal["epsilon-greedy", "softmax", "curious"] | None = setting(
        None, "Explore at random, in proportion to value, or towards what was least tried."
    )
    epsilon_start: float | None = setting(None, "How much to explore at first.", low=0, high=1)
    epsilon_end: float | None = setting(None, "The least that ε falls to.", low=0, high=1)
    epsilon_decay: float | None = setting(
        None, "Multiply ε by this as training goes, rather than lower it in a straight line.", above=0, high=1
    )
    epsilon_per: Literal["episode", "step"] = setting("episode", "When epsilon_decay applies.")
    epsilon_span: float | None = setting(
        None, "The share of training that ε's straight fall takes.", above=0, high=1
    )
    temperature: float | None = setting(None, "Softmax's temperature is this times ε.", above=0)
    dither: float | None = setting(
        None, "Curious exploration's least chance of a random action between expeditions.", low=0, high=1
    )
    trials: int | None = setting(
        None, "Keep the best policy, judged on this many greedy episodes; 0 keeps the last.", low=0
    )

    @property
    def uses_rows(self) -> bool:
        return self.tabular or self.exploration == "curious"

    @property
    def evaluation_episodes(self) -> int:
        return self.trials or 0

    def suited_to(self, spaces: Spaces, rows: int) -> Self:
        chosen = _FALLBACKS | self.defaults(spaces, rows) | self.implied()
        chosen["epsilon_start"] = max(chosen["epsilon_start"], self.epsilon_end or 0)
        return self.filled_in(chosen)

    def implied(self) -> dict[str, Any]:
        """What the settings that were given imply for open ones: whoever sets ε means ε-greedy."""
        if self.temperature is not None:
            return {"exploration": "softmax"}
        schedule = self.epsilon_start, self.epsilon_end, self.epsilon_decay, self.epsilon_span
        return {"exploration": "epsilon-greedy"} if any(part is not None for part in schedule) else {}

    def build_actor(self, learner: Learner, rows: int, actions: int, rng: np.random.Generator) -> Exploring:
        strategy = _strategy_of(self, rows, actions, Uniforms.of(rng))
        return Exploring(learner, Explorer.of(strategy, schedule_of(self), rows, actions))


def schedule_of(agent: ValueAgent) -> Schedule:
    start = agent.epsilon_start or 0.0
    epsilon, floor = np.array([start]), min(agent.epsilon_end or 0.0, start)
    if agent.epsilon_decay:
        return Schedule(epsilon, floor, agent.epsilon_decay, 0.0, agent.epsilon_per == "step")
    drop = (start - floor) / ((agent.steps or agent.episodes or 1) * (agent.epsilon_span or 1))
    return Schedule(epsilon, floor, 1.0, drop, agent.steps is not None)


def _strategy_of(agent: ValueAgent, rows: int, actions: int, rng: Uniforms) -> Strategy:
    if agent.exploration == "softmax":
        return Softmax(rng, agent.temperature or 1.0)
    if agent.exploration == "curious":
        on_expedition = np.array([1 if agent.epsilon_start else 0])
        novelty, endings = np.ones((rows, actions)), np.zeros((rows, actions), int)
        return Curious(rng, novelty, endings, on_expedition, agent.dither or 0.0)
    return EpsilonGreedy(rng, actions, np.array([1 / (1 - rng.random())]))
