import pytest
from sweep_files import GRID, SEARCH

import valuelab as vl
from valuelab.experiments.sweep.axes import axis_of

MISTAKES = [
    (
        "[grid]\ngamma = [0.9]\nlearnig_rate = [0.1]",
        r"line 3: Unknown setting .* Did you mean 'learning_rate'",
    ),
    ("\n\nsedes = 3\n[grid]\ngamma = [0.9]", "line 3: Unknown key 'sedes'. Did you mean 'seeds'"),
    ("seeds = 3\n[gird]\ngamma = [0.9]", "line 2: .* Did you mean 'grid'"),
    ("steps = 3\n[grid]\ngamma = [0.9]", r"line 1: .* go under \[fixed\]"),
    ('agent = "sarsar"\n[grid]\ngamma = [0.9]', "line 1: .* Did you mean 'sarsa'"),
    ('env = "forrest"\n[grid]\ngamma = [0.9]', "line 1: .* Did you mean 'forest'"),
    ("[grid]\ngamma = [0.5, 1.5]", "line 2: gamma must be a number from 0 to 1, not 1.5"),
    ("[grid]\nslip = [0,0, 0,1]", "line 2: slip has a value twice"),
    ("[grid]\ngamma = 0.5", "line 2: gamma needs a list"),
    ("[grid]\ngamma = []", "line 2: gamma needs a list"),
    ("[grid]\ngamma = [.5]", "not valid TOML: .*line 2"),
    ("[grid]\ngamma = { low = 0, hihg = 1 }", "line 2: .* Did you mean 'high'"),
    ("[grid]\ngamma = { low = 0, high = 1, log = true }", "must begin above 0"),
    ("[grid]\ngamma = { high = 1 }", "needs a low and a greater high"),
    ("[grid]\nexploration = { low = 0, high = 1 }", "List its values"),
    ("[grid]\nseed = [1, 2]", "line 2: seed belongs above the first section"),
    ("[fixed]\ngamma = 0.5\n[grid]\ngamma = [0.9]", r"line 4: gamma belongs under \[fixed\]"),
    ("[grid]\nsteps = [5]\nepisodes = [5]", "steps or episodes, not both"),
    ("[grid]\nsteps = [5]\n[search]\ngamma = [0.5]", r"Move steps to \[search\]"),
    ("trials = 5\n[grid]\ngamma = [0.9]", r"line 1: trials is for a \[search\]"),
    ('env = "cliff-walking"\n[grid]\nslip = [0.1]', "line 3: slip is a maze's rule"),
    ("seeds = 3\n", "varies nothing"),
    ("seeds = 100_000\n[grid]\ngamma = [0, 0.5, 1]", "300,000 runs, and the limit is 200,000"),
    ("[grid]\nslip = { low = 0, high = 1, count = 101 }", "101 variations of the maze, and the limit is 100"),
    ("[grid]\nslip = { low = 0, high = 1, count = 1e15 }", "count must be a whole number from 2 to 10,000"),
    (
        "[grid]\ninitial_value = { low = -1e308, high = 1e308 }",
        "line 2: low must be a number that is at least",
    ),
    pytest.param("[grid]\ngamma = [0x" + "f" * 5000 + "]", "beyond 64 bits", id="huge number"),
    pytest.param("a." * 400_000 + "a = 1\n", "over 100 dotted parts", id="endless key"),
    pytest.param("title = " + "[" * 99 + "]" * 99 + "\n", "nested over 20 deep", id="deep list"),
    pytest.param("a" * 900_000 + " = 1\n", "Unknown key 'a{400,500} … a{200,500}'", id="long key"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_a_mistake_is_named_before_anything_is_written(text, message, tmp_path):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.sweep(text, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_range_is_spread_evenly_or_by_ratio_and_whole_numbers_stay_whole():
    def levels(name, **span):
        return axis_of(vl.QLearning.declared()[name], span, is_searched=False).levels

    assert levels("gamma", low=0, high=1) == (0, 0.25, 0.5, 0.75, 1)
    assert levels("learning_rate", low=0.001, high=1, log=True, count=4) == (0.001, 0.01, 0.1, 1)
    assert levels("steps", low=1, high=3, count=9) == (1, 2, 3)


def test_a_file_from_windows_finds_the_maze_beside_it(tmp_path):
    (tmp_path / "yard.txt").write_text("S.G")
    text = GRID.replace(GRID.splitlines()[1], 'env = "yard.txt"').replace("learning_rate", "learning-rate")
    (tmp_path / "plan.toml").write_text(text, "utf-8-sig", newline="\r\n")
    done = vl.sweep(tmp_path / "plan.toml", out=tmp_path / "out", plots=False)
    assert vl.Sweep.load(done.path).shape.title == "A sweep of q-learning on yard"


def test_a_search_says_how_to_install_optuna(monkeypatch, tmp_path):
    monkeypatch.setattr("valuelab.errors.importlib.util.find_spec", lambda name: None)
    with pytest.raises(vl.ValuelabError, match=r"pip install .*optuna"):
        vl.sweep(SEARCH, out=tmp_path)
