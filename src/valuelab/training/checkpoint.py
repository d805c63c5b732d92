"""A run's latest two checkpoints on disk. One that is not exactly as it was written is never used."""

import functools
import json
import math
import time
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from valuelab import state
from valuelab.atomic import write_atomically
from valuelab.envs.env_state import EnvState, Masks
from valuelab.errors import say
from valuelab.records import Amount, convert
from valuelab.state import Arrays, State, prefixed, within
from valuelab.training import migrations
from valuelab.training.curves import Point
from valuelab.training.evaluation import EvaluationState
from valuelab.training.loading import DAMAGE
from valuelab.training.trainer import Trainer

LATEST, PREVIOUS = "checkpoint.safetensors", "checkpoint-previous.safetensors"
DEFAULT_SECONDS = 3.0
_KEPT, _MASKS = "kept.", "masks."
_STRETCH = 40  # By default, training lasts at least this many times as long as saving.
_BYTES_PER_SECOND = 3e8  # A guess at how fast saving is, so that even the first checkpoint can wait.


class CheckpointRecord(msgspec.Struct):
    """All that a checkpoint holds besides its arrays."""

    notes: dict[str, Any]
    evaluation: EvaluationState
    points: list[Point]
    seconds: Amount
    statistics: dict[str, Any]


