from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valuelab.maze.dynamics import Dynamics
from valuelab.maze.layout import Maze, Rules


def slow_walk(rows, respawn, directions):
    """The rules as the manual states them: each move's (row, col), flags, reward and whether it ends."""
    letters = {(row, col): letter for row, text in enumerate(rows) for col, letter in enumerate(text)}
    here, taken = (0, 0), set()
    badges = [] if respawn else [cell for cell, letter in letters.items() if letter == "B"]
    for direction in directions:
        row, col = here
        there = [(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)][direction]
        prize = 0
        if letters.get(there, "#") != "#":
            here = there
            prize = {"B": 2 * (respawn or here not in taken), "H": -5, "G": 50}.get(letters[here], 0)
            taken.add(here)
        yield [*here, *(cell in taken for cell in badges)], prize - 0.05, letters[here] in "HG"
        if letters[here] in "HG":
            return


@settings(derandomize=True, deadline=None)
@given(st.text("..#BBH", min_size=10, max_size=10), st.booleans(), st.lists(st.integers(0, 3), min_size=30))
def test_moves_agree_with_the_slow_rules(middle, respawn, directions):
    rows = ("S" + middle[:3], middle[3:7], middle[7:] + "G")
    maze = Maze(rows, Rules(badges="respawn" if respawn else "once"))
    dynamics, cell, held, seen = Dynamics.of(maze), 0, 0, np.zeros(2 + maze.flags, int)
    for direction, expected in zip(directions, slow_walk(rows, respawn, directions), strict=False):
        cell, held, reward, ends = dynamics.move(cell, held, direction)
        dynamics.show(cell, held, seen)
        assert (seen.tolist(), pytest.approx(reward), ends) == expected


@pytest.mark.parametrize(("action", "sides"), [(0, (2, 3)), (1, (2, 3)), (2, (0, 1)), (3, (0, 1))])
def test_a_slip_goes_to_each_side_equally(action, sides):
    dynamics = Dynamics.of(Maze(("SG",), Rules(slip=0.2)))
    counts = Counter(dynamics.direction(action, (draw + 0.5) / 100) for draw in range(100))
    assert counts == {action: 80, sides[0]: 10, sides[1]: 10}


def test_starts_share_the_draws():
    dynamics = Dynamics.of(Maze(("S.S", "GS.")))
    assert [dynamics.start_cell(draw) for draw in (0, 0.33, 0.34, 0.67, np.nextafter(1, 0))] == [
        0,
        0,
        2,
        4,
        4,
    ]


def test_the_most_badges_fit_in_one_integer():
    dynamics, held, seen = Dynamics.of(Maze(("S" + "B" * 62 + "G",))), 0, np.zeros(64, int)
    for cell in range(62):
        held = dynamics.move(cell, held, 3)[1]
    dynamics.show(62, held, seen)
    assert (held, seen.tolist()) == (2**62 - 1, [0, 62] + [1] * 62)
