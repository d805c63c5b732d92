import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valuelab.errors import ValuelabError
from valuelab.maze.generate import generate

STYLES = ("corridors", "rooms", "open")


def distances(maze):
    """Steps to each cell that a walker can enter, by plain breadth-first search."""
    letters = {(row, col): letter for row, text in enumerate(maze.rows) for col, letter in enumerate(text)}
    found, queue = {(0, 0): 0}, [(0, 0)]
    for row, col in queue:
        for cell in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
            if letters.get(cell, "#") != "#" and cell not in found:
                found[cell] = found[row, col] + 1
                if letters[cell] not in "HG":
                    queue.append(cell)
    return found


def assert_sound(maze, shape, badges, hells):
    assert maze.shape == shape
    assert [str(maze).count(letter) for letter in "SGBH"] == [1, 1, badges, hells]
    found = distances(maze)
    assert sum(maze.rows[row][col] == "B" for row, col in found) == badges
    assert found[shape[0] - 1, shape[1] - 1] <= maze.rules.max_steps


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(1, 14), st.integers(2, 14), st.sampled_from(STYLES), st.integers(0, 10**6), st.data())
def test_always_solvable_with_every_badge_in_reach(rows, cols, style, seed, data):
    badges = data.draw(st.integers(0, (rows + cols - 3)))
    hells = data.draw(st.integers(0, (rows - 1) * (cols - 1) // 4))
    assert_sound(generate((rows, cols), style, badges, hells, seed), (rows, cols), badges, hells)


@pytest.mark.parametrize("style", STYLES)
def test_the_seed_decides(style):
    first, other, again = (generate(15, style, 3, 5, seed, slip=0.1) for seed in (0, 1, 0))
    assert first == again != other
    assert first.rules.slip == 0.1


def test_styles_differ_in_how_much_is_wall():
    corridors, rooms, field = (str(generate(41, style)).count("#") / 41**2 for style in STYLES)
    assert corridors > 0.4 > rooms > 0.2 > field > 0.05


@pytest.mark.parametrize("seed", range(5))
def test_a_maze_can_be_filled_to_the_last_cell(seed):
    assert_sound(generate(4, "open", 5, 9, seed), (4, 4), 5, 9)


def test_a_long_way_gets_a_longer_step_limit():
    maze = generate((3, 1500), "corridors")
    assert_sound(maze, (3, 1500), 3, 5)
    assert maze.rules.max_steps == 2 * distances(maze)[2, 1499]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"size": 1}, "room for a start and a goal"),
        ({"size": 5000}, "limit is 4,000,000"),
        ({"style": "room"}, "Did you mean 'rooms'"),
        ({"badges": -1}, "badges must be a whole number"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"size": (1, 5), "badges": 4, "hells": 0}, "room for only 3 badges"),
        ({"size": (1, 5), "badges": 1, "hells": 1}, "room for only 0 hells"),
        ({"size": 30, "badges": 63}, "limit is 62"),
        ({"size": 30, "max_steps": 20}, "steps away"),
        ({"slipp": 0.1}, "Did you mean 'slip'"),
    ],
)
def test_impossible_requests(arguments, expected):
    with pytest.raises(ValuelabError, match=expected):
        generate(**arguments)
