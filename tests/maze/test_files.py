import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze, to_toml
from valuelab.maze.layout import Maze, Rules

ROWS = ("S.#B", "....", ".H.G")
CLEAN = "\n".join(ROWS) + "\n"


def refusal(source, **rules):
    with pytest.raises(ValuelabError) as caught:
        load_maze(source, **rules)
    return str(caught.value)


def test_forest_is_built_in():
    forest = load_maze("forest")
    assert (forest.name, forest.shape, forest.flags, forest.rules) == ("forest", (10, 10), 5, Rules())
    assert forest.rows[0] == "S...B...B."


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\n\nS.#B\n\n....\n \t\n.H.G\n\n",
        "    S.#B  \n\t....\t\n  .H.G",
        "\tS.#B\n\t....\n\t.H.G\n",
        "sf#b\nFFFF\n.h.g",
        "S . # B\n. . . .\n.  H  .  G\n",
        "Maze\n" + CLEAN,
        "My maze, version 2\nby Zoë\n\n" + CLEAN,
        "# Forest maze\n" + CLEAN,
        "Level 1\n=======\n" + CLEAN,
        "S,,#,B\n,,,\n,H,,G\n",
        "S;;#;B\n;;;\n\n;H;;G\n",
        "S\t\t#\tB\n\t\t\t\n\tH\t\tG\n",
        '"S","","#","B"\n"","","",""\n"","H","","G"\n',
        "S, , #, B\n , , , \n , H, , G\n",
        "My maze,,,\nS,,#,B\n,,,\n,H,,G\n",
        "sep=;\nS;;#;B\n;;;\n;H;;G\n",
        "My maze,,,,,\n,,,,,\n,S,.,#,B,\n,.,.,.,.,\n,.,H,.,G,\n,,,,,\n",
        'layout = """\n  S.#B\n  ....\n  .H.G\n"""\n',
    ],
)
def test_people_s_ways_of_writing_read_as_the_clean_grid(text, tmp_path):
    path = tmp_path / "mine.txt"
    path.write_bytes(text.encode())
    assert load_maze(text) == load_maze(path) == load_maze(str(path)) == Maze(ROWS)
    assert load_maze(path).name == "mine"


def test_a_row_of_walls_is_no_comment():
    assert load_maze("# # #\nS . G\n###").rows == ("###", "S.G", "###")


def test_one_line_is_grid_text():
    assert load_maze("s.b.g").rows == ("S.B.G",)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S..\n.X.\n..G", "line 2, column 2: unknown letter 'X'"),
        ("Title\n\n  S . .\n  . . ?\n  . . G", "line 4, column 7: unknown letter '?'"),
        ("S.x.G", "line 1, column 3: unknown letter 'x'"),
        ("S,,\n,X,\n,,G", "line 2, column 2 (cell 2): unknown letter 'X'"),
        ("S,,\n,##,\n,,G", "line 2, column 2 (cell 2): '##' is in one cell"),
        ("S..\n.,.\n..G", "line 2, column 2: unknown letter ','"),
        ("S..\n..\n..G", "line 2, column 3: this row has 2 cells, but line 1 has 3"),
        ("S...\n...\n..G", "line 1, column 4: this row has 4 cells, but line 2 has 3"),
        ("S,,\n#,\n,,G", "line 2, column 3 (cell 2): this row has 2 cells"),
        ("S #.\n.. G", "line 1, column 2: a space is not a cell"),
        ("S.G\nThe end", "line 2, column 1: unknown letter 'T'"),
        ("...\n..G", "no start"),
        ("S..\n...", "no goal"),
        ("", "holds no grid"),
        (",,\n,,\n", "holds no grid"),
        ("My maze,,\n,,\nS,,G", "line 2, column 1 (cell 1): this row is empty"),
        ("S,,G\n,,\n", "line 2, column 1 (cell 1): this row is empty"),
        ("S,.,.\n,,\n.,.,G", "line 2, column 1 (cell 1): this row is empty"),
        ("S,,G,\n,#,,\n", "line 1, column 6 (cell 4): this column is empty"),
    ],
)
def test_a_bad_grid_is_refused_with_its_place(text, expected):
    assert expected in refusal(text)


@pytest.mark.parametrize(
    "first",
    [
        "..x.",
        ".xy.",
        ".xyz",
        "XXXX",
        "XOXO",
        "0000",
        "----",
        "..x",
        "…#",
        ". . x .",
        ". wall . #",
        ".... top row",
    ],
)
def test_a_mistyped_first_row_is_never_a_title(first):
    assert "line 1, column" in refusal(f"{first}\nS...\n...G")


