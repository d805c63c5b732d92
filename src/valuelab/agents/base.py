"""What every agent is: frozen settings that build a learner."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np

from valuelab.agents.one_class import learner_of
from valuelab.agents.update import Equation, Update
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.errors import ValuelabError
from valuelab.jit import is_users
from valuelab.settings import Settings, setting
from valuelab.state import Arrays, arrays_in

MAX_BUDGET = 10**12
_FALLBACKS: dict[str, Any] = {
    "steps": 100_000,
    "exploration": "epsilon-greedy",
    "epsilon_start": 1.0,
    "epsilon_end": 0.05,
    "epsilon_span": 0.8,
    "temperature": 1.0,
    "dither": 0.0,
    "trials": 0,
}


class Learner(Protocol):
    """An agent's changing state and its update rule: a `compiled` NamedTuple, or any Python object."""

    def values(self, observation: Observation) -> Floats:
        """The value of each action. The array may be reused by the next call."""

    def learn(self, step: Step, explorer: Any) -> Update | float | None:
        """Learn from one sampled step, and return the update, or just its loss, if there was one."""


class Agent(Settings):
    """The settings that all agents share. None means: chosen to suit the environment's spaces."""

    name: ClassVar[str] = "agent"
    tabular: ClassVar[bool] = False  # It reads only an observation's row, never its numbers.
    equation: ClassVar[Equation] = Equation()
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    gamma: float = setting(0.99, "The discount γ.", low=0, high=1)
    steps: int | None = setting(None, "Train for this many steps.", low=1, high=MAX_BUDGET)
    episodes: int | None = setting(None, "Train for this many episodes instead.", low=1, high=MAX_BUDGET)
    max_episode_steps: int | None = setting(
        None, "Cut a training episode short here, if the environment has not.", low=1, high=MAX_BUDGET
    )
    observe: Literal["position", "full"] | None = setting(
        None, "In a maze: see the position only, or also which badges are gone."
    )
    bins: int | None = setting(
        None, "Bins for each continuous number, in a table of values or visits.", low=1, high=10_000
    )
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

    def __init_subclass__(cls) -> None:
        """A user's agent is named after its class, and may give a setting a default without its type."""
        if is_users(cls):
            cls.name = vars(cls).get("name", cls.__name__)
            for name, field in cls.__dataclass_fields__.items():
                if name in vars(cls):
                    cls.__annotations__[name] = field.type
        super().__init_subclass__()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps and self.episodes:
            raise ValuelabError("Give steps or episodes, not both.")

    @classmethod
    def preset(cls, /, name: str, **changes: Any) -> Self:
        if name not in cls.presets:
            offer = f"It has: {', '.join(cls.presets)}." if cls.presets else "Leave the preset out."
            raise ValuelabError(f"{cls.name} has no preset {name!r}. {offer}")
        return cls(**cls.presets[name]).replace(**changes)

    @classmethod
    def classic(cls, /, **changes: Any) -> Self:
        """The fixed reference recipe, with any changes."""
        return cls.preset("classic", **changes)

    def replace(self, /, **changes: Any) -> Self:
        """A copy with these changes. A new budget, in either unit, takes the place of the old."""
        new_budget = changes.get("steps") or changes.get("episodes")
        return super().replace(**({"steps": None, "episodes": None} if new_budget else {}) | changes)

    def suited_to(self, spaces: Spaces, rows: int) -> Self:
        """These settings, with the open ones filled in."""
        chosen = _FALLBACKS | self.defaults(spaces, rows) | self.implied()
        chosen["epsilon_start"] = max(chosen["epsilon_start"], self.epsilon_end or 0)
        if self.episodes:
            del chosen["steps"]
        return self.replace(**{name: value for name, value in chosen.items() if getattr(self, name) is None})

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        """Values for the settings that were left as None. A table would have `rows` rows."""
        return {}

    def implied(self) -> dict[str, Any]:
        """What the settings that were given imply for open ones: whoever sets ε means ε-greedy."""
        if self.temperature is not None:
            return {"exploration": "softmax"}
        schedule = self.epsilon_start, self.epsilon_end, self.epsilon_decay, self.epsilon_span
        return {"exploration": "epsilon-greedy"} if any(part is not None for part in schedule) else {}

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> Learner:
        """A learner that knows nothing yet. By default, the agent's own `setup`, `values` and `learn`."""
        learner: Learner = learner_of(self, spaces, rows, rng)
        return learner

    def learned(self, learner: Any) -> Arrays:
        """Views of the arrays that decide the learner's values, by the names that a run folder uses."""
        return arrays_in(learner)

    def divergence_advice(self) -> str:
        return "Try a lower learning_rate."
