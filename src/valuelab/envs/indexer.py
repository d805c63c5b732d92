"""From an observation to its row in a table."""

import math
from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.spaces import Spaces
from valuelab.jit import compiled, rarely
from valuelab.state import Unsaved

MAX_TABLE = 2**24  # Rows × actions.
_BINNED_ROWS = 10_000  # Continuous numbers share about this many rows, unless `bins` is given.
_FEW_SPARE_ROWS, _MANY_SPARE_ROWS = 2**12, 2**18
_PRIME, _MULTIPLIER = 2**43 - 57, 1_000_003  # Their product fits in 63 bits.


def fits_a_table(sizes: Floats, actions: int) -> bool:
    """Whether there can be a row for every observation whose numbers take so many values."""
    return math.prod(sizes.tolist()) * actions <= MAX_TABLE


@compiled
class Indexer(NamedTuple):
    """Each number is a digit: a counted one as it is, a continuous one by its bin.

    The row is the mixed-radix number that the digits spell. A Python environment may break its bounds, or
    have far more possible observations than it ever shows; such a one takes a spare row on first sight.
    """

    low: Unsaved[Floats]
    scale: Unsaved[Floats]
    digits: Unsaved[Ints]  # [number]: how many values each digit takes.
    counted: Unsaved[Bools]
    spelt_rows: int
    spare_keys: Ints  # A hash table, 0 where free. One more row follows, shared by what did not fit.
    spare_used: Ints

    @classmethod
    def of(cls, spaces: Spaces, bins: int | None = None) -> Self:
        span, counted = spaces.high - spaces.low, spaces.counted
        bins = bins or int(np.clip(_BINNED_ROWS ** (1 / max(1, (~counted).sum())), 2, 24))
        digits = np.where(counted, np.minimum(span + 1, 2**53), bins).astype(np.int64)
        scale = np.where(counted, 1.0, bins / np.where(span > 0, span, 1.0))
        fits = np.cumsum(np.log2(digits)) <= math.log2(MAX_TABLE / spaces.actions)
        if spaces.estimated_bounds:
            spare = _FEW_SPARE_ROWS * int(counted.any()) if fits.all() else _MANY_SPARE_ROWS
            if not spaces.action_set.is_discrete:  # Combinations soon run to thousands.
                spare = min(spare, 2 * MAX_TABLE // spaces.actions)
        else:  # Only a network trains on more than fits. Rows then serve only to count visits.
            digits, spare = digits[fits], 0
        spelt_rows = math.prod(digits.tolist()) if fits[: len(digits)].all() else 0
        return cls(spaces.low, scale, digits, counted, spelt_rows, np.zeros(spare, int), np.zeros(1, int))

    @property
    def rows(self) -> int:
        return self.spelt_rows + len(self.spare_keys) + bool(len(self.spare_keys))

    def without_rows(self) -> Self:
        """For an agent that reads none."""
        return self._replace(spelt_rows=0, spare_keys=np.zeros(0, int))

    def is_full(self) -> bool:
        return bool(self.spare_used[0] > 0.75 * len(self.spare_keys))

    def is_sound(self, rows: int, actions: int) -> bool:
        """Without a free slot, the search for a new observation would never end."""
        used = np.count_nonzero(self.spare_keys)
        return bool(self.spare_used[0] == used < max(len(self.spare_keys), 1))

    def row_of(self, numbers: Floats, remember: bool) -> int:
        """The observation's row. Without `remember`, one never seen gets a row that nothing has touched."""
        if self.spelt_rows + len(self.spare_keys) == 0:
            return 0
        row, is_spelt = 0, self.spelt_rows > 0
        for at in range(len(self.digits)):
            digit = self._digit(numbers, at)
            if rarely(not (is_spelt and 0 <= digit < self.digits[at])):
                is_spelt = False
                break
            row = row * self.digits[at] + digit
        if is_spelt or len(self.spare_keys) == 0:
            return row if is_spelt else 0
        key = 0
        for at in range(len(self.digits)):
            key = (key + self._digit(numbers, at) + 1) % _PRIME * _MULTIPLIER % _PRIME
        return self.spelt_rows + self._spare_slot(key + 1, remember)

    def _digit(self, numbers: Floats, at: int) -> int:
        place = numbers[at] - self.low[at]
        if not self.counted[at]:
            return int(min(place * self.scale[at], self.digits[at] - 1)) if place > 0 else 0
        if rarely(not 0 <= place < 1e15):
            return int(np.floor(max(-1e15, min(place, 1e15))))
        return int(place)

    def _spare_slot(self, key: int, remember: bool) -> int:
        slot = key % len(self.spare_keys)
        while self.spare_keys[slot] not in (0, key):
            slot = (slot + 1) % len(self.spare_keys)
        if remember and self.spare_keys[slot] == 0:
            if self.is_full():
                return len(self.spare_keys)
            self.spare_keys[slot] = key
            self.spare_used[0] += 1
        return slot
