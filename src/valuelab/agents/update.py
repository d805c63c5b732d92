"""What a rule says of itself: its equation, and each update that it makes."""

import math
from typing import Literal, NamedTuple

from numba import types
from numba.extending import overload

from valuelab.jit import compiled, inline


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


NO_UPDATE = Update(0.0)


class Equation(NamedTuple):
    """The words for an `Update`'s numbers.

    Its form is "target" for a step towards the target; "error" where several values share δ = target − old;
    and "batch" for a gradient step, whose `Update` has the batch's loss and its first sample's numbers.
    """

    next_value: str = ""  # Its symbol, such as "max Q(s′, ·)", if the target is r + γ × next_value.
    meaning: str = ""  # That symbol in words.
    remark: str = ""  # What the numbers leave out.
    form: Literal["target", "error", "batch"] = "target"


@inline
def update_of(
    row: int, action: int, old: float, target: float, step_size: float, next_value: float
) -> Update:
    """A step towards the target. Its loss is the squared error."""
    error = target - old
    return Update(error * error, row, action, old, target, step_size, old + step_size * error, next_value, 1)


def loss_of(update: Update | float) -> float:
    """A user's rule may return just its loss."""
    return update.loss if isinstance(update, Update) else update


@overload(loss_of, inline="always")
def _compile_loss_of(update):  # type: ignore[no-untyped-def]
    """Numba chooses by the argument's type, which is still optional after a test for None."""
    kind = update.type if isinstance(update, types.Optional) else update
    if isinstance(kind, types.BaseNamedTuple):
        return lambda update: update.loss
    return (lambda update: 0.0) if kind is types.none else (lambda update: update + 0.0)
