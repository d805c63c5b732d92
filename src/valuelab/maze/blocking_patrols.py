"""The finding that a maze's enemies are what keeps the agent from its goals."""

from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze
from valuelab.maze.model import build_model
from valuelab.mdp.findings import Finding

_MOST_TRIED = 8  # Patrols that are tried alone. Each takes a model.


def with_blocking_patrols(found: list[Finding], maze: Maze) -> list[Finding]:
    """Give a goal that is out of reach its cause, if it could be reached without the patrols."""
    patrols = maze.rules.patrols
    if not (patrols and found and found[0].code == "unreachable-goal"):
        return found
    if _can_be_won(maze) or not _can_be_won(load_maze(maze, patrols=[])):
        return found
    message = "The patrols together block every way. Move or remove one of them, or open a way round."
    for number, cycle in enumerate(patrols[:_MOST_TRIED], 1):
        if not _can_be_won(load_maze(maze, patrols=[cycle])):
            does = "stands at" if len(set(cycle)) == 1 else "starts from"
            message = (
                f"The enemy of patrol {number}, which {does} {cycle[0]}, blocks every way. "
                "Move its patrol so that the agent can slip past, or open a way round."
            )
            break
    evidence = found[0].message.partition(". ")[0]
    return [found[0]._replace(message=f"{evidence}. {message}"), *found[1:]]


def _can_be_won(maze: Maze) -> bool:
    """A maze too large to model gets the benefit of the doubt."""
    built = build_model(maze)
    return built is None or bool((built.model.next_state == built.model.won).any())
