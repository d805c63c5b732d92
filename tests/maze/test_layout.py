import pickle

import pytest

from valuelab.errors import ValuelabError
from valuelab.maze.layout import BADGE, Maze, Rules


def test_a_maze_knows_its_cells():
    maze = Maze(("S.B", "B#G"))
    assert (maze.shape, maze.flags, maze.cells(BADGE).tolist(), str(maze)) == ((2, 3), 2, [2, 3], "S.B\nB#G")
    assert not maze.grid.flags.writeable


def test_respawning_badges_need_no_flags():
    assert Maze(("S" + "B" * 100 + "G",), Rules(badges="respawn")).flags == 0


def test_mazes_are_equal_by_grid_and_rules():
    maze = Maze(("SG",), name="one")
    assert maze == Maze(("SG",), name="two") == pickle.loads(pickle.dumps(maze))
    assert maze != Maze(("SG",), Rules(slip=0.1))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ((), "no start"),
        (("S.",), "no goal"),
        (("SG", "."), "equally long"),
        (("SxG",), "made of the letters"),
        (("S" + "B" * 63 + "G",), "limit is 62"),
        (("." * 2001,) * 2000, "limit is 4,000,000"),
    ],
)
def test_invalid_mazes(rows, expected):
    with pytest.raises(ValuelabError, match=expected):
        Maze(rows)
