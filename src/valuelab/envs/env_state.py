"""What a policy needs of its environment besides the observation: action masks, and running statistics."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.spaces import Spaces, describe
from valuelab.errors import ValuelabError
from valuelab.state import Arrays

_MOST_NUMBERS = 2**20  # In all the observations that are kept, each counting as at least 8.


class Masks:
    """The action mask that came with each observation. One that came with several has a mask of zeros."""

    def __init__(self, is_complete: bool = False) -> None:
        self.is_complete = is_complete  # Every observation in which an agent can act has been met.
        self._known: dict[bytes, bytes] = {}
        self._kinds: set[bytes] = set()

    def __bool__(self) -> bool:
        """Whether any action has been ruled out."""
        return any(not all(mask) for mask in self._kinds)

    @classmethod
    def of(cls, observations: Floats, allowed: Bools, is_complete: bool) -> Self:
        masks = cls(is_complete)
        for numbers, mask in zip(observations, allowed, strict=True) if not allowed.all() else ():
            masks.add(numbers, mask)
        return masks

    def add(self, numbers: Floats, allowed: Bools) -> None:
        seen, mask = (numbers + 0.0).tobytes(), allowed.tobytes()  # The sum turns −0.0 into 0.0.
        if seen in self._known:
            if self._known[seen] != mask:
                self._known[seen] = mask = bytes(len(mask))
        elif (
            self.is_complete
            or len(self._known) * max(8, len(numbers)) < _MOST_NUMBERS
            or mask not in self._kinds
        ):
            self._known[seen] = mask
        self._kinds.add(mask)

    def allowed(self, numbers: Floats, actions: int) -> Bools:
        known = self._known.get((numbers + 0.0).tobytes())
        if known is None and len(self._kinds) == 1:  # The mask never changes.
            (known,) = self._kinds
        if known is None and (self.is_complete or not self):
            return np.ones(actions, bool)
        if known is None or not any(known):
            met = "has not met" if known is None else "has met different masks with"
            raise ValuelabError(
                f"The environment masks actions, and this run {met} the observation {describe(numbers)}. "
                'Pass the mask too: run.act(observation, info["action_mask"]), or env.action_masks().'
            )
        return np.frombuffer(known, bool)

    def copy(self) -> "Masks":
        twin = Masks(self.is_complete)
        twin._known, twin._kinds = dict(self._known), set(self._kinds)
        return twin

    def as_arrays(self) -> Arrays:
        """Nothing, where no action was ever ruled out."""
        if not self:
            return {}
        return {
            "observations": np.frombuffer(b"".join(self._known), float).reshape(len(self._known), -1),
            "allowed": np.frombuffer(b"".join(self._known.values()), bool).reshape(len(self._known), -1),
            "is_complete": np.array([self.is_complete]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, spaces: Spaces) -> Self:
        if not arrays:
            return cls()
        observations, allowed = arrays["observations"].astype(float), arrays["allowed"] != 0
        if (observations.shape[1:], allowed.shape[1:]) != ((spaces.width,), (spaces.actions,)):
            raise ValueError("its masks do not fit the run's observations and actions")
        return cls.of(observations, allowed, bool(arrays["is_complete"].item()))


@dataclasses.dataclass(frozen=True, eq=False)
class EnvState:
    masks: Masks = dataclasses.field(default_factory=Masks)
    statistics: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # Attributes by name, as JSON.
