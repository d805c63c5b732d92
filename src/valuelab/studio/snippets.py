"""The command and the Python that give a studio run again."""

import dataclasses
import json

from valuelab.agents.base import Agent
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.summary.command import reproduction
from valuelab.maze.files import BUILT_IN, load_maze
from valuelab.maze.layout import Maze, Rules
from valuelab.mdp.grade import Grade
from valuelab.settings import Settings
from valuelab.training.run import Run


def command(run: Run) -> str:
    """For a run that was edited as it trained, the command trains afresh on the maze as it is now."""
    return "\n".join(reproduction(Comparison.of(dataclasses.replace(run, grade=Grade()))).commands)


def python(maze: Maze, agent: Agent, seed: int) -> str:
    name = next((name for name in BUILT_IN if load_maze(name).rows == maze.rows), None)
    source = f'"{name}"' if name else f'"""\n{maze}\n"""'
    kind = f"vl.{type(agent).__name__}"
    makers = [_call(kind, [], _differences(agent, type(agent)()))] + [
        _call(f"{kind}.preset", [json.dumps(preset)], _differences(agent, agent.preset(preset)))
        for preset in agent.presets
    ]
    return "\n".join([
        "import valuelab as vl",
        "",
        f"maze = {_call('vl.load_maze', [source], _differences(maze.rules, Rules()))}",
        f"agent = {min(makers, key=len)}",
        f"run = vl.train(maze, agent, seed={seed})",
        "print(run)",
    ])  # fmt: skip


def _differences(settings: Settings, base: Settings) -> dict[str, object]:
    return {name: value for name, value in settings.as_dict().items() if value != getattr(base, name)}


def _call(function: str, positional: list[str], keywords: dict[str, object]) -> str:
    arguments = [*positional, *(f"{name}={value!r}".replace("'", '"') for name, value in keywords.items())]
    return f"{function}({', '.join(arguments)})"
