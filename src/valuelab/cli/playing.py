"""`valuelab play`."""

from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import EnvArgs, Sprites, keywords
from valuelab.cli.working import working
from valuelab.envs.resolve import open_task
from valuelab.grading import solving


def play(
    maze: Annotated[str, Parameter(help="A built-in name or a maze file.")] = "forest",
    /,
    *,
    sprites: Sprites = None,
    seed: Annotated[int | None, Parameter(help="Fixes the start and the slips.")] = None,
    env_args: EnvArgs = None,
) -> None:
    with working():
        task = open_task(maze, keywords(env_args))
        game = task.game()
        best = solving.solve(task, gamma=0).optimal_return if task.truth else None
    score = game(sprites, best, seed)
    yours = "You finished no episode" if score is None else f"Your return was {score:.6g}"
    print(f"{yours}." if best is None else f"{yours}; the optimum is {best:.6g}.")
