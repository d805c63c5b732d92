"""From an observation's numbers to a network's inputs."""

import math
from typing import Literal, NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.spaces import Spaces
from valuelab.jit import compiled
from valuelab.state import Unsaved

Encoding = Literal["auto", "scaled", "raw"]

MAX_CATEGORIES = 2**14
_MAX_COUNTED = 16  # With more counted numbers than this, as in a picture, none is one-hot.
_MAX_FITTED = 256  # More continuous numbers than this are a picture too, and keep one scale.
_LEAST_SPREAD = 0.03  # Of a half range: a number that has hardly moved yet is not blown up.


@compiled
class Encoder(NamedTuple):
    """Inputs are the dense numbers, shifted and scaled, and then the category of each one-hot group.

    Counted numbers with more than two values are one-hot: together, such as a maze's row and column, for
    as long as their combinations are few enough.
    """

    dense: Unsaved[Ints]  # Which of the observation's numbers are dense.
    shift: Floats  # [number]
    scale: Floats  # [number]
    one_hot: Unsaved[Ints]  # [one-hot number]: its place in the observation, its group, size and stride.
    first_category: Unsaved[Ints]  # [group + 1]
    fitted: Unsaved[Ints]  # Which of the dense inputs `standardise` may change.

    @classmethod
    def of(cls, spaces: Spaces, encoding: Encoding) -> Self:
        span = spaces.high - spaces.low
        is_one_hot = spaces.counted & (span > 1) & (span < MAX_CATEGORIES)
        is_one_hot &= encoding == "auto" and is_one_hot.sum() <= _MAX_COUNTED
        one_hot, groups = [], [math.inf]
        for place in np.flatnonzero(is_one_hot):
            size = int(span[place]) + 1
            if groups[-1] * size > MAX_CATEGORIES:
                groups.append(1)
            one_hot.append((place, len(groups) - 2, size, groups[-1]))
            groups[-1] *= size
        # Counted numbers come to lie in [0, 1], and continuous ones in [−1, 1].
        shift = np.where(spaces.counted, spaces.low, spaces.low + span / 2)
        scale = np.where(spaces.counted, 1, 2) / np.where(span > 0, span, 1)
        if encoding == "raw":
            shift, scale = np.zeros(spaces.width), np.ones(spaces.width)
        first_category = np.cumsum([0, *groups[1:]])
        dense = np.flatnonzero(~is_one_hot)
        fitted = np.flatnonzero(~spaces.counted[dense] & (encoding == "auto" and len(dense) <= _MAX_FITTED))
        return cls(dense, shift, scale, np.array(one_hot, int).reshape(-1, 4), first_category, fitted)

    @property
    def groups(self) -> int:
        return len(self.first_category) - 1

    @property
    def categories(self) -> int:
        return int(self.first_category[-1])

    @property
    def width(self) -> int:
        return len(self.dense) + self.groups

    def is_sound(self, rows: int, actions: int) -> bool:
        return bool(np.isfinite(self.shift).all())

    def standardise(self, inputs: Floats, next_inputs: Floats) -> None:
        """Give these inputs' continuous numbers mean 0 and variance 1, and encode later ones to match.

        A space's bounds are often many times wider than anything that is seen.
        """
        for at in self.fitted:
            mean, square = 0.0, 0.0
            for sample in range(len(inputs)):
                mean += inputs[sample, at] / len(inputs)
                square += inputs[sample, at] * inputs[sample, at] / len(inputs)
            spread = math.sqrt(max(square - mean * mean, _LEAST_SPREAD * _LEAST_SPREAD))
            for sample in range(len(inputs)):
                inputs[sample, at] = (inputs[sample, at] - mean) / spread
                next_inputs[sample, at] = (next_inputs[sample, at] - mean) / spread
            self.shift[self.dense[at]] += mean / self.scale[self.dense[at]]
            self.scale[self.dense[at]] /= spread

    def encode(self, numbers: Floats, inputs: Floats) -> None:
        dense = len(self.dense)
        for at in range(dense):
            place = self.dense[at]
            inputs[at] = (numbers[place] - self.shift[place]) * self.scale[place]
        for group in range(len(self.first_category) - 1):
            inputs[dense + group] = self.first_category[group]
        for at in range(len(self.one_hot)):
            place, group, size, stride = self.one_hot[at]
            inputs[dense + group] += stride * max(0, min(int(numbers[place] - self.shift[place]), size - 1))
