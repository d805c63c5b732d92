"""From what an environment returns to plain numbers, or to an error that says what is wrong."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.env_state import Masks
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.spaces import flatten
from valuelab.envs.texts import UnknownText, name_of, not_numbers

MAX_NUMBERS = 2**20


class Reader:
    """Reads observations shaped like `sample` into `numbers`, and action masks into `allowed` and `masks`."""

    def __init__(
        self,
        env: Adapter,
        sample: Any,
        numbers: Floats | None = None,
        allowed: Bools | None = None,
        masks: Masks | None = None,
    ) -> None:
        self.env, self._masks, self._texts = env, masks, env.quirks.texts or None
        sample = self._without_text(sample)
        self.numbers = self._flattened(sample).copy() if numbers is None else numbers
        if not 0 < len(self.numbers) <= MAX_NUMBERS:
            raise env.fault(f"an observation of {len(self.numbers):,} numbers", f"Use 1 to {MAX_NUMBERS:,}.")
        self.allowed: Bools = np.ones(env.actions, bool) if allowed is None else allowed
        self._write_any(sample)
        self._write, self._is_masked = _writer(sample, self.numbers), bool(env.mask_method or masks)
        self._mask_key = env.mask_key

    def read(self, observation: Any, info: Mapping[str, Any], terminated: Any = False) -> None:
        if self._texts is not None:
            observation = self._without_text(observation, terminated)
        try:
            self._write(observation)
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError, struct.error):
            if not (terminated and observation is None):
                self._write_any(observation)
        if self._is_masked or self._mask_key in info:
            self._write_mask(self.env.mask(info, terminated))
            if self._masks is not None and not terminated and 1 in self.allowed.tobytes():
                self._masks.add(self.numbers, self.allowed)

    def reward(self, reward: Any) -> float:
        try:
            number = float(reward.item() if isinstance(reward, np.ndarray) else reward)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise self.env.fault(f"the reward {reward!r:.80}", "A reward must be one finite number.")
        return number

    def check(self, is_over: bool) -> None:
        """Raise if no agent could act on what has been read."""
        if not np.isfinite(self.numbers).all():
            raise self.env.fault(f"the observation {self.numbers}", "No part may be None, NaN or infinite.")
        if not (is_over or self.allowed.any()):
            raise self.env.fault("an action_mask of all zeros", "Allow an action, or end the episode there.")

    def _without_text(self, observation: Any, terminated: Any = False) -> Any:
        try:
            return self.env.quirks.texts.as_numbers(observation, terminated)
        except UnknownText as error:
            raise self.env.fault("new text", str(error)) from None

    def _write_any(self, observation: Any) -> None:
        numbers = self._flattened(observation)
        if len(numbers) != len(self.numbers):
            raise self.env.fault(
                f"an observation of size {len(numbers)}",
                f"Its first had size {len(self.numbers)}, and reset() and step() must keep to one size.",
            )
        self.numbers[:] = numbers

    def _write_mask(self, mask: Any) -> None:
        self._is_masked = True
        try:
            self.allowed[...] = True if mask is None else self.env.action_set.allowed(mask)
        except (TypeError, ValueError):
            advice = f"It must have a 0 or 1 for {self.env.action_set.mask_entries}."
            raise self.env.fault(f"the action_mask {mask!r:.80}", advice) from None

    def _flattened(self, observation: Any) -> Floats:
        try:
            return flatten(observation)
        except (TypeError, ValueError, OverflowError):
            advice = "An observation must be made of numbers: alone, or in arrays, tuples or dictionaries."
            place, part = next(not_numbers(observation), ((), observation))
            what = f"{part!r:.80} as {name_of(place)}" if place else f"the observation {observation!r:.80}"
            raise self.env.fault(what, advice) from None


class StateNumbers:
    """A number for each different observation and mask that a reader comes to hold."""

    def __init__(self, reader: Reader, known: Iterable[tuple[Floats, Bools]] = ()) -> None:
        self._numbers, self._allowed = reader.numbers, reader.allowed
        self._known = {seen.tobytes() + mask.tobytes(): state for state, (seen, mask) in enumerate(known)}

    def current(self, add: Callable[[], int]) -> int:
        """`add` gives the number of one that is new."""
        key = self._numbers.tobytes() + self._allowed.tobytes()
        if key not in self._known:
            normalised = (self._numbers + 0.0).tobytes() + self._allowed.tobytes()  # −0.0 becomes 0.0.
            self._known[key] = self._known[normalised] if normalised in self._known else add()
            self._known[normalised] = self._known[key]
        return self._known[key]


def _writer(sample: Any, out: Floats) -> Callable[[Any], None]:
    """Does what `flatten` does, ten times as fast, for observations like the sample. It raises on others."""
    if isinstance(sample, np.ndarray) and sample.ndim:
        return _array_writer(out.reshape(sample.shape))
    pack: Any = struct.Struct(f"{len(out)}d").pack_into
    if not isinstance(sample, Mapping | tuple | list):
        return lambda number: pack(out, 0, number)
    if not isinstance(sample, Mapping) and all(np.isscalar(part) for part in sample):
        return lambda numbers: pack(out, 0, *numbers)

    keys = sorted(sample) if isinstance(sample, Mapping) else range(len(sample))
    places = np.split(out, np.cumsum([len(flatten(sample[key])) for key in keys])[:-1])
    parts = [(key, _writer(sample[key], place)) for key, place in zip(keys, places, strict=True)]

    def write(observation: Any) -> None:
        if len(observation) != len(parts):
            raise ValueError
        for key, write_part in parts:
            write_part(observation[key])

    return write


def _array_writer(out: Floats) -> Callable[[Any], None]:
    shape = out.shape

    def write(array: Any) -> None:
        if array.shape != shape:
            raise ValueError
        out[...] = array

    return write
