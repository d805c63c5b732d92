"""Copying an environment, where a copy would behave as the original does."""

import copy
import io
import pickle
from types import FunctionType
from typing import Any

import numpy as np
from gymnasium.utils import EzPickle


class _Inspector(pickle.Pickler):
    """Visits every part, and objects to any that a deep copy would get wrong without complaint."""

    def persistent_id(self, part: Any) -> int | None:
        is_closure = isinstance(part, FunctionType) and part.__closure__  # It would still hold the original.
        is_view = isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray)
        is_surface = type(part).__module__.startswith("pygame.surface")
        if is_closure or is_view or is_surface or isinstance(part, EzPickle):
            raise pickle.PicklingError
        return 0 if isinstance(part, type | FunctionType) else None


def faithful_copy(env: Any) -> Any:
    """A deep copy, or None."""
    try:
        _Inspector(io.BytesIO()).dump(env)
        return copy.deepcopy(env)
    except Exception:  # Each kind of object refuses in its own way.
        return None