class Checkpoints:
    """Save only at the trainer's pauses."""

    def __init__(self, trainer: Trainer, folder: Path, seconds: float | None) -> None:
        self._trainer, self._folder, self._may_stretch = trainer, folder, seconds is None
        self._since, self._cost = time.monotonic(), 0.0  # Of the last checkpoint.
        self._interval = DEFAULT_SECONDS if seconds is None else seconds
        self._is_latest_sound = False

    def save_if_due(self) -> None:
        if time.monotonic() < self._since + self._interval or not (taken := self._flatten()):
            return
        if self._may_stretch:
            size = sum(array.nbytes for array in taken.arrays.values())
            self._interval = max(DEFAULT_SECONDS, _STRETCH * max(self._cost, size / _BYTES_PER_SECOND))
        if (start := time.monotonic()) >= self._since + self._interval:
            self._write(*_contents(self._trainer, taken))
            self._since = time.monotonic()
            self._cost = self._since - start

    def save(self) -> None:
        if taken := self._flatten():
            self._write(*_contents(self._trainer, taken))

    def restore(self) -> None:
        """Bring a new trainer to the latest sound checkpoint, if there is one."""
        found = [path for name in (LATEST, PREVIOUS) if (path := self._folder / name).is_file()]
        for path in found:
            try:
                arrays, saved = self._read(path)
                left = _restore_checked(self._trainer, arrays, convert(saved, CheckpointRecord))
            except DAMAGE:
                instead = "starts again from its seed" if path == found[-1] else "tries the one before"
                say(f"{path} is damaged, or is from other settings, so the run {instead}.")
            else:
                self._is_latest_sound = path.name == LATEST
                _carry_on(self._trainer, left)
                break

    def _flatten(self) -> State | None:
        """Before the first step, the seed is checkpoint enough."""
        trainer = self._trainer
        if self._interval == math.inf or not trainer.tally.steps[0]:
            return None
        taken = state.flatten(_parts(trainer), mid_episode=trainer.task.can_checkpoint)
        if not taken.inexact:
            return taken
        self._interval, attribute = math.inf, taken.inexact[0].removeprefix("learner.")
        say(
            f"{trainer.agent.name} takes no more checkpoints, as {attribute} could not be restored "
            "exactly. Keep arrays, numbers, the rng, and dictionaries of arrays or floats."
        )
        return None

    def _write(self, arrays: Arrays, record: dict[str, Any]) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps(record, default=lambda value: value.tolist())
        header = {"format": str(migrations.FORMAT), "run": self._run, "record": text}
        content = safetensors.numpy.save(arrays, header | {"sha256": state.digest(arrays, text)})
        self._folder.mkdir(exist_ok=True)
        if self._is_latest_sound:
            (self._folder / LATEST).replace(self._folder / PREVIOUS)
        write_atomically(self._folder / LATEST, content)
        self._is_latest_sound = True

    def _read(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        with safetensors.safe_open(path, "numpy") as file:
            header, arrays = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if "format" not in header:
            trainer = self._trainer
            run = trainer.seed, trainer.agent, trainer.task.spaces, _constants(trainer)
            migrations.check_format_1_checksum(arrays, header, *run)
            wanted = state.flatten(_parts(trainer), mid_episode=trainer.task.can_checkpoint)
            return migrations.upgraded_checkpoint(arrays, json.loads(header["numbers"]), wanted)
        found = header["format"], header["run"], header["sha256"]
        if found != (str(migrations.FORMAT), self._run, state.digest(arrays, header["record"])):
            raise ValueError("it is not as this run wrote it")
        return arrays, json.loads(header["record"])

    @functools.cached_property
    def _run(self) -> str:
        """A digest of all that decides the run, so that the checkpoint of another is not used."""
        trainer = self._trainer
        run = trainer.seed, trainer.agent.name, trainer.agent.as_dict(), trainer.task.spaces.as_dict()
        return state.digest(_constants(trainer), json.dumps(run))


def discard(folder: Path) -> None:
    for name in (LATEST, PREVIOUS):
        (folder / name).unlink(missing_ok=True)


def _parts(trainer: Trainer) -> dict[str, Any]:
    """All that training changes in place."""
    return {
        "learner": trainer.policy.checkpointed(),
        "explorer": trainer.explorer,
        "tally": trainer.tally,
        "indexer": trainer.policy.indexer,
        "rng": (trainer.rngs.env, trainer.rngs.learner),
        "env": trainer.env if trainer.task.can_checkpoint else None,
    }


def _constants(trainer: Trainer) -> Arrays:
    return state.constants({"env": _parts(trainer)["env"]})


def _contents(trainer: Trainer, taken: State) -> tuple[Arrays, dict[str, Any]]:
    left, evaluation = trainer.task.state_of(trainer.env), trainer.evaluation
    arrays = taken.arrays | prefixed(_KEPT, evaluation.kept) | prefixed(_MASKS, left.masks.as_arrays())
    return arrays, {
        "notes": taken.notes,
        "evaluation": msgspec.to_builtins(evaluation.state),
        "points": trainer.points,
        "seconds": trainer.seconds,
        "statistics": left.statistics,
    }


def _restore_checked(trainer: Trainer, arrays: Arrays, record: CheckpointRecord) -> EnvState:
    """Change nothing unless a new trainer could have come to this state."""
    kept, task = within(_KEPT, arrays), trainer.task
    left = EnvState(Masks.from_arrays(within(_MASKS, arrays), task.spaces), record.statistics)
    steps = [0, *(point.steps for point in record.points), *arrays["tally.steps"]]
    if steps != sorted(steps):
        raise ValueError("its curves do not lead up to its step")
    if kept:
        trainer.policy.check(kept)
    own = {name: array for name, array in arrays.items() if not name.startswith((_KEPT, _MASKS))}
    rows, actions = trainer.policy.indexer.rows, task.spaces.actions
    state.restore(_parts(trainer), State(own, record.notes), rows, actions, mid_episode=task.can_checkpoint)
    trainer.evaluation.state, trainer.evaluation.kept = record.evaluation, kept
    trainer.points, trainer.seconds = record.points, record.seconds
    return left


def _carry_on(trainer: Trainer, left: EnvState) -> None:
    """An environment that could not be saved begins a new episode."""
    trainer.task.restore(trainer.env, left)
    if not trainer.task.can_checkpoint:
        if trainer.tally.episode_steps[0]:
            trainer.tally.end_episode(succeeded=False)
        trainer.env.reset()
