"""What every agent is: frozen settings that build a learner, which acts, learns and has a policy."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np

from valuelab.agents.one_class import learner_of
from valuelab.agents.update import Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.errors import ValuelabError
from valuelab.jit import is_users
from valuelab.settings import Settings, setting
from valuelab.state import Arrays, flatten

MAX_BUDGET, FALLBACK_STEPS = 10**12, 100_000


class Actor(Protocol):
    """What the training loop drives: a `compiled` NamedTuple, or any Python object."""

    def act(self, observation: Observation) -> int: ...

    def learn(self, step: Step) -> Update | float | None:
        """Learn from one sampled step, and return the update, or just its loss, if there was one."""


class Agent(Settings):
    """The settings that all agents share. None means: chosen to suit the environment's spaces.

    A subclass writes `setup`, `probabilities`, `act` and `learn`; to users this class is `vl.PolicyAgent`.
    One that learns action values is a `ValueAgent`, which is `vl.Agent`.
    """

    name: ClassVar[str] = "agent"
    learner_methods: ClassVar[Mapping[str, str]] = {  # With their parameters.
        "probabilities": "observation",  # Its policy: one for each action, and 0 where that is not allowed.
        "act": "observation",
        "learn": "step",
    }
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
        None, "In a maze: see the position only, or also the badges, key and patrols."
    )
    bins: int | None = setting(
        None, "Bins for each continuous number, in a table of values or visits.", low=1, high=10_000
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

    @property
    def has_values(self) -> bool:
        """Whether it has action values, so that its policy is the greedy one."""
        return "values" in self.learner_methods

    @property
    def uses_rows(self) -> bool:
        """Whether each observation needs a row of its own in a table."""
        return self.tabular

    @property
    def evaluation_episodes(self) -> int:
        """Keep the best policy, judged on this many episodes; 0 keeps the last."""
        return 0

    def suited_to(self, spaces: Spaces, rows: int) -> Self:
        """These settings, with the open ones filled in."""
        return self.filled_in({"steps": FALLBACK_STEPS} | self.defaults(spaces, rows))

    def filled_in(self, chosen: Mapping[str, Any]) -> Self:
        """A copy in which these take the place of None. A budget in episodes leaves `steps` open."""
        is_open = {name: getattr(self, name) is None for name in chosen}
        is_open["steps"] = not (self.steps or self.episodes)
        return self.replace(**{name: value for name, value in chosen.items() if is_open[name]})

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        """Values for the settings that were left as None. A table would have `rows` rows."""
        return {}

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> Any:
        """A learner that knows nothing yet. By default, the agent's own `setup` and methods make it."""
        return learner_of(self, spaces, rows, rng)

    def build_actor(self, learner: Any, rows: int, actions: int, rng: np.random.Generator) -> Actor | None:
        """The learner as it behaves in training. `rows` is 0 where observations have none."""
        actor: Actor = learner
        return actor

    def learned(self, learner: Any) -> Arrays:
        """Views of the arrays that decide the learner's policy, by the names that a run folder uses."""
        return flatten(learner).arrays

    def divergence_advice(self) -> str:
        return "Try a lower learning_rate."
