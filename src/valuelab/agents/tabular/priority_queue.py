"""A queue of whole numbers, the most urgent first: a binary heap that knows where each item is."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import compiled
from valuelab.state import in_range


@compiled
class PriorityQueue(NamedTuple):
    heap: Ints  # [place], counted from 1.
    place: Ints  # [item]; 0 while it is not queued.
    priority: Floats  # [item]; 0 while it is not queued.
    length: Ints

    @classmethod
    def of(cls, items: int) -> Self:
        return cls(np.zeros(items + 1, int), np.zeros(items, int), np.zeros(items), np.zeros(1, int))

    def offer(self, item: int, priority: float) -> None:
        """An item that is already queued keeps the higher of its priorities."""
        if not priority > self.priority[item]:
            return
        self.priority[item], place = priority, self.place[item]
        if place == 0:
            self.length[0] += 1
            place = self.length[0]
        while place > 1 and self.priority[self.heap[place // 2]] < priority:
            self._put(self.heap[place // 2], place)
            place //= 2
        self._put(item, place)

    def pop(self) -> int:
        top, last, place = self.heap[1], self.heap[self.length[0]], 1
        self.length[0] -= 1
        while 2 * place <= self.length[0]:
            child = 2 * place
            if child < self.length[0]:
                child += self.priority[self.heap[child + 1]] > self.priority[self.heap[child]]
            if self.priority[self.heap[child]] <= self.priority[last]:
                break
            self._put(self.heap[child], place)
            place = child
        self._put(last, place)
        self.place[top], self.priority[top] = 0, 0.0
        return top

    def is_sound(self, rows: int, actions: int) -> bool:
        """`heap` and `place` agree."""
        length = self.length[0]
        return (
            in_range(self.heap, len(self.place))
            and np.count_nonzero(self.place) == length
            and np.array_equal(self.place[self.heap[1 : length + 1]], np.arange(1, length + 1))
        )

    def _put(self, item: int, place: int) -> None:
        self.heap[place], self.place[item] = item, place
