"""All that a page can ask for. A message names a public method here, and gives its arguments."""

import dataclasses
import inspect
import json
import secrets
from pathlib import PurePosixPath
from typing import Any

from valuelab.atomic import slug
from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison, Contest
from valuelab.experiments.summary.command import was_edited
from valuelab.maze.files import load_maze
from valuelab.maze.generate import Style, generate
from valuelab.maze.layout import Maze
from valuelab.studio import painting, recipe
from valuelab.studio.design import MAX_AGENTS, Design, changed, listed_agent, maze_from_text
from valuelab.studio.limits import MAX_NAME, whole
from valuelab.studio.pace import SPEEDS
from valuelab.studio.session import Session
from valuelab.studio.worker import reporting
from valuelab.training.loop import NO_LIMIT
from valuelab.training.run import Run


def obey(session: Session, text: str) -> None:
    """Carry out {"do": name, "at": the control that asked, …arguments}."""
    with reporting(session.outbox, at=None):
        try:
            message = dict(json.loads(text))
            at, name = str(message.pop("at", "")), message.pop("do")
            command = getattr(Commands(session, at), name if name in _NAMES else "")
            inspect.signature(command).bind(**message)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise ValuelabError("The studio does not understand that message. Reload the page.") from None
        with reporting(session.outbox, at):
            command(**message)


class Commands:
    def __init__(self, session: Session, at: str) -> None:
        self._session, self._at = session, at
        self._design, self._maze, self._wishes = session.design, session.design.maze, session.wishes

    def paint(self, brush: str, cells: list[int], several: bool = False, gesture: object = None) -> None:
        self._edit(painting.paint(self._maze, brush, cells, several), gesture)

    def resize(self, rows: int, cols: int) -> None:
        self._edit(painting.resize(self._maze, rows, cols))

    def clear(self) -> None:
        self._edit(painting.cleared(self._maze))

    def rule(self, name: str, value: Any, gesture: object = None) -> None:
        self._edit(load_maze(self._maze, **{name: value}), gesture)

    def undo(self, forwards: bool = False) -> None:
        self._session.undo(forwards)

    def generate(self, style: Style) -> None:
        """A new maze of the same size and rules, with badges and hells to suit its size."""
        maze, cells = self._maze, self._maze.grid.size
        badges, hells = min(3, cells // 25), cells // 25
        made = generate(maze.shape, style, badges, hells, secrets.randbelow(10_000))
        rules = maze.rules.replace(max_steps=max(maze.rules.max_steps, made.rules.max_steps))
        self._replace(dataclasses.replace(made, rules=rules))

    def forest(self) -> None:
        self._replace(Design.first().maze)

    def open_maze(self, text: str, name: str) -> None:
        maze = maze_from_text(text)
        title = PurePosixPath(name).stem[:MAX_NAME] if maze.name == "maze" else maze.name
        self._replace(dataclasses.replace(maze, name=title or maze.name))

    def gamma(self, value: float) -> None:
        self._session.change(self._design.with_gamma(value))

    def seed(self, value: int) -> None:
        self._session.change(dataclasses.replace(self._design, seed=value))

    def agent(self, lane: int, name: str, preset: str | None = None) -> None:
        """Choose a lane's agent, with its defaults or a preset. One lane past the last adds a rival."""
        lane = whole("lane", lane, 0, min(len(self._design.agents), MAX_AGENTS - 1))
        agent = listed_agent(name, {"gamma": self._design.gamma})
        self._session.change(self._design.with_agent(lane, agent.preset(preset) if preset else agent))

    def setting(self, lane: int, name: str, value: Any) -> None:
        lane = whole("lane", lane, 0, len(self._design.agents) - 1)
        self._session.change(self._design.with_agent(lane, changed(self._design.agents[lane], {name: value})))

    def drop_rival(self) -> None:
        self._session.change(dataclasses.replace(self._design, agents=self._design.agents[:1]))

    def train(self) -> None:
        self._wish(is_running=True, scrubbed_to=None)

    def pause(self) -> None:
        self._wish(is_running=False)

    def step(self) -> None:
        self._session.race.steps_asked.append(None)
        self._wish(is_running=False, scrubbed_to=None)

    def reset(self) -> None:
        self._wishes.is_running = False
        self._session.race.steps_asked.clear()
        self._session.change(self._design, afresh=True)

    def speed(self, notch: int | None) -> None:
        """None speeds up gradually."""
        chosen = None if notch is None else SPEEDS[whole("speed", notch, 0, len(SPEEDS) - 1)]
        self._session.race.pace.chosen = chosen
        self._wish()

    def hold(self, badges: int | None) -> None:
        """A bit for each badge, the first in reading order highest. None leaves the choice to the race."""
        self._wish(held=None if badges is None else whole("badges", badges, 0, 2**self._maze.flags - 1))

    def scrub(self, steps: int | None) -> None:
        self._wish(
            is_running=False, scrubbed_to=None if steps is None else whole("steps", steps, 0, NO_LIMIT)
        )

    def save(self) -> None:
        shelf, post = self._session.shelf, self._session.outbox.post
        self._session.with_runs(lambda runs: post(saved=[str(shelf.save(run)) for run in runs]), self._at)

    def report(self) -> None:
        self._session.with_runs(lambda runs: self._session.outbox.post(download=_report(runs)), self._at)

    def recipes(self) -> None:
        design = self._design

        def write(runs: list[Run]) -> None:
            lanes = [
                {"command": recipe.command(run), "python": recipe.python(design.maze, agent, design.seed)}
                for run, agent in zip(runs, design.agents, strict=False)
            ]
            self._session.outbox.post(recipes={"lanes": lanes, "isEdited": any(map(was_edited, runs))})

        self._session.with_runs(write, self._at)

    def list_runs(self) -> None:
        shelf, post = self._session.shelf, self._session.outbox.post
        self._session.chores.do(
            lambda: post(runs={"folder": str(shelf.folder), "all": shelf.listing()}), self._at
        )

    def open_run(self, name: str) -> None:
        def read() -> None:
            run = self._session.shelf.open(name)
            assert isinstance(run.task, MazeTask)
            agent = run.agent.replace(observe="position") if run.task.observe == "position" else run.agent
            self._session.show(Design(run.task.maze, (agent,), run.seed), run)
            self._session.outbox.post(opened=name)

        self._session.chores.do(read, self._at)

    def _edit(self, maze: Maze, gesture: object = None) -> None:
        self._session.change(dataclasses.replace(self._design, maze=maze), gesture)

    def _replace(self, maze: Maze) -> None:
        self._session.change(dataclasses.replace(self._design, maze=maze), afresh=True)

    def _wish(self, **wishes: Any) -> None:
        vars(self._wishes).update(wishes)
        self._session.race.wake()


_NAMES = [name for name in vars(Commands) if not name.startswith("_")]


def _report(runs: list[Run]) -> dict[str, str]:
    from valuelab.views.report import report_html

    task, names = runs[0].task, [run.agent.name for run in runs]
    labels = names if len(set(names)) == len(names) else [f"{names[0]} {lane}" for lane in "AB"]
    groups = {label: [run] for label, run in zip(labels, runs, strict=True)}
    text = report_html(Comparison([Contest(task.name, task.record()[0], groups)]))
    return {"name": f"{slug(task.name)}-report.html", "text": text}
