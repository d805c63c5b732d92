import pytest

from valuelab.errors import ValuelabError
from valuelab.maze.grid_text import Alphabet, read_grid

ARROWS = Alphabet({"U": "U", "↑": "U", "R": "R", "→": "R", "#": "#"}, blank="#", legend="arrows")


@pytest.mark.parametrize("text", ["RU\n#R", "My policy\n→ ↑\n# r", "→,u\n,R"])
def test_any_alphabet_is_read_alike(text):
    assert read_grid(text, ARROWS, "policy.txt") == ("RU", "#R")


def test_messages_name_the_source_and_the_alphabet():
    with pytest.raises(ValuelabError, match=r"policy.txt, line 2, column 1: unknown letter 'S'. Use arrows."):
        read_grid("RU\nSR", ARROWS, "policy.txt")
