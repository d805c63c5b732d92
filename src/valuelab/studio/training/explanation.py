"""One step of training, set out as its rule's equation with the numbers that the rule worked with."""

import copy
from collections.abc import Callable

import numpy as np

from valuelab.agents.update import Update
from valuelab.envs.maze_task import MazeSimulator
from valuelab.maze.cells import CELLS
from valuelab.maze.dynamics import collected_in, observations_of
from valuelab.maze.layout import ACTIONS, Maze
from valuelab.mdp.grade import finite
from valuelab.studio.messages import Message
from valuelab.training.trainer import Trainer

Line = list[str | Message]  # Signs, and the terms between them.

OF_EVALUATION: Message = {
    "story": "It played a greedy evaluation episode.",
    "lines": [],
    "remark": "Evaluation teaches it nothing.",
}


def explained_step(trainer: Trainer, maze: Maze, take_step: Callable[[], None]) -> Message | None:
    """Explain the one step that `take_step` trains for. None if it did something else."""
    env, policy, tries, equation = trainer.env, trainer.policy, trainer.tries, trainer.agent.equation
    assert isinstance(env, MazeSimulator)
    assert tries is not None
    twin, row, (cell, memory) = copy.deepcopy(env), env.observe().row, env.state()
    observation = observations_of(env.dynamics, np.array([cell]), np.array([memory]), policy.spaces.width)
    tried, before = tries[row].copy(), policy.values(observation)[0]
    update = trainer.watch(take_step)
    if (tries[row] == tried).all():
        return None

    # The loop resets the maze when an episode ends, so a copy repeats the move to show where it led.
    action = int((tries[row] - tried).argmax())
    reward, terminated, _ = twin.step(action)
    next_cell = twin.state()[0]
    lines: list[Line]
    if update is None:
        lines, remark = [], "No update yet: this step is remembered, to be learned from later."
    elif equation.form == "batch":
        lines, remark = _of_batch(update, before[action], policy.values(observation)[0, action])
    else:
        lines, remark = _of_update(trainer, update, reward, terminated)
    story = f"At {_place(maze, cell)} it chose {ACTIONS[action]} and {_outcome(maze, cell, next_cell)}, for "
    return {
        "from": cell,
        "to": next_cell,
        "held": int(collected_in(env.dynamics, np.array(memory))),
        "story": story + f"{reward:+.6g}.".replace("-", "−"),
        "lines": lines,
        "remark": remark,
    }


def _outcome(maze: Maze, cell: int, next_cell: int) -> str:
    kind = next(kind for kind in CELLS if kind.code == maze.grid.flat[next_cell])
    endings = {"wins": f"reached the {kind.name}", "loses": f"fell into {kind.phrase}"}
    return endings.get(
        kind.effect, "stayed put" if next_cell == cell else f"reached {_place(maze, next_cell)}"
    )


def _of_update(trainer: Trainer, update: Update, reward: float, terminated: bool) -> tuple[list[Line], str]:
    equation = trainer.agent.equation
    old, new = _term("Q(s, a)", "old value", update.old), _term("Q(s, a)", "new value", update.new)
    target, error = _term("y", "target", update.target), _term("δ", "error", update.target - update.old)
    step: Line = [new, "=", old, "+", _term("α", "step size", update.step_size), "×"]
    towards_target: Line = [*step, "(", target, "−", old, ")"]

    if not equation.next_value:  # The value that it changes may be that of an earlier step.
        row, col, *_ = np.unravel_index(update.row, tuple(trainer.policy.indexer.digits))
        remark, others = f"This updates {ACTIONS[update.action]} at ({row}, {col}).", int(update.updates) - 1
        more = f" {others:,} more update{'s' * (others > 1)} followed." if others else ""
        return [towards_target], f"{remark} {equation.remark}{more}"

    words = ("0", "nothing follows") if terminated else (equation.next_value, equation.meaning)
    gamma = _term("γ", "discount", trainer.agent.gamma)
    estimate: Line = [_term("r", "reward", reward), "+", gamma, "×", _term(*words, update.next_value)]
    if equation.form == "error":
        return [[error, "=", *estimate, "−", old], [*step, error]], equation.remark
    return [[target, "=", *estimate], towards_target], equation.remark


def _of_batch(update: Update, before: float, after: float) -> tuple[list[Line], str]:
    """The batch's first sample, and the value of the action just taken, before and after."""
    sample: Line = [
        _term("y", "a sample's target", update.target),
        _term("Q − y", "its error", update.old - update.target),
        _term("L", "the batch's loss", update.loss),
    ]
    change: Line = [_term("Q(s, a)", "old value", before), "→", _term("Q(s, a)", "new value", after)]
    return [sample, change], f"It stored this step, then learned from {update.updates:,} replayed ones."


def _term(symbol: str, meaning: str, value: float) -> Message:
    return {"symbol": symbol, "meaning": meaning, "value": finite(float(value))}


def _place(maze: Maze, cell: int) -> str:
    return "({}, {})".format(*divmod(cell, maze.shape[1]))
