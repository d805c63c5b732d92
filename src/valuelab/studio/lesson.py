"""A watched step, set out as its rule's equations with the numbers filled in."""

from typing import Any

from valuelab.maze.layout import ACTIONS, GOAL, Maze
from valuelab.studio.boards import finite
from valuelab.studio.observer import Notes, Replayed, Update
from valuelab.training.trainer import Trainer

Line = list[str | dict[str, Any]]  # Signs, and the terms between them.

_BEST, _NEXT = ("max Q(s′, ·)", "best next value"), ("Q(s′, a′)", "next action's value")
_FUTURES = {
    "q-learning": _BEST,
    "q-lambda": _BEST,
    "linear-q-learning": _BEST,
    "sarsa": _NEXT,
    "sarsa-lambda": _NEXT,
    "linear-sarsa": _NEXT,
    "expected-sarsa": ("Σ π Q(s′, ·)", "expected next value"),
    "double-q-learning": ("B(s′, argmax A)", "other table's value"),
}
_FROM_MODEL = "The target averages all that has followed this action so far."
_TARGETS = {
    "n-step-sarsa": "The target is the next n rewards, and then the value that they lead to.",
    "monte-carlo": "The target is the return that followed.",
    "dyna-q": _FROM_MODEL,
    "prioritised-sweeping": _FROM_MODEL,
}


def lesson(trainer: Trainer, maze: Maze, notes: Notes | None) -> dict[str, Any]:
    if notes is None:
        return {
            "story": "It played a greedy trial episode.",
            "lines": [],
            "remark": "Trials teach it nothing.",
        }
    lines: list[Line] = []
    remark = "No update yet: this step is remembered, to be learned from later."
    if notes.replayed:
        lines, remark = _of_network(notes, notes.replayed)
    elif notes.updates:
        lines, remark = _of_table(trainer, maze, notes, notes.updates[0])
    move = {"from": notes.cell, "to": notes.next_cell, "held": notes.held}
    return move | {"story": _story(maze, notes), "lines": lines, "remark": remark}


def _story(maze: Maze, notes: Notes) -> str:
    outcome = "stayed put" if notes.next_cell == notes.cell else f"reached {_place(maze, notes.next_cell)}"
    if notes.terminated:
        outcome = "reached the goal" if maze.grid.flat[notes.next_cell] == GOAL else "fell into hell"
    reward = f"{notes.reward:+.6g}".replace("-", "−")
    return f"At {_place(maze, notes.cell)} it chose {ACTIONS[notes.action]} and {outcome}, for {reward}."


def _of_table(trainer: Trainer, maze: Maze, notes: Notes, update: Update) -> tuple[list[Line], str]:
    name, alpha = trainer.agent.name, _term("α", "step size", update.step_size)
    estimate: Line = []
    if name in _FUTURES:
        future = ("0", "nothing follows") if notes.terminated else _FUTURES[name]
        gamma = _term("γ", "discount", trainer.agent.gamma)
        estimate = [_term("r", "reward", notes.reward), "+", gamma, "×", _term(*future, notes.future)]

    if update.target is None or update.new is None:
        old, error = _term("Q(s, a)", "old value", notes.before), _term("δ", "error", update.error)
        step: Line = [_term("Q(s, a)", "new value", notes.after), "=", old, "+", alpha, "×", error]
        remark = (
            "Earlier steps share the error, as far as their traces reach."
            if hasattr(trainer.q_function.learner, "traces")
            else ""
        )
        return [[error, "=", *estimate, "−", old], step] if estimate else [step], remark

    old, target = _term("Q(s, a)", "old value", update.old), _term("y", "target", update.target)
    step = [_term("Q(s, a)", "new value", update.new), "=", old, "+", alpha, "×", "(", target, "−", old, ")"]
    if estimate:
        return [[target, "=", *estimate], step], ""
    cell = update.row * maze.grid.size // len(trainer.explorer.tries)
    remark = f"This updates {ACTIONS[update.action]} at {_place(maze, cell)}. {_TARGETS.get(name, '')}"
    others = len(notes.updates) - 1
    return [step], remark + (f" {others:,} more update{'s' * (others > 1)} followed." if others else "")


def _of_network(notes: Notes, replayed: Replayed) -> tuple[list[Line], str]:
    sample: Line = [
        _term("y", "a sample's target", replayed.target),
        _term("Q − y", "its error", replayed.error),
        _term("L", "the batch's loss", replayed.loss),
    ]
    change: Line = [
        _term("Q(s, a)", "old value", notes.before),
        "→",
        _term("Q(s, a)", "new value", notes.after),
    ]
    return [sample, change], f"It stored this step, then learned from {replayed.size:,} replayed ones."


def _term(symbol: str, meaning: str, value: float) -> dict[str, Any]:
    return {"symbol": symbol, "meaning": meaning, "value": finite(value)}


def _place(maze: Maze, cell: int) -> str:
    return "({}, {})".format(*divmod(cell, maze.shape[1]))
