"""The finding that a maze's doors can never open."""

from valuelab.maze.layout import Maze
from valuelab.maze.model import MazeModel
from valuelab.mdp.findings import Finding


def with_locked_doors(found: list[Finding], maze: Maze, maze_model: MazeModel | None) -> list[Finding]:
    """Where the goal is out of reach too, the two are told as one finding."""
    doors, stages = maze.where("locked").nonzero()[0], maze_model.grid.stages if maze_model else None
    is_never_held = stages is not None and stages.has_key is not None and not stages.has_key.any()
    if not len(doors) or (maze.has_key and not is_never_held):
        return found
    why, fix = "the maze has no key", "Mark a cell with K"
    if maze.has_key:
        key = divmod(int(maze.where("unlocks").argmax()), maze.shape[1])
        why, fix = f"no key can be reached, such as the one at {key}", "Move a key to the start's side"
    door = divmod(int(doors[0]), maze.shape[1])
    message = f"The door at {door} never opens, because {why}. {fix}, or remove the doors."
    if found and found[0].code == "unreachable-goal":
        evidence = found[0].message.partition(". ")[0]
        return [found[0]._replace(message=f"{evidence}. {message}"), *found[1:]]
    return [Finding("locked-door", message), *found]
