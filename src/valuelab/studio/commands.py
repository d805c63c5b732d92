"""All that a page can ask for. A message names a public method here, and gives its arguments."""

import dataclasses
import inspect
import json
import secrets
from pathlib import Path

from valuelab.agents.base import Agent
from valuelab.atomic import slug
from valuelab.envs.maze_task import MazeTask
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison, EnvRuns
from valuelab.experiments.summary.command import was_edited
from valuelab.maze.files import is_toml, load_maze, to_toml
from valuelab.maze.generate import Style, generate
from valuelab.maze.layout import Maze, Rules
from valuelab.studio import boards, snippets
from valuelab.studio.editing import painting
from valuelab.studio.editing.design import MAX_AGENTS, TabDesign, listed_agent, maze_from_text, typed
from valuelab.studio.limits import MAX_NAME, whole
from valuelab.studio.messages import MALFORMED
from valuelab.studio.session import Session
from valuelab.studio.training.playback import SPEEDS, Training
from valuelab.studio.worker import reporting
from valuelab.training.loop import NO_LIMIT
from valuelab.training.run import Run


def dispatch(session: Session, text: str) -> None:
    """Carry out {"do": name, "at": the control that asked, …arguments}."""
    with reporting(session.pending, at=None):
        try:
            message = dict(json.loads(text))
            at, name = str(message.pop("at", "")), message.pop("do")
            command = getattr(Commands(session, at), name if name in _NAMES else "")
            inspect.signature(command).bind(**message)
        except MALFORMED:
            raise ValuelabError("The studio does not understand that message. Reload the page.") from None
        with reporting(session.pending, at):
            command(**message)


