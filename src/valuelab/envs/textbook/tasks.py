"""The book's environments by name."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.indexer import Indexer
from valuelab.envs.model_task import ModelTask
from valuelab.envs.textbook.bias import NoisySimulator, mean_model
from valuelab.envs.textbook.worlds import WORLDS
from valuelab.errors import ValuelabError

KIND = "textbook"
_BIAS = "maximisation-bias"
NAMES = (*WORLDS, _BIAS)


class _BookTask(ModelTask):
    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        return {"kind": KIND, "name": self.name}, {}

    def command_line(self, folder: Path | None) -> tuple[str, tuple[str, ...]]:
        return self.name, ()


class WorldTask(_BookTask):
    def __init__(self, name: str) -> None:
        super().__init__(name, *WORLDS[name].modelled())

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        from valuelab.envs.textbook.rendering import WorldEnv

        return WorldEnv(WORLDS[self.name], sprites)


class BiasTask(_BookTask):
    def __init__(self) -> None:
        super().__init__(_BIAS, mean_model())

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> Any:
        return NoisySimulator(super().simulator(rng, indexer, needs_numbers))


def textbook_task(name: str, env_args: Mapping[str, Any] | None = None) -> ModelTask:
    if env_args:
        raise ValuelabError(
            f"{name} is fixed by the book, and takes no {next(iter(env_args))}. Leave it out."
        )
    return BiasTask() if name == _BIAS else WorldTask(name)


def refuse_near_miss(text: str) -> None:
    """Offer the name that was probably meant, where the text is a word and no file."""
    word = text.lower()
    if len(word) not in range(4, 30) or "." in word or "/" in word or Path(text).exists():
        return
    near = [name for name in NAMES if name.startswith(word)] or difflib.get_close_matches(word, NAMES, 1, 0.7)
    if near:
        raise ValuelabError(f"Unknown environment {text!r}. Did you mean {' or '.join(map(repr, near))}?")