@pytest.mark.parametrize("first", ["x,,,", "wall,,#,", ",,wall,", "A,B,C,D", "0,1,2,3"])
def test_nor_is_it_in_a_spreadsheet(first):
    assert "line 1, column" in refusal(f"{first}\nS,,,\n,,,G")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('slip = 0.1\nlayout = """\nS..\n .x.\n..G"""', "line 4, column 3: unknown letter 'x'"),
        ("layout = '''S?.\n..G'''", "line 1, column 14: unknown letter '?'"),
        (
            'layout = "SG"\n  step_rewrad = 1',
            "line 2, column 3: Unknown rule 'step_rewrad'. Did you mean 'step_reward'?",
        ),
        ('layout = "SG"\nslip = 2', "line 2, column 1: slip must be a number from 0 to 1, not 2"),
        ('layout = "SG"\nbadges = "respwan"', "Did you mean 'respawn'?"),
        ('layout = "SG"\n[rules]\nslip = 0.1', "line 2, column 2: A maze file has no sections"),
        ('layuot = "SG"', "Did you mean 'layout'?"),
        ('layout = ["SG"]', "layout must be text"),
        ("slip = 0.1", "has no layout"),
        ('layout = "SG"\nslip = 0,2', "line 2, column 9"),
    ],
)
def test_bad_toml_is_refused_with_its_place(text, expected, tmp_path):
    path = tmp_path / "maze.toml"
    path.write_text(text)
    assert expected in refusal(path)


def test_keywords_override_the_file_s_rules():
    maze = load_maze('slip = 0.1\nmax_steps = 9\nlayout = "SG"', slip=0.3)
    assert maze.rules == Rules(slip=0.3, max_steps=9)
    assert load_maze(maze, max_steps=5).rules == Rules(slip=0.3, max_steps=5)
    assert "Did you mean 'slip'?" in refusal("forest", slipp=0.1)


def test_keywords_apply_before_the_badge_limit():
    text = "S" + "B" * 63 + "G"
    assert "63 badges" in refusal(text)
    assert load_maze(text, badges="respawn").flags == 0


def test_what_cannot_be_read_says_why(tmp_path):
    (tmp_path / "level.txt").write_bytes(b"PK\3\4\24\0\6\0")
    assert "Did you mean 'forest'?" in refusal("forrest")
    assert "Did you mean" in refusal(tmp_path / "levle.txt")
    assert "There is no file" in refusal(tmp_path / "nowhere" / "level.txt")
    assert "not a text file" in refusal(tmp_path / "level.txt")
    assert "Cannot read" in refusal(tmp_path)
    assert "not int" in refusal(3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings_of_notepad_and_excel(encoding, tmp_path):
    (path := tmp_path / "maze.txt").write_text(f"Forêt noire\n{CLEAN}", encoding, newline="\r\n")
    assert load_maze(path).rows == ROWS


def test_a_cell_in_another_encoding_is_named(tmp_path):
    (path := tmp_path / "maze.txt").write_text("S.\n·G", "cp1252")
    assert "line 2, column 1: this character is not UTF-8" in refusal(path)


def test_odd_paths_and_rules_get_a_message():
    assert "There is no file" in refusal("x" * 5000 + "/maze.txt")
    with pytest.raises(ValuelabError, match="Unknown rule 'source'"):
        load_maze("forest", source=1)


def test_the_size_limit():
    assert load_maze("SG" + "." * 998 + ("\n" + "." * 1000) * 999).shape == (1000, 1000)
    too_large = ("." * 2100 + "\n") * 2100
    for text in (too_large, f'layout = """{too_large}"""', "SG\n" + "." * 30_000_000):
        assert "limit is 4,000,000" in refusal(text)


rewards = st.floats(-1e9, 1e9)
mazes = st.builds(
    Maze,
    st.lists(st.text("S.#BHG", min_size=3, max_size=3), max_size=5).map(lambda rows: (*rows, "S.G")),
    st.builds(Rules, step_reward=rewards, goal_reward=rewards, slip=st.floats(0, 1)),
    st.text(),
)


@settings(derandomize=True, deadline=None)
@given(mazes)
@example(Maze(ROWS, name="\x7f"))
def test_toml_round_trips(maze):
    loaded = load_maze(to_toml(maze))
    assert (loaded, loaded.name) == (maze, maze.name)
    assert all(f"\n{rule} = " in to_toml(maze) for rule in Rules.declared())


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text('SG.#fx ,;\t\n\r"\xa0\u2003ſ', max_size=20))
def test_any_text_gives_a_maze_or_a_message(text):
    try:
        maze = load_maze(text + "\n")
    except ValuelabError:
        return
    assert str(maze).count("#") == text.count("#") or "x" in text


@pytest.mark.parametrize("first", ["slip=0.2", "Slip: 0.2", "badges = respawn", "max_steps,50,,"])
def test_a_rule_above_a_bare_grid_is_never_dropped_as_a_title(first):
    assert "line 2, column 1: a bare grid holds no rules" in refusal(f"My maze\n{first}\nS...\n...G")


@pytest.mark.parametrize("title", ["Badges, walls and pits", "Slip: the icy level"])
def test_a_title_may_mention_a_rule(title):
    assert load_maze(f"{title}\nS...\n...G").rows == ("S...", "...G")


STRAY = [*"\"'=[]{}\\#\n\0.é", "", '"""', "nan", "-1", "1e999", "true", "[" * 600, "1979-05-27", "slip"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.integers(0, 180), st.integers(0, 12), st.sampled_from(STRAY))
def test_damaged_toml_gives_a_maze_that_can_be_saved_or_a_message(at, lost, stray):
    text = to_toml(Maze(ROWS))
    try:
        maze = load_maze(text[:at] + stray + text[at + lost :])
    except ValuelabError:
        return
    assert load_maze(to_toml(maze)) == maze
