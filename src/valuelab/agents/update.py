"""What a rule says of itself: its equation, and each update that it makes."""

import math
from typing import NamedTuple

from valuelab.jit import compiled


@compiled
class Update(NamedTuple):
    """new = old + step_size × (target − old). Training reads only the loss, so the rest costs it nothing."""

    loss: float
    row: int = -1  # With `action`, whose value it is. Of several that changed, the first.
    action: int = -1
    old: float = math.nan
    target: float = math.nan
    step_size: float = math.nan
    new: float = math.nan
    next_value: float = math.nan  # Where the target is r + γ × next_value.
    updates: int = 1  # How many the step led to, this one included.

    def first_of(self, updates: int, loss: float) -> "Update":
        _, row, action, old, target, step_size, new, next_value, _ = self
        return Update(loss, row, action, old, target, step_size, new, next_value, updates)


class Equation(NamedTuple):
    """The words for an `Update`'s numbers."""

    next_value: str = ""  # Its symbol, such as "max Q(s′, ·)", if the target is r + γ × next_value.
    meaning: str = ""  # That symbol in words.
    remark: str = ""  # What the numbers leave out.
