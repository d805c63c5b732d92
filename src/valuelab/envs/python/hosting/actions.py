"""Reading an environment's action space, and refusing one that is not discrete."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from valuelab.errors import ValuelabError

MAX_ACTIONS = 2**16
_COUNT_NAMES = ("n_actions", "num_actions", "nA")


def read_actions(env: Any) -> tuple[int, int]:
    """How many actions there are, and the first one's number."""
    space: Any = getattr(env, "action_space", None)
    if isinstance(space, list | tuple | range | dict | np.ndarray) and _counts_from_zero(space):
        space = len(space)
    if hasattr(space, "low"):
        raise ValuelabError(
            f"This environment has continuous actions, {space}, and value-based agents need discrete ones: "
            "wrap it in gymnasium.wrappers.DiscretizeAction, or give it a Discrete action space."
        )
    if getattr(space, "shape", ()) != ():
        raise ValuelabError(
            f"This environment has actions in several parts, {space}, and valuelab needs a Discrete space: "
            "number the combinations with gymnasium.wrappers.TransformAction."
        )
    counts = [getattr(space, "n", space), *(getattr(env, name, None) for name in _COUNT_NAMES)]
    count = next((int(count) for count in counts if isinstance(count, numbers.Integral)), 0)
    if not 0 < count <= MAX_ACTIONS:
        raise ValuelabError(
            f"This environment's action_space is {space!r:.80}. "
            f"Set it to gymnasium.spaces.Discrete(n), with n at most {MAX_ACTIONS:,}."
        )
    return count, int(getattr(space, "start", 0))


def _counts_from_zero(actions: Collection[Any]) -> bool:
    return len(actions) <= MAX_ACTIONS and all(np.array_equal(one, at) for at, one in enumerate(actions))