class Commands:
    def __init__(self, session: Session, at: str) -> None:
        self._session, self._at = session, at
        self._design, self._maze, self._requests = session.design, session.design.maze, session.requests
        self._post, self._saved_runs = session.pending.post, session.saved_runs

    def paint(self, brush: str, cells: list[int], several: bool = False, gesture: object = None) -> None:
        self._edit(painting.paint(self._maze, brush, cells, several), gesture)

    def drag(self, brush: str, cells: list[int], several: bool = False, gesture: object = None) -> None:
        """Carry on a stroke. A start or a goal leaves all that it passes over as it was."""
        start = self._session.edits.start_of(gesture)
        if not painting.is_moved(brush, several):
            self.paint(brush, cells, several, gesture)
        elif maze := painting.dragged(start.design.maze if start else self._maze, brush, cells):
            self._edit(maze, gesture)

    def resize(self, rows: int, cols: int) -> None:
        self._edit(painting.resize(self._maze, rows, cols))

    def clear(self) -> None:
        self._edit(painting.cleared(self._maze))

    def rule(self, name: str, value: object, gesture: object = None) -> None:
        self._edit(load_maze(self._maze, **typed(Rules, {name: value})), gesture)

    def rename(self, value: str | None) -> None:
        self._edit(dataclasses.replace(self._maze, name=str(value or "maze")))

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
        self._replace(TabDesign.default().maze)

    def open_maze(self, text: str, name: str) -> None:
        """A bare grid has no rules of its own, so those in force stay."""
        file_name = Path(name[-MAX_NAME:])
        maze = maze_from_text(text, file_name)
        self._replace(maze if is_toml(text, file_name) else dataclasses.replace(maze, rules=self._maze.rules))

    def save_maze(self) -> None:
        """Asked of the server, so that the file has every change that was sent before."""
        note = "It has the maze and its rules. γ is the agent's, and Save run keeps that."
        self._post(
            download={"name": f"{slug(self._maze.name)}.toml", "text": to_toml(self._maze), "note": note}
        )

    def gamma(self, value: float | None, gesture: object = None) -> None:
        self._session.change(self._design.with_gamma(**typed(Agent, {"gamma": value})), gesture)

    def seed(self, value: int | None) -> None:
        self._session.change(dataclasses.replace(self._design, seed=value or 0))

    def agent(self, slot: int, name: str, preset: str | None = None) -> None:
        """Choose a slot's agent, with its defaults or a preset. One slot past the last adds a rival."""
        slot = whole("slot", slot, 0, min(len(self._design.agents), MAX_AGENTS - 1))
        agent = listed_agent(name, {"gamma": self._design.gamma})
        self._session.change(self._design.with_agent(slot, agent.preset(preset) if preset else agent))

    def setting(self, slot: int, name: str, value: object, gesture: object = None) -> None:
        slot = whole("slot", slot, 0, len(self._design.agents) - 1)
        agent = self._design.agents[slot]
        agent = agent.replace(**typed(type(agent), {name: value}))
        self._session.change(self._design.with_agent(slot, agent), gesture)

    def drop_rival(self) -> None:
        self._session.change(dataclasses.replace(self._design, agents=self._design.agents[:1]))

    def train(self) -> None:
        self._request(is_running=True, rewound_to=None)

    def pause(self) -> None:
        self._request(is_running=False)

    def step(self) -> None:
        self._session.scheduler.steps_asked.append(None)
        self._request(is_running=False, rewound_to=None)

    def reset(self) -> None:
        self._session.stop()
        self._session.change(self._design, training=Training())

    def speed(self, notch: int | None) -> None:
        """None speeds up gradually."""
        chosen = None if notch is None else SPEEDS[whole("speed", notch, 0, len(SPEEDS) - 1)]
        self._session.scheduler.limit.chosen = chosen
        self._request()

    def hold(self, badges: int | None) -> None:
        """A bit for each badge of the maze on screen, the first in reading order highest. None is Auto."""
        maze = self._session.scheduler.frames.maze
        mask = None if badges is None else whole("badges", badges, 0, 2**maze.flags - 1)
        self._request(held=None if mask is None else boards.cells_of(maze, mask))

    def rewind(self, steps: int | None) -> None:
        self._request(
            is_running=False, rewound_to=None if steps is None else whole("steps", steps, 0, NO_LIMIT)
        )

    def save(self) -> None:
        def write(runs: list[Run]) -> None:
            self._post(saved=[str(self._saved_runs.save(run)) for run in runs])

        self._session.with_runs(write, self._at)

    def report(self) -> None:
        self._session.with_runs(lambda runs: self._post(download=_report(runs)), self._at)

    def snippets(self) -> None:
        design = self._design

        def write(runs: list[Run]) -> None:
            code = [
                {"command": snippets.command(run), "python": snippets.python(design.maze, agent, design.seed)}
                for run, agent in zip(runs, design.agents, strict=False)
            ]
            self._post(snippets={"runs": code, "isEdited": any(map(was_edited, runs))})

        self._session.with_runs(write, self._at)

    def list_runs(self) -> None:
        def read() -> None:
            self._post(runs={"folder": str(self._saved_runs.folder), "all": self._saved_runs.listing()})

        self._session.file_worker.do(read, self._at)

    def open_run(self, name: str) -> None:
        def read() -> None:
            run = self._saved_runs.open(name)
            assert isinstance(run.task, MazeTask)
            agent = run.agent.replace(observe="position") if run.task.observe == "position" else run.agent
            design = TabDesign(run.task.maze, (agent,), run.seed)
            self._session.stop()
            self._session.change(design, training=Training(saved=run))
            self._post(opened=name)

        self._session.file_worker.do(read, self._at)

    def _edit(self, maze: Maze, gesture: object = None) -> None:
        self._session.change(dataclasses.replace(self._design, maze=maze), gesture)

    def _replace(self, maze: Maze) -> None:
        self._session.change(dataclasses.replace(self._design, maze=maze), training=Training())

    def _request(self, **requests: object) -> None:
        vars(self._requests).update(requests)
        self._session.scheduler.wake()


_NAMES = [name for name in vars(Commands) if not name.startswith("_")]


def _report(runs: list[Run]) -> dict[str, str]:
    from valuelab.views.report import report_html

    task, names = runs[0].task, [run.agent.name for run in runs]
    labels = names if len(set(names)) == len(names) else [f"{names[0]} {slot}" for slot in "AB"]
    groups = {label: [run] for label, run in zip(labels, runs, strict=True)}
    text = report_html(Comparison([EnvRuns(task.name, task.record()[0], groups)]))
    return {"name": f"{slug(task.name)}-report.html", "text": text}
