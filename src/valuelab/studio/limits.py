"""How much a page may ask for. The limits keep every stroke and every pause quick."""

from valuelab.errors import ValuelabError
from valuelab.maze.layout import Maze
from valuelab.settings import Declared, Settings

MAX_SIDE = 50
MAX_STATES = 250_000  # Cells × the sets of badges that can be held.
MAX_LAYERS = 4
MAX_NAME = 80
MAX_FILE_BYTES = 64_000
MAX_MESSAGE_BYTES = 512_000
MAX_TABS = 12
MESSAGES_PER_SECOND = 200
FRAMES_PER_SECOND = 36
KEPT_SECONDS = 30 * 60  # How long a closed tab's work waits for it to come back.

CEILINGS = {
    "max_steps": 20_000,
    "hidden": 256,
    "batch_size": 512,
    "replay_size": 2_000_000,
    "planning_steps": 1000,
    "tilings": 16,
}


def whole(name: str, value: object, low: float, high: float) -> int:
    return int(Declared(name, int, False, 0, low=low, high=high).checked(value))


def check_maze(maze: Maze) -> None:
    if maze.has_key or maze.has_obstacles:
        raise ValuelabError(
            "The studio cannot show keys, doors or patrols, so it has not opened this maze. "
            "Use valuelab play, train and watch for it."
        )
    rows, cols = maze.shape
    if max(rows, cols) > MAX_SIDE:
        raise ValuelabError(
            f"This maze is {rows}×{cols}, and the studio takes up to {MAX_SIDE}×{MAX_SIDE}. "
            "Use the command line for it."
        )
    most_badges = (MAX_STATES // (rows * cols)).bit_length() - 1
    if maze.flags > most_badges:
        raise ValuelabError(
            f"Each badge doubles the states, so the studio takes {most_badges} in a {rows}×{cols} maze. "
            "Remove some, or let badges respawn."
        )
    if len(maze.name) > MAX_NAME:
        raise ValuelabError(f"A maze's name can have up to {MAX_NAME} letters here. Shorten it.")
    check_settings(maze.rules)


def check_settings(settings: Settings) -> None:
    for name, value in settings.as_dict().items():
        _check_ceiling(name, value)


def typed(declared: Declared, value: object) -> object:
    """What was typed into a setting's box, checked against one range. An empty box gives the default."""
    if value is None:
        return None if declared.optional else declared.default
    _check_ceiling(declared.name, value)
    return declared._replace(high=CEILINGS.get(declared.name, declared.high)).checked(value)


def _check_ceiling(name: str, value: object) -> None:
    if name not in CEILINGS:
        return
    numbers = value if isinstance(value, tuple | list) else [value]
    if len(numbers) > MAX_LAYERS:
        raise ValuelabError(f"In the studio {name} takes up to {MAX_LAYERS} numbers.")
    if any(isinstance(number, int | float) and number > CEILINGS[name] for number in numbers):
        raise ValuelabError(f"In the studio {name} can be at most {CEILINGS[name]:,}.")
