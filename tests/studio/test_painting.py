import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.studio import limits
from valuelab.studio.editing.controls import listed_agents
from valuelab.studio.editing.design import TabDesign, listed_agent
from valuelab.studio.editing.painting import cleared, paint, resize

MAZE = vl.load_maze("S.B\n.#H\n..G", slip=0.1)


def test_a_stroke_paints_its_cells_and_spares_the_only_start():
    painted = paint(MAZE, "#", [0, 1, 2], several=False)
    assert painted.rows == ("S##", ".#H", "..G")
    assert painted.rules == MAZE.rules


def test_a_goal_moves_unless_there_may_be_several():
    assert paint(MAZE, "G", [3, 6], several=False).rows == ("S.B", ".#H", "G..")
    assert paint(MAZE, "G", [3, 6], several=True).rows == ("S.B", "G#H", "G.G")


@pytest.mark.parametrize(
    ("brush", "cells", "message"),
    [(".", [8], "needs a goal"), ("G", [0], "needs a start"), ("#", [9], "0 to 8"), ("S.", [1], "brush")],
)
def test_a_bad_stroke_is_refused(brush, cells, message):
    with pytest.raises(vl.ValuelabError, match=message):
        paint(MAZE, brush, cells, several=False)


def test_resizing_pads_and_crops():
    assert resize(MAZE, 4, 4).rows == ("S.B.", ".#H.", "..G.", "....")
    assert resize(MAZE, 2, 2).rows == ("S.", ".G")
    assert cleared(MAZE).rows == ("S..", "...", "..G")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("SG.#", min_size=14, max_size=14), st.integers(2, 5), st.integers(2, 5))
def test_any_resize_keeps_a_start_and_a_goal(letters, rows, cols):
    letters += "SG"
    resized = resize(vl.Maze(tuple(letters[at : at + 4] for at in range(0, 16, 4))), rows, cols)
    assert resized.shape == (rows, cols)
    assert {"S", "G"} <= set(str(resized))


def test_the_limits_on_a_maze():
    field = resize(cleared(MAZE), 30, 30)
    limits.check_maze(paint(field, "B", range(100, 108), several=False))
    crowded = paint(field, "B", range(100, 109), several=False)
    with pytest.raises(vl.ValuelabError, match="takes 8 in a 30×30"):
        limits.check_maze(crowded)
    limits.check_maze(vl.load_maze(crowded, badges="respawn"))
    with pytest.raises(vl.ValuelabError, match="2 to 50"):
        resize(MAZE, 10**9, 5)


@pytest.mark.parametrize("name", listed_agents())
def test_the_limits_admit_the_defaults_for_the_largest_maze(name):
    """Otherwise a run saved from the studio could not be opened in it."""
    maze = resize(MAZE, limits.MAX_SIDE, limits.MAX_SIDE)
    (described,) = TabDesign(maze, (AGENTS[name](),)).described()["agents"]
    assert TabDesign(maze, (listed_agent(name, described["suited"]),)).agents[0].name == name
