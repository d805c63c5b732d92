"""One step of training, set out as its rule's equation with the numbers that the rule worked with.

Each explanation ends on the value that the board now shows, and names the badges with which it shows it.
"""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from valuelab.agents.deep import inspection
from valuelab.agents.update import Update
from valuelab.arrays import Floats
from valuelab.envs.maze_task import MazeSimulator
from valuelab.maze.cells import CELLS
from valuelab.maze.dynamics import collected_in
from valuelab.maze.layout import ACTIONS, Maze
from valuelab.mdp.grade import finite
from valuelab.studio.boards import tables_of
from valuelab.studio.messages import Message
from valuelab.training.trainer import Trainer

Line = list[str | Message]  # Signs, and the terms between them.

OF_EVALUATION: Message = {
    "story": "It played a greedy evaluation episode.",
    "lines": [],
    "remark": "Evaluation teaches it nothing.",
}


class _Working(NamedTuple):
    lines: list[Line]
    remark: str
    observation: Floats | None = None  # Whose value changed, if that may not be where the step began.


def explained_step(trainer: Trainer, maze: Maze, take_step: Callable[[], None]) -> Message | None:
    """Explain the one step that `take_step` trains for. None if it did something else."""
    env, tries = trainer.env, trainer.tries
    assert isinstance(env, MazeSimulator)
    assert tries is not None
    twin, row, (cell, memory) = copy.deepcopy(env), env.observe().row, env.state()
    tried, tables = tries[row].copy(), {name: q[row].copy() for name, q in tables_of(trainer.policy).items()}
    update = trainer.watch(take_step)
    if (tries[row] == tried).all():
        return None

    # The loop resets the maze when an episode ends, so a copy repeats the move to show where it led.
    action = int((tries[row] - tried).argmax())
    direction = twin.dynamics.direction(action, copy.deepcopy(twin.rng).random())
    reward, terminated, _ = twin.step(action)
    next_cell = twin.state()[0]
    if update is None:
        working = _Working([], "No update yet: this step is remembered, to be learned from later.")
    elif trainer.agent.equation.form == "batch":
        working = _of_batch(trainer, update)
    elif trainer.agent.equation.next_value:
        working = _of_this_step(trainer, update, reward, terminated, tables)
    else:
        working = _of_any_step(trainer, update)

    held = int(collected_in(env.dynamics, np.array(memory)))
    if working.observation is not None and trainer.agent.observe != "position":
        held = sum(int(flag) << bit for bit, flag in enumerate(working.observation[2:][: maze.flags][::-1]))
    slip = f", slipped {ACTIONS[direction]}" * (direction != action)
    move = f"At {_place(maze, cell)} it chose {ACTIONS[action]}{slip} and {_outcome(maze, cell, next_cell)}"
    return {
        "from": cell,
        "to": next_cell,
        "held": held,
        "story": f"{move}, for " + f"{reward:+.6g}.".replace("-", "−"),
        "lines": working.lines,
        "remark": working.remark,
    }


def _outcome(maze: Maze, cell: int, next_cell: int) -> str:
    kind = next(kind for kind in CELLS if kind.code == maze.grid.flat[next_cell])
    endings = {"wins": f"reached the {kind.name}", "loses": f"fell into {kind.phrase}"}
    return endings.get(
        kind.effect, "stayed put" if next_cell == cell else f"reached {_place(maze, next_cell)}"
    )


