"""A watched step, set out as its rule's equations with the numbers filled in."""

from valuelab.maze.layout import ACTIONS, GOAL, Maze
from valuelab.studio.boards import finite
from valuelab.studio.messages import Message
from valuelab.studio.training.step_record import Replayed, StepRecord, Update
from valuelab.training.trainer import Trainer

Line = list[str | Message]  # Signs, and the terms between them.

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


def explanation(trainer: Trainer, maze: Maze, record: StepRecord | None) -> Message:
    if record is None:
        return {
            "story": "It played a greedy trial episode.",
            "lines": [],
            "remark": "Trials teach it nothing.",
        }
    lines: list[Line] = []
    remark = "No update yet: this step is remembered, to be learned from later."
    if record.replayed:
        lines, remark = _of_network(record, record.replayed)
    elif record.updates:
        lines, remark = _of_table(trainer, maze, record, record.updates[0])
    move = {"from": record.cell, "to": record.next_cell, "held": record.held}
    return move | {"story": _story(maze, record), "lines": lines, "remark": remark}


def _story(maze: Maze, record: StepRecord) -> str:
    outcome = "stayed put" if record.next_cell == record.cell else f"reached {_place(maze, record.next_cell)}"
    if record.terminated:
        outcome = "reached the goal" if maze.grid.flat[record.next_cell] == GOAL else "fell into hell"
    reward = f"{record.reward:+.6g}".replace("-", "−")
    return f"At {_place(maze, record.cell)} it chose {ACTIONS[record.action]} and {outcome}, for {reward}."


def _of_table(trainer: Trainer, maze: Maze, record: StepRecord, update: Update) -> tuple[list[Line], str]:
    name, alpha = trainer.agent.name, _term("α", "step size", update.step_size)
    estimate: Line = []
    if name in _FUTURES:
        future = ("0", "nothing follows") if record.terminated else _FUTURES[name]
        gamma = _term("γ", "discount", trainer.agent.gamma)
        estimate = [_term("r", "reward", record.reward), "+", gamma, "×", _term(*future, record.future)]

    if update.target is None or update.new is None:
        old, error = _term("Q(s, a)", "old value", record.before), _term("δ", "error", update.error)
        step: Line = [_term("Q(s, a)", "new value", record.after), "=", old, "+", alpha, "×", error]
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
    others = len(record.updates) - 1
    return [step], remark + (f" {others:,} more update{'s' * (others > 1)} followed." if others else "")


def _of_network(record: StepRecord, replayed: Replayed) -> tuple[list[Line], str]:
    sample: Line = [
        _term("y", "a sample's target", replayed.target),
        _term("Q − y", "its error", replayed.error),
        _term("L", "the batch's loss", replayed.loss),
    ]
    change: Line = [
        _term("Q(s, a)", "old value", record.before),
        "→",
        _term("Q(s, a)", "new value", record.after),
    ]
    return [sample, change], f"It stored this step, then learned from {replayed.size:,} replayed ones."


def _term(symbol: str, meaning: str, value: float) -> Message:
    return {"symbol": symbol, "meaning": meaning, "value": finite(value)}


def _place(maze: Maze, cell: int) -> str:
    return "({}, {})".format(*divmod(cell, maze.shape[1]))
