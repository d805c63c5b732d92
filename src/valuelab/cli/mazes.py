"""`valuelab play` and `valuelab generate`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from valuelab.atomic import write_atomically
from valuelab.cli.common import EnvArgs, Sprites, keywords, working
from valuelab.envs import analysis
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.resolve import open_task
from valuelab.errors import ValuelabError
from valuelab.maze.files import to_toml
from valuelab.maze.layout import Rules


def play(
    maze: Annotated[str, Parameter(help="A built-in name or a maze file.")] = "forest",
    /,
    *,
    sprites: Sprites = None,
    seed: Annotated[int | None, Parameter(help="Fixes the start and the slips.")] = None,
    env_args: EnvArgs = None,
) -> None:
    from valuelab.maze.view.play import play as play_in_window

    with working():
        task = open_task(maze, keywords(env_args))
        if not isinstance(task, MazeTask):
            raise ValuelabError(f"Only a maze can be played. To see {task.name}, train on it and use watch.")
        best = analysis.solve(task, gamma=0).optimal_return if task.truth else None
    score = play_in_window(task.maze, sprites, best, seed)
    yours = "You finished no episode" if score is None else f"Your return was {score:.6g}"
    print(f"{yours}." if best is None else f"{yours}; the optimum is {best:.6g}.")


def generate(
    *,
    size: Annotated[str, Parameter(help="The side of a square, or ROWSxCOLS such as 10x20.")] = "10",
    style: Annotated[
        Literal["corridors", "rooms", "open"], Parameter(help="The kind of layout.")
    ] = "corridors",
    badges: Annotated[int, Parameter(help="How many badges.")] = 3,
    hells: Annotated[int, Parameter(help="How many hell cells.")] = 5,
    seed: Annotated[int, Parameter(help="The same seed gives the same maze.")] = 0,
    env_args: EnvArgs = None,
    out: Annotated[Path | None, Parameter(help="Write this new file, rather than print the maze.")] = None,
) -> None:
    from valuelab.maze.generate import generate as make

    sides = re.fullmatch(r"(\d{1,9})(?:\s*[x×,]\s*(\d{1,9}))?", size.strip().lower())
    if not sides:
        raise ValuelabError(f"--size takes a number such as 10, or ROWSxCOLS such as 10x20, not {size!r}.")
    shape = int(sides[1]), int(sides[2] or sides[1])
    maze = make(shape, style, badges, hells, seed, env_args=keywords(env_args))
    needed = [name for name, value in maze.rules.as_dict().items() if value != getattr(Rules(), name)]
    as_toml = out.suffix.lower() == ".toml" if out else bool(needed)
    if needed and not as_toml:
        raise ValuelabError(
            f"This maze has its own {needed[0]}, which only TOML holds. End the name in .toml."
        )
    text = to_toml(maze) if as_toml else f"{maze}\n"
    if out is None:
        print(text, end="")
    elif out.exists():
        raise ValuelabError(f"{out} exists already, and is left as it is. Choose another name.")
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, text)
        print(f"Saved {out}. Try: valuelab compare {out}")
