"""What passes between an environment and a learner."""

from typing import NamedTuple, Protocol

from valuelab.arrays import Bools, Floats


class Observation(NamedTuple):
    """One observation, in both of the forms that learners use. Its arrays are reused two steps later."""

    row: int  # Its row in a table.
    numbers: Floats  # The observation itself, flattened; may be left empty for a tabular agent.
    allowed: Bools | None  # [action], or None if all are. Read it through agents.greedy.


class Step(NamedTuple):
    """One sampled transition. Bootstrap from `next` unless `terminated`, even when `truncated`."""

    state: Observation
    action: int
    reward: float
    next: Observation
    terminated: bool
    truncated: bool


class Simulator(Protocol):
    """An environment as the training loop drives it: a `compiled` NamedTuple that holds its own state."""

    def reset(self) -> None: ...

    def observe(self) -> Observation: ...

    def step(self, action: int) -> tuple[float, bool, bool]:
        """The reward, terminated and truncated. The caller applies the step limit."""

    def succeeded(self) -> bool:
        """Whether the episode that has just ended reached a goal."""