def _of_this_step(
    trainer: Trainer, update: Update, reward: float, terminated: bool, tables: dict[str, Floats]
) -> _Working:
    """A one-step target. `tables` has the row before the update, of each table if there are several."""
    equation = trainer.agent.equation
    words = ("0", "nothing follows") if terminated else (equation.next_value, equation.meaning)
    estimate = _estimate(reward, trainer.agent.gamma, _term(*words, update.next_value))
    if equation.form == "error":
        error = _term("δ", "error", update.target - update.old)
        lines = [[error, "=", *estimate, "−", _old(update)], _moved(update, [error])]
    else:
        lines = [[_target(update), "=", *estimate], _moved(update)]
    if not tables:
        return _Working(lines + _if_changed_again(trainer, update), equation.remark)

    now = {name: q[update.row, update.action] for name, q in tables_of(trainer.policy).items()}
    moved = update.old, update.new
    updated = next((name for name in now if (tables[name][update.action], now[name]) == moved), "")
    first, second = (
        _term(f"Q{mark}", f"{name} table", now[name]) for name, mark in zip(now, "₁₂", strict=True)
    )
    mean: Line = [_on_board(trainer, update), "=", _term("½", "half", 0.5), "×", "(", first, "+", second, ")"]
    return _Working([*lines, mean], f"A coin chose the {updated} table to update.")


def _of_any_step(trainer: Trainer, update: Update) -> _Working:
    """The value that it changes may be that of an earlier step."""
    observation, others = _observation(trainer, update), int(update.updates) - 1
    more = f" {others:,} more update{'s' * (others > 1)} followed." if others else ""
    remark = f"This updates {ACTIONS[update.action]} at {_seen(observation)}. {trainer.agent.equation.remark}"
    return _Working([_moved(update), *_if_changed_again(trainer, update)], remark + more, observation)


def _of_batch(trainer: Trainer, update: Update) -> _Working:
    """The batch's first sample."""
    sample = inspection.first_sample(trainer.policy.learner)
    observation = sample.observation.round()
    words = ("Q⁻(s′)", "target network's value") if sample.discount else ("0", "nothing follows")
    estimate = _estimate(
        sample.reward, sample.discount or trainer.agent.gamma, _term(*words, sample.next_value)
    )
    error, target = _term("δ", "error", update.target - update.old), _target(update)
    loss = _term("L", "the batch's loss", inspection.batch_loss(trainer.policy.learner))
    new = _term("Q(s, a)", "new value", trainer.policy.values(observation[None])[0, sample.action])
    lines: list[Line] = [[target, "=", *estimate], [error, "=", target, "−", _old(update)], [loss, "→", new]]
    remark = (
        f"It replayed {update.updates:,} stored step{'s' * (update.updates > 1)}. The first is "
        f"{ACTIONS[sample.action]} at {_seen(observation)}, which led to {_seen(sample.next_observation)}."
    )
    return _Working(lines, remark, observation)


def _estimate(reward: float, discount: float, next_value: Message) -> Line:
    return [_term("r", "reward", reward), "+", _term("γ", "discount", discount), "×", next_value]


def _moved(update: Update, error: Line | None = None) -> Line:
    error = error or ["(", _target(update), "−", _old(update), ")"]
    new, step_size = _term("Q(s, a)", "new value", update.new), _term("α", "step size", update.step_size)
    return [new, "=", _old(update), "+", step_size, "×", *error]


def _if_changed_again(trainer: Trainer, update: Update) -> list[Line]:
    """Planning or a trace may have moved the same value further."""
    shown = _on_board(trainer, update)
    is_same = shown["value"] is None or math.isclose(shown["value"], update.new, rel_tol=1e-6, abs_tol=1e-12)
    return [] if is_same else [["→", shown]]


def _on_board(trainer: Trainer, update: Update) -> Message:
    values = trainer.policy.values(_observation(trainer, update)[None])
    return _term("Q(s, a)", "now on the board", values[0, update.action])


def _observation(trainer: Trainer, update: Update) -> Floats:
    return np.array(np.unravel_index(update.row, tuple(trainer.policy.indexer.digits)), float)


def _old(update: Update) -> Message:
    return _term("Q(s, a)", "old value", update.old)


def _target(update: Update) -> Message:
    return _term("y", "target", update.target)


def _term(symbol: str, meaning: str, value: float) -> Message:
    return {"symbol": symbol, "meaning": meaning, "value": finite(float(value))}


def _seen(observation: Floats) -> str:
    return f"({round(observation[0])}, {round(observation[1])})"


def _place(maze: Maze, cell: int) -> str:
    return "({}, {})".format(*divmod(cell, maze.shape[1]))
