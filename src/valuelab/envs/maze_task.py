"""A maze as a task: it steps at compiled speed, and its model is known."""

import dataclasses
import functools
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.fingerprint import changed_settings
from valuelab.envs.indexer import MAX_TABLE, Indexer
from valuelab.envs.spaces import Spaces, in_full
from valuelab.envs.steps import Observation
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, index, rarely
from valuelab.maze.blocking_patrols import with_blocking_patrols
from valuelab.maze.cells import CELLS
from valuelab.maze.dynamics import CAUGHT, Dynamics, observations_of
from valuelab.maze.files import BUILT_IN, load_maze, to_toml
from valuelab.maze.hidden_state import hidden_parts, hidden_state
from valuelab.maze.layout import ACTIONS, FLOOR, MOVES, START, Maze, Observe, Rules
from valuelab.maze.locked_doors import with_locked_doors
from valuelab.maze.model import build_model
from valuelab.mdp.findings import Finding
from valuelab.mdp.model import MAX_STATES
from valuelab.state import Unsaved, in_range
from valuelab.uniforms import Uniforms

MAZE_FILE = "maze.toml"
_SPELT_CELLS = 1000  # A maze up to this size is written into a command, which then needs no file.
_CELL, _MEMORY, _TURN = range(3)
_ALL_ALLOWED: Any = (True,) * len(ACTIONS)

# Agents that see one maze in different ways share its model.
_model_of = functools.lru_cache(maxsize=2)(build_model)


@compiled
class MazeSimulator(NamedTuple):
    dynamics: Unsaved[Dynamics]
    rng: Uniforms
    now: Ints
    numbers: Floats  # [turn, number]: this observation and the last take turns.
    shows_numbers: tuple[bool, ...]  # Empty for no. A tuple's length is known when compiling.
    row_flags: int  # How many of the flags a table's row tells apart.
    row_phases: int  # And how many phases: all, or else 1.

    def reset(self) -> None:
        self._arrive(self.dynamics.start_cell(self.rng.random()), 0)

    def observe(self) -> Observation:
        memory, dynamics = self.now[_MEMORY], self.dynamics
        flags = memory & ((1 << dynamics.flags) - 1) if len(dynamics.has_obstacles) else memory
        row = self.now[_CELL] << self.row_flags | flags >> (dynamics.flags - self.row_flags)
        if len(dynamics.has_obstacles) and self.row_phases > 1:
            row = row * self.row_phases + dynamics.phase(memory)
        return Observation(index(row), self.numbers[self.now[_TURN]], _ALL_ALLOWED)

    def step(self, action: int) -> tuple[float, bool, bool]:
        direction = (
            self.dynamics.direction(action, self.rng.random()) if rarely(self.dynamics.slip > 0) else action
        )
        cell, memory, reward, terminated = self.dynamics.move(
            index(self.now[_CELL]), self.now[_MEMORY], index(direction)
        )
        self._arrive(cell, memory)
        return reward, terminated, False

    def succeeded(self) -> bool:
        return bool(self.dynamics.has_won(self.now[_CELL], self.now[_MEMORY]))

    def state(self) -> tuple[int, int]:
        """The cell, and a memory that only `Dynamics` can read."""
        return int(self.now[_CELL]), int(self.now[_MEMORY])

    def is_sound(self, rows: int, actions: int) -> bool:
        cells, period, now = len(self.dynamics.ends), self.dynamics.period, self.now.copy()
        if self.dynamics.patrols:
            now[_MEMORY] &= ~CAUGHT
        limits = cells, period << self.dynamics.flags, len(self.numbers)
        return in_range(now, limits) and in_range(self.numbers, max(cells, period))

    def _arrive(self, cell: int, memory: int) -> None:
        if len(self.shows_numbers):
            self.now[_TURN] ^= 1
            self.dynamics.show(cell, memory, self.numbers[self.now[_TURN]])
        self.now[_CELL], self.now[_MEMORY] = cell, memory


