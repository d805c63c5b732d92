"""A finite Markov decision process, held in arrays."""

import dataclasses

from valuelab.arrays import Bools, Floats, Ints

MAX_STATES = 4_000_000


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """The states in which an agent can come to act, and the outcomes of each action there.

    Outcomes are indexed [state, action, outcome], padded with zero chances. One that ends the episode
    leads past the last state, to `won` if it reaches a goal and to `ended` otherwise; both are worth 0.
    """

    next_state: Ints  # int32
    chance: Floats
    reward: Floats
    allowed: Bools  # [state, action]; every state allows at least one.
    start: Floats  # [state]: the chance of beginning there.
    max_steps: int
    has_goal: bool  # False where the environment defines no success.
    exact: bool = True  # False where the model was inferred from sampled steps.

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def actions(self) -> int:
        return int(self.next_state.shape[1])

    @property
    def won(self) -> int:
        return self.states

    @property
    def ended(self) -> int:
        return self.states + 1
