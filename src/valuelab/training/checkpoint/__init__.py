"""A run's latest two checkpoints on disk. One that is not exactly as it was written is never used.

`state` imports every kind of learner, so it loads only when a checkpoint is read or written.
"""

import functools
import hashlib
import json
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from valuelab.atomic import write_atomically
from valuelab.envs.env_state import EnvState, Masks
from valuelab.errors import say
from valuelab.state import Arrays, prefixed, within
from valuelab.training.checkpoint.attributes import Unsaveable
from valuelab.training.loading import DAMAGE
from valuelab.training.trainer import Trainer

if TYPE_CHECKING:
    from valuelab.training.checkpoint.state import State

LATEST, PREVIOUS = "checkpoint.safetensors", "checkpoint-previous.safetensors"
DEFAULT_SECONDS = 3.0
_LAYOUT = 1, "0.1.0"  # The format and release that last changed what a checkpoint holds.
_MASKS = "masks."
_STRETCH = 40  # By default, training lasts at least this many times as long as saving.
_BYTES_PER_SECOND = 3e8  # A guess at how fast saving is, so that even the first checkpoint can wait.


class Checkpoints:
    """Save only at the trainer's pauses."""

    def __init__(self, trainer: Trainer, folder: Path, seconds: float | None) -> None:
        self._trainer, self._folder, self._may_stretch = trainer, folder, seconds is None
        self._since, self._cost = time.monotonic(), 0.0  # Of the last checkpoint.
        self._interval = DEFAULT_SECONDS if seconds is None else seconds
        self._is_latest_sound = False

    def save_if_due(self) -> None:
        if time.monotonic() < self._since + self._interval or not (taken := self._take()):
            return
        if self._may_stretch:
            size = sum(array.nbytes for array in taken.arrays.values())
            self._interval = max(DEFAULT_SECONDS, _STRETCH * max(self._cost, size / _BYTES_PER_SECOND))
        if (start := time.monotonic()) >= self._since + self._interval:
            self._write(taken)
            self._since = time.monotonic()
            self._cost = self._since - start

    def save(self) -> None:
        if taken := self._take():
            self._write(taken)

    def restore(self) -> None:
        """Bring a new trainer to the latest sound checkpoint, if there is one."""
        found = [path for name in (LATEST, PREVIOUS) if (path := self._folder / name).is_file()]
        for path in found:
            if self._restore_from(path):
                self._is_latest_sound = path.name == LATEST
                return
            instead = "the run starts again from its seed" if path == found[-1] else "the one before is tried"
            say(f"{path} is damaged, or is from other settings, so {instead}.")

    def _take(self) -> "State | None":
        """Before the first step, the seed is checkpoint enough."""
        if self._interval == math.inf or not self._trainer.tally.steps[0]:
            return None
        from valuelab.training.checkpoint import state

        try:
            return state.take(self._trainer)
        except Unsaveable as attribute:
            self._interval = math.inf
            say(
                f"{self._trainer.agent.name} takes no more checkpoints, as {attribute} could not be restored "
                "exactly. Keep arrays, numbers, the rng, and dictionaries of arrays or floats."
            )
            return None

    def _write(self, taken: "State") -> None:
        left = self._trainer.task.state_of(self._trainer.env)
        arrays = {name: np.asarray(array, order="C") for name, array in taken.arrays.items()}
        arrays |= prefixed(_MASKS, left.masks.as_arrays())
        numbers = json.dumps(
            taken.numbers | {"statistics": left.statistics}, default=lambda value: value.tolist()
        )
        content = safetensors.numpy.save(
            arrays, {"numbers": numbers, "sha256": self._checksum(arrays, numbers)}
        )
        self._folder.mkdir(exist_ok=True)
        if self._is_latest_sound:
            (self._folder / LATEST).replace(self._folder / PREVIOUS)
        write_atomically(self._folder / LATEST, content)
        self._is_latest_sound = True

    def _restore_from(self, path: Path) -> bool:
        from valuelab.training.checkpoint import state

        try:
            with safetensors.safe_open(path, "numpy") as file:
                notes, arrays = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if notes["sha256"] != self._checksum(arrays, notes["numbers"]):
                return False
            numbers, task = json.loads(notes["numbers"]), self._trainer.task
            masks = Masks.from_arrays(within(_MASKS, arrays), task.spaces)
            left = EnvState(masks, {**numbers.pop("statistics", {})})
            saved = state.State(
                {name: arrays[name] for name in arrays if not name.startswith(_MASKS)}, numbers
            )
            state.check(saved, self._trainer)
        except (*DAMAGE, Unsaveable):
            return False
        task.restore(self._trainer.env, left)
        state.put_back(saved, self._trainer)
        return True

    def _checksum(self, arrays: Arrays, numbers: str) -> str:
        return _digest(arrays, self._identity + numbers)

    @functools.cached_property
    def _identity(self) -> str:
        """The checksum covers this too, so that the checkpoint of another run is not used."""
        from valuelab.training.checkpoint import state

        trainer = self._trainer
        run = *_LAYOUT, trainer.seed, trainer.agent.name, trainer.agent.as_dict()
        return _digest(state.constants(trainer), json.dumps([*run, trainer.task.spaces.as_dict()]))


def discard(folder: Path) -> None:
    for name in (LATEST, PREVIOUS):
        (folder / name).unlink(missing_ok=True)


def _digest(arrays: Arrays, text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(np.ravel(array).data)
    return digest.hexdigest()