class MazeTask(Task):
    kind = "maze"
    has_goal, failure, failure_label = True, "walks into hell", "hell"
    why_no_model = f"The maze has over {MAX_STATES:,} states, so grades come from sampled episodes."

    def __init__(self, maze: Maze, observe: Observe | None = None, notes: tuple[str, ...] = ()) -> None:
        """`observe` is what an agent sees unless it asks otherwise; by default, everything."""
        self.maze, self.name, self.observe, self.notes = maze, maze.name, observe, notes
        self.rules = maze.rules
        if maze.rules.patrols:
            self.failure, self.failure_label = "is caught or walks into hell", "caught or hell"
        sizes = np.array(maze.observation_sizes(observe or "full"), float)
        self.spaces = Spaces(
            len(ACTIONS), 0 * sizes, sizes - 1, sizes > 0, sizes.shape, max_steps=maze.rules.max_steps
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Its model is quicker built than sent."""
        return MazeTask, (self.maze, self.observe, self.notes)

    def hidden_by_position(self) -> str:
        return " or ".join(hidden_parts(self.maze))

    def with_rules(self, **changes: Any) -> "MazeTask":
        return MazeTask(load_maze(self.maze, **changes), self.observe) if changes else self

    def observed(self, observe: Observe | None, tabular: bool) -> "MazeTask":
        observe, notes = observe or self.observe, tuple[str, ...]()
        entries = math.prod(self.maze.observation_sizes("full")) * len(ACTIONS)
        if tabular and entries > MAX_TABLE and observe != "position":
            maze, period = self.maze, self.maze.rules.patrols.period
            parts = [f"{len(maze.collectables)} badges"] * bool(maze.collectables)
            parts += ["a key"] * maze.has_key + [f"{period:,} phases of the patrols"] * (period > 1)
            reason = f"A table over {' and '.join(parts)} would pass the limit of {MAX_TABLE:,} entries."
            if observe == "full":
                raise ValuelabError(f"{reason} Observe the position only, or train dqn.")
            observe, notes = "position", (f"{reason} Tabular agents observe the position only.",)
        observe = observe or "full"
        return self if observe == self.observe and not notes else MazeTask(self.maze, observe, notes)

    @functools.cached_property
    def dynamics(self) -> Dynamics:
        return Dynamics.of(self.maze)

    @functools.cached_property
    def truth(self) -> Truth | None:
        built = _model_of(self.maze)
        if built is None:
            self.notes += (self.why_no_model,)
            return None
        cells, memory, seen = built.grid.cell, built.memory, np.arange(built.model.states)
        if self.observe == "position":
            cells, seen = np.unique(cells, return_inverse=True)
            memory = 0 * cells
        return Truth(
            built.model, observations_of(self.dynamics, cells, memory, self.spaces.width), seen, built.grid
        )

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> MazeSimulator:
        numbers = np.zeros((2, self.spaces.width * needs_numbers))
        now, row_flags = np.zeros(3, int), min(len(indexer.digits) - 2, self.maze.flags)
        row_phases = math.prod(indexer.digits[2 + row_flags :].tolist())
        return MazeSimulator(
            self.dynamics, Uniforms.of(rng), now, numbers, (True,) * needs_numbers, row_flags, row_phases
        )

    def make_env(self, **rendering: Any) -> gym.Env[Any, Any]:
        from valuelab.maze.env import MazeEnv

        return MazeEnv(maze=self.maze, observe=self.observe or "full", **rendering)

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        return self.make_env(render_mode="rgb_array", sprites=sprites)

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        return {"kind": self.kind, "name": self.name, "observe": self.observe}, {
            MAZE_FILE: to_toml(self.maze)
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], folder: Path) -> "MazeTask":
        if record.get("observe", "") not in (None, "position", "full"):
            raise ValuelabError(f"{folder} is damaged: it does not say what was observed. Copy it again.")
        maze = load_maze(folder / MAZE_FILE)
        return cls(Maze(maze.rows, maze.rules, record["name"]), record["observe"])

    def changes_since(self, folder: Path, is_mended: bool = False) -> list[str]:
        if not (folder / MAZE_FILE).is_file():
            return []
        old = load_maze(folder / MAZE_FILE)
        before, now = old.rules.as_dict(), self.maze.rules.as_dict()
        found = ["its layout is not the same"] if old.rows != self.maze.rows else []
        return found + list(changed_settings(before, now))

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        found = super().findings(gamma, thorough)
        if self.maze.has_obstacles:
            found = with_locked_doors(found, self.maze, _model_of(self.maze))
            found = with_blocking_patrols(found, self.maze)
        if thorough and self.observe != "full":
            found += filter(None, [hidden_state(self.maze, _model_of(self.maze), gamma)])
        return found

    def whole_map(self) -> Truth | None:
        if not (self.truth and self.truth.grid) or self.truth.grid.stages:  # They may lead to the rest.
            return None
        sealed = self.maze.grid == FLOOR
        sealed.flat[self.truth.grid.cell] = False
        if not sealed.any():
            return None
        letters = np.where(sealed, START, self.maze.grid)  # A model is built outwards from the starts.
        rows = tuple(row.tobytes().decode() for row in letters)
        whole = MazeTask(Maze(rows, self.maze.rules), self.observe).truth
        if not (whole and whole.grid):
            return None
        start = np.where(sealed.flat[whole.grid.cell], 0, whole.model.start)
        model = dataclasses.replace(whole.model, start=start / start.sum())
        return dataclasses.replace(
            whole, model=model, grid=dataclasses.replace(whole.grid, letters=self.maze.grid)
        )

    def moves(self) -> list[tuple[int, int]]:
        return list(MOVES)

    def describe(self, observation: Floats) -> str:
        place = "cell ({}, {})".format(*in_full(observation[:2]))
        if len(observation) == 2:
            return place
        badges = len(self.maze.collectables)
        if badges:
            place += f" with badge flags {' '.join(in_full(observation[: 2 + badges])[2:])}"
        if self.maze.has_key:
            place += f"{',' * bool(badges)} {'with' if observation[2 + badges] else 'without'} the key"
        return place + f" at phase {observation[-1]:.0f}" * bool(self.maze.rules.patrols)

    def game(self) -> Callable[[Path | None, float | None, int | None], float | None]:
        from valuelab.maze.view.play import play

        return functools.partial(play, self.maze)

    def facts(self) -> dict[str, Any]:
        notable = (kind for kind in CELLS if kind.reward is not None or kind.effect == "locked")
        counts = {
            kind.name + " cell" * (kind.phrase == kind.name): len(self.maze.cells(kind.code))
            for kind in sorted(notable, key=lambda kind: kind.effect != "wins")
        } | {"patrol": len(self.maze.rules.patrols)}
        holds = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count]
        size = "{} × {}".format(*self.maze.shape)
        rules = self.maze.stated_rules()
        if "patrols" in rules:
            rules["patrols"] = str(rules["patrols"])
        return {"maze": size, "holds": ", ".join(holds), **rules}

    def picture(self) -> bytes:
        return self.maze._repr_png_()

    def command_line(self, folder: Path | None) -> tuple[str, tuple[str, ...]]:
        maze = self.maze
        is_built_in = maze.name in BUILT_IN and load_maze(maze.name).rows == maze.rows
        usual = (load_maze(maze.name).rules if is_built_in else Rules()).as_dict()
        rules = {name: value for name, value in maze.rules.as_dict().items() if value != usual[name]}
        if is_built_in:
            return maze.name, tuple(f"{name}={value}" for name, value in rules.items())
        if folder and maze.grid.size > _SPELT_CELLS:
            return str(folder / MAZE_FILE), ()
        entries = {"name": maze.name, **rules}.items()
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entries]
        return "\n".join([*lines, 'layout = """', f'{maze}"""']), ()

    def continuing(self, old: "MazeTask", env: MazeSimulator) -> MazeSimulator | None:
        """The simulator of a maze before an edit, moved into this one in mid-episode.

        None if its observations would no longer mean the same.
        """
        sees_memory = max(self.spaces.width, old.spaces.width) > 2
        if self.maze.shape != old.maze.shape or (sees_memory and _places(self.maze) != _places(old.maze)):
            return None
        env.now[_MEMORY] = self.dynamics.badge_bit[env.dynamics.badge_bit & env.now[_MEMORY] > 0].sum()
        return env._replace(dynamics=self.dynamics)

    def rows_before(self, old: "MazeTask", digits: list[int], old_digits: list[int]) -> Ints:
        """[row of a table]: the row for the same state before an edit, or −1. `digits` are the table's axes.

        A collectable that is gone counts as not collected.
        """
        row, col, *flags = np.unravel_index(np.arange(math.prod(digits)), digits)
        flag_at = dict(zip(_places(self.maze), flags, strict=False))
        old_flags = [flag_at.get(place, 0 * row) for place in _places(old.maze)[: len(old_digits) - 2]]
        rows = np.ravel_multi_index([row, col, *old_flags], old_digits, mode="clip")
        return np.where((row < old_digits[0]) & (col < old_digits[1]), rows, -1)


def _places(maze: Maze) -> list[tuple[int, int]]:
    return [divmod(cell, maze.shape[1]) for cell in maze.collectables]
