"""Train value-based agents in about a second, and know exactly how far from optimal they are."""

import importlib.util
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from valuelab._public import *  # noqa: F403

gymnasium.register(
    "valuelab/Maze-v0",
    entry_point="valuelab.maze.env:MazeEnv",
    vector_entry_point="valuelab.maze.vector_env:MazeVectorEnv",
)
# `gym.make("valuelab:Maze-v0")` imports us and looks this key up. It is only an alias: a user's own Maze-v0
# keeps or takes its place, and Gymnasium, which compares versions by their specs, sees no Maze of ours.
gymnasium.registry.setdefault("Maze-v0", gymnasium.spec("valuelab/Maze-v0"))


def __getattr__(name: str) -> Any:
    """The public names load on first use, since Numba is slow to import."""
    if name[0].islower() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("valuelab._public"), name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
