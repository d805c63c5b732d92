"""One step of training, watched closely. Every number here is one that the learner itself worked with.

A table's rule gives the same bits as plain Python as it does compiled, so its step is taken by the plain
loop, with stand-ins that take notes. A network's would not: it runs compiled, and its batch is read after.
"""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.deep.update import DeepQLearner
from valuelab.agents.tabular.table import Table
from valuelab.envs.maze_task import MazeSimulator
from valuelab.training.loop import train_until
from valuelab.training.trainer import Trainer


@dataclasses.dataclass
class Update:
    """A change to one entry of a table."""

    row: int
    action: int
    old: float
    error: float
    step_size: float
    target: float | None = None  # A rule with traces works with the error alone.
    new: float | None = None


@dataclasses.dataclass
class Replayed:
    """A network's update, and the first sample of its batch."""

    size: int
    loss: float
    target: float
    error: float


@dataclasses.dataclass
class StepRecord:
    cell: int
    held: int
    action: int = 0
    reward: float = 0.0
    next_cell: int = 0
    terminated: bool = False
    before: float = 0.0  # The value of the action taken.
    after: float = 0.0
    future: float = 0.0  # The first thing that γ multiplied.
    updates: list[Update] = dataclasses.field(default_factory=list)
    replayed: Replayed | None = None


def record_step(trainer: Trainer, take_step: Callable[[], None]) -> StepRecord | None:
    """A record of the one step that `take_step` trains for, or None if it did something else."""
    env, q_function, tally, tries = trainer.env, trainer.q_function, trainer.tally, trainer.explorer.tries
    assert isinstance(env, MazeSimulator)
    twin = env._replace(rng=copy.deepcopy(env.rng), now=env.now.copy(), numbers=env.numbers.copy())
    row, (cell, held) = env.observe().row, env.now[:2]
    observation = np.empty((1, q_function.spaces.width))
    env.dynamics.show(cell, held, observation[0])
    tried, before = tries[row].copy(), q_function.values(observation)[0]
    updates, losses = int(tally.updates[0]), float(tally.losses[0])

    record, futures = StepRecord(int(cell), int(held)), list[float]()
    if isinstance(q_function.learner, DeepQLearner):
        take_step()
        if tally.updates[0] > updates:
            batch, scale = q_function.learner.batch, q_function.learner.reward_scale.factor[0]
            loss = float(tally.losses[0]) - losses
            record.replayed = Replayed(
                len(batch.slots), loss, batch.targets[0] / scale, batch.errors[0] / scale
            )
    else:
        plain_loop = jit.bind(train_until, owner=object)
        watched = _watched(trainer.actor, record, futures)
        with (
            trainer.using_loop(lambda env, _learner, *rest: plain_loop(env, watched, *rest)),
            np.errstate(all="ignore"),
        ):
            take_step()
    if (tries[row] == tried).all():
        return None

    # The loop resets the maze when an episode ends, so a twin repeats the move to show where it led.
    record.action = int((tries[row] - tried).argmax())
    record.reward, record.terminated, _ = twin.step(record.action)
    record.next_cell, record.future = int(twin.now[0]), futures[0] if futures else 0.0
    record.before, record.after = before[record.action], q_function.values(observation)[0, record.action]
    return record


class _WatchedTable(Table):
    updates: list[Update]

    def step_size(self, row: int, action: int, error: float) -> float:
        size = super().step_size(row, action, error)
        self.updates.append(Update(int(row), int(action), self.q[row, action], error, size))
        return size

    def move_towards(self, row: int, action: int, target: float, next_value: float = np.nan) -> Any:
        loss = super().move_towards(row, action, target, next_value)
        self.updates[-1].target, self.updates[-1].new = target, self.q[row, action]
        return loss


class _WatchedDiscount(float):
    futures: list[float]

    def __mul__(self, future: float) -> float:
        self.futures.append(future)
        return float(self) * future


def _watched(part: Any, record: StepRecord, futures: list[float], name: str = "") -> Any:
    """The same arrays, with each table and each γ replaced by one that takes notes."""
    if isinstance(part, Table):
        table = _WatchedTable(*part)
        table.updates = record.updates
        return table
    if name == "gamma":
        gamma = _WatchedDiscount(part)
        gamma.futures = futures
        return gamma
    if hasattr(part, "_asdict"):
        return part._make(_watched(inner, record, futures, name) for name, inner in part._asdict().items())
    return part
