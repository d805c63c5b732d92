"""A maze: the grid of cells and the rules of play."""

import dataclasses
import functools
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from valuelab.arrays import Bools, Ints
from valuelab.errors import ValuelabError
from valuelab.maze.cells import CELLS, Effect
from valuelab.maze.patrols import Patrols
from valuelab.settings import Settings, setting

START, FLOOR, WALL, BADGE, KEY, DOOR, MUD, HELL, GOAL = b"S.#BKDMHG"
LETTERS = bytes(kind.code for kind in CELLS)
ACTIONS = ("up", "down", "left", "right")
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))

MAX_CELLS = 4_000_000
MAX_BADGES = 62  # The badges held, the key and the phase share one integer. Respawning badges have no limit.
MAX_REWARD = 1e9

Observe = Literal["position", "full"]


def _reward_rules() -> Any:
    """A base class with a rule for each reward: `step_reward`, `badge_reward` and so on."""
    rewards = {"step_reward": (-0.05, "Paid on every step, the last one too.")}
    for kind in CELLS:
        if kind.reward is not None:
            ending = ", which ends the episode" * (kind.effect in ("loses", "wins"))
            once = " for the first time" * (kind.effect == "unlocks")
            rewards[kind.rule] = kind.reward, f"Paid on entering {kind.phrase}{once}{ending}."
    rules = {name: setting(*said, low=-MAX_REWARD, high=MAX_REWARD) for name, said in rewards.items()}
    return type("Rewards", (Settings,), {**rules, "__annotations__": dict.fromkeys(rules, float)})


class Rules(_reward_rules(), Settings):  # type: ignore[misc]
    _kind = "rule"

    badges: Literal["once", "respawn"] = setting("once", "A badge pays once an episode, or at each entry.")
    slip: float = setting(0.0, "The chance that a move goes sideways, half to each side.", low=0, high=1)
    max_steps: int = setting(1000, "An episode is cut short after this many steps.", low=1, high=1_000_000)
    patrols: Patrols = setting(Patrols(), "A cycle of cells for each enemy.")


@dataclasses.dataclass(frozen=True)
class Maze:
    """A valid maze. `rows` holds one clean string of `LETTERS` a row; `files` reads what people write."""

    rows: tuple[str, ...]
    rules: Rules = dataclasses.field(default_factory=Rules)
    name: str = dataclasses.field(default="maze", compare=False)

    def __post_init__(self) -> None:
        check_size(len(self.rows), len(self.rows[0]) if self.rows else 0)
        letters = "".join(self.rows)
        if len({len(row) for row in self.rows}) > 1 or set(letters) - set(LETTERS.decode()):
            known = " ".join(LETTERS.decode())
            raise ValuelabError(f"A maze's rows must be equally long, and made of the letters {known}.")
        for letter, role in (("S", "start"), ("G", "goal")):
            if letter not in letters:
                raise ValuelabError(f"The maze has no {role}. Mark at least one cell with {letter}.")
        most = MAX_BADGES - self.has_key - (self.rules.patrols.period - 1).bit_length()
        if len(self.collectables) > most:
            raise ValuelabError(
                f"The maze has {len(self.collectables):,} badges, and the limit is {most}. "
                'Remove some, or set badges = "respawn".'
            )
        if self.rules.patrols:
            self.rules.patrols.check_on(self.where("blocks").reshape(self.shape))

    def __str__(self) -> str:
        return "\n".join(self.rows)

    def _repr_png_(self) -> bytes:
        """A notebook shows the maze as the game does."""
        from valuelab.maze.view.painter import still_png

        return still_png(self)

    @functools.cached_property
    def grid(self) -> NDArray[np.uint8]:
        """The letters' codes, rows × cols, read-only."""
        return np.frombuffer("".join(self.rows).encode(), np.uint8).reshape(self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @functools.cached_property
    def collectables(self) -> list[int]:
        """The cells whose badges the true state remembers, in reading order."""
        return np.flatnonzero(self.where("collected")).tolist() if self.rules.badges == "once" else []

    @functools.cached_property
    def has_key(self) -> bool:
        return bool(self.where("unlocks").any())

    @functools.cached_property
    def has_obstacles(self) -> bool:
        """Whether it has doors or patrols, so that where a move leads depends on the past."""
        return bool(self.rules.patrols or self.where("locked").any())

    @property
    def flags(self) -> int:
        """One for each collectable, and then one for all of the keys."""
        return len(self.collectables) + self.has_key

    def stated_rules(self) -> dict[str, Any]:
        """Its rules, less the defaults for things that most mazes, and this one, do not have."""
        absent = [kind.rule for kind in CELLS if kind.is_extra and kind.code not in self.grid] + ["patrols"]
        rules, usual = self.rules.as_dict(), Rules().as_dict()
        return {name: value for name, value in rules.items() if name not in absent or value != usual[name]}

    def observation_sizes(self, observe: Observe) -> list[int]:
        """How many values each number of an observation takes, as `Dynamics.show` writes them."""
        phases = [self.rules.patrols.period] if self.rules.patrols else []
        return [*self.shape] + ([2] * self.flags + phases if observe == "full" else [])

    def where(self, *effects: Effect) -> Bools:
        """[cell]: whether entering it has one of these effects."""
        found = np.zeros(self.grid.size, bool)
        for kind in CELLS:
            if kind.effect in effects:
                found |= self.grid.ravel() == kind.code
        return found

    def cells(self, letter: int) -> Ints:
        """The cells that hold this letter, each as row × cols + col, in reading order."""
        return np.flatnonzero(self.grid == letter)


def check_size(rows: int, cols: int) -> None:
    """Refuse a size before anything of that size is built."""
    if rows * cols > MAX_CELLS:
        raise ValuelabError(
            f"A {rows:,}×{cols:,} maze has {rows * cols:,} cells, and the limit is {MAX_CELLS:,}. "
            "Make it smaller."
        )
