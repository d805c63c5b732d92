"""The table of action values, and the settings, that the tabular rules share."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from valuelab.agents.update import Update, update_of
from valuelab.agents.value_based import ValueAgent
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.jit import compiled
from valuelab.settings import setting
from valuelab.state import Arrays, Counts


@compiled
class Table(NamedTuple):
    q: Floats  # [row, action]
    learning_rate: float
    patience: float  # 0 keeps the learning rate constant.
    reversals: Counts  # [row, action]: how often the error has changed sign; odd while it is negative.

    @classmethod
    def of(
        cls, rows: int, actions: int, learning_rate: float = 1, patience: float = 0, start: float = 0
    ) -> Self:
        q = np.full((rows, actions), float(start))
        return cls(q, float(learning_rate), float(patience), np.zeros(q.shape, int))

    def move_towards(self, row: int, action: int, target: float, next_value: float = math.nan) -> Update:
        """Q ← Q + α (target − Q)."""
        update = self.update_towards(row, action, target, next_value)
        self.q[row, action] = update.new
        return update

    def update_towards(self, row: int, action: int, target: float, next_value: float) -> Update:
        """The same, for a rule that changes Q itself."""
        old = self.q[row, action]
        return update_of(row, action, old, target, self.step_size(row, action, target - old), next_value)

    def step_size(self, row: int, action: int, error: float) -> float:
        """α falls only as the error changes sign (Kesten, 1958): it stays high where nothing is random."""
        if self.patience <= 0:
            return self.learning_rate
        reversals = self.reversals[row, action]
        reversals += (error != 0) & ((error < 0) != (reversals & 1))
        self.reversals[row, action] = reversals
        return self.learning_rate * self.patience / (self.patience + max(reversals - 2, 0))


@compiled
class TabularAgent(ValueAgent):
    """A table of action values. A subclass adds the rule, `learn`."""

    tabular = True
    cost: ClassVar[float] = 1  # The time that a step takes, beside Q-learning's.

    learning_rate: float | None = setting(None, "The step size α.", above=0, high=1)
    patience: float | None = setting(
        None, "A value's α has halved once its error has changed sign this often; 0 keeps α constant.", low=0
    )
    initial_value: float = setting(0.0, "What the table starts at; a high value is optimism.")

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        self.table = self.new_table(spaces, rows)

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        entries = rows * spaces.actions
        compiled_steps = np.clip(100 * entries, 10_000_000, 200_000_000) / self.cost
        return {
            "steps": 300_000 if spaces.slow_steps else int(compiled_steps),
            "exploration": "curious",
            "dither": 0.1,
            "learning_rate": 1.0,
            # In a small table each value has samples enough to average out the noise of a high α.
            "patience": round(np.clip(400 / math.sqrt(entries), 5, 25)),
        }

    def implied(self) -> dict[str, Any]:
        """Whoever sets α means a constant one."""
        return super().implied() | ({} if self.learning_rate is None else {"patience": 0.0})

    def new_table(self, spaces: Spaces, rows: int) -> Table:
        step_sizes = self.learning_rate or 1.0, self.patience or 0.0
        return Table.of(rows, spaces.actions, *step_sizes, self.initial_value)

    def learned(self, learner: Any) -> Arrays:
        return {"q": learner.table.q}

    def divergence_advice(self) -> str:
        return "Check that the rewards are finite, and try a lower learning_rate or initial_value."


class OnPolicyAgent(TabularAgent):
    """Learns the values of the policy that it follows, so its exploration must fade away."""

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        fading = {"exploration": "epsilon-greedy", "epsilon_start": 0.5, "epsilon_end": 0.0, "dither": 0.0}
        return super().defaults(spaces, rows) | fading | {"patience": 30}
