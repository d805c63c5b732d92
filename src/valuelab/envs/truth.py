"""An environment's model, as grading and drawing see it."""

import dataclasses

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.spaces import describe
from valuelab.mdp.findings import Finding, check_model
from valuelab.mdp.grader import Grader, grader_of
from valuelab.mdp.model import Grid, Model

_QUICKLY_CHECKED = 400_000  # Outcomes.


@dataclasses.dataclass(frozen=True, eq=False)
class Truth:
    """An environment's model, and what an agent sees in each of its states. No learner reads this."""

    model: Model
    observations: Floats  # [observation, number]
    seen: Ints  # [state]: its entry in `observations`.
    grid: Grid | None
    # The states that a table of values holds. Any other looks like one of them, and has its best actions.
    tabled: Ints | slice = dataclasses.field(default_factory=lambda: slice(None), kw_only=True)

    @property
    def is_estimate(self) -> bool:
        """Whether its chances or rewards were counted from samples: its own figures are then not quoted."""
        return False

    def observed_in(self, states: Ints | Bools | slice = slice(None)) -> Floats:
        """[state, number]: what an agent sees in these states, or else in each."""
        return self.observations[self.seen[states]]

    def grader(self, gamma: float) -> Grader:
        return grader_of(self.model, gamma)

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        """The faults that the model shows. In a large one they take a while to find."""
        if not thorough and self.model.next_state.size > _QUICKLY_CHECKED:
            return []
        return check_model(self.model, gamma, self.describe, self.grader(gamma).solution)

    def describe(self, state: int) -> str:
        if self.grid is None:
            return describe(self.observations[self.seen[state]])
        return describe(np.array(divmod(self.grid.cell[state], self.grid.letters.shape[1])))
