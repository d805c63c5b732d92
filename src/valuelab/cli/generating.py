"""`valuelab generate`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from valuelab.atomic import write_atomically
from valuelab.cli.common import EnvArgs, keywords
from valuelab.errors import ValuelabError
from valuelab.maze.files import to_toml
from valuelab.maze.generate import generate as make
from valuelab.maze.layout import Rules


def generate(
    *,
    size: Annotated[str, Parameter(help="The side of a square, or ROWSxCOLS such as 10x20.")] = "10",
    style: Annotated[
        Literal["corridors", "rooms", "open"], Parameter(help="The kind of layout.")
    ] = "corridors",
    badges: Annotated[int, Parameter(help="How many badges.")] = 3,
    hells: Annotated[int, Parameter(help="How many hell cells.")] = 5,
    keys: Annotated[int | None, Parameter(help="How many keys. By default, one if there are doors.")] = None,
    doors: Annotated[int, Parameter(help="How many doors, each on the way to the goal.")] = 0,
    mud: Annotated[int, Parameter(help="How many cells of mud.")] = 0,
    patrols: Annotated[int, Parameter(help="How many patrolling enemies.")] = 0,
    seed: Annotated[int, Parameter(help="The same seed gives the same maze.")] = 0,
    env_args: EnvArgs = None,
    out: Annotated[Path | None, Parameter(help="Write this new file, rather than print the maze.")] = None,
) -> None:
    sides = re.fullmatch(r"(\d{1,9})(?:\s*[x×,]\s*(\d{1,9}))?", size.strip().lower())
    if not sides:
        raise ValuelabError(f"--size takes a number such as 10, or ROWSxCOLS such as 10x20, not {size!r}.")
    shape = int(sides[1]), int(sides[2] or sides[1])
    maze = make(
        shape,
        style,
        badges,
        hells,
        seed,
        keys=keys,
        doors=doors,
        mud=mud,
        patrols=patrols,
        env_args=keywords(env_args),
    )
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
