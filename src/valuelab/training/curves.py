"""How a run went, at up to a hundred moments of its training."""

from typing import NamedTuple

from valuelab.arrays import Floats


class Curves(NamedTuple):
    """One entry a moment, closer together early on. NaN stands for what is not known."""

    steps: Floats
    episodes: Floats
    mean_return: Floats  # Of the episodes that ended since the last moment, exploration included.
    gap: Floats  # Of the greedy policy at that moment; needs a model.
    epsilon: Floats
    loss: Floats  # The mean since the last moment.
