"""The right figures are written out again here, so that no experiment marks its own work."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import valuelab as vl
from valuelab.cli import main
from valuelab.textbook import catalogue, maximisation_bias, policy_evaluation
from valuelab.textbook.drawing import draw
from valuelab.textbook.result import Claim
from valuelab.views.drawing.formats import png

EXACT = {
    "figure-3.2": [3.31, 8.79, 4.43, 5.32, 1.49],
    "figure-3.5": [21.98, 24.42, 21.98, 19.42, 17.48],
    "figure-4.1": [0, -14, -20, -22],
    "windy-gridworld": [15, 15],
}


def figures(name, seeds):
    """Our figures, from a result that agrees with the book and can be drawn."""
    result = catalogue.run(name, catalogue.Sampling(seed=1_000_000, seeds=seeds))
    assert all(claim.agrees for claim in result.claims)
    assert len(Image.open(io.BytesIO(png(draw(result, name)))).getcolors(10**6)) > 100
    return [claim.ours for claim in result.claims]


@pytest.mark.parametrize("name", EXACT)
def test_exact_figures(name):
    assert figures(name, seeds=20) == pytest.approx(EXACT[name], abs=0.005)


def test_sarsa_earns_more_on_the_cliff():
    seeds, spread, reading = 100, 8, 2  # One seed's mean over 100 episodes has a spread below 8.
    assert figures("cliff-walking", seeds) == pytest.approx([-25, -50], abs=reading + 3 * spread / seeds**0.5)


def test_maximisation_bias():
    seeds, reading = 1500, 1
    error = 100 * (0.13 * 0.87 / seeds) ** 0.5
    assert figures("maximisation-bias", seeds) == pytest.approx([13, 7], abs=reading + 3 * error)


def test_planning_saves_episodes():
    seeds, spread = 200, 12  # With planning the curves are steep, so chance does not move their crossing.
    steps, unplanned, *planned = figures("dyna-maze", seeds)
    assert (steps, planned) == (14, [5, 3])
    assert unplanned == pytest.approx(25, abs=3 * spread / seeds**0.5)


def plain_left_shares(runs):
    """Q-learning on the maximisation-bias task, sharing no code with the package."""
    rng, every = np.random.default_rng(0), np.arange(runs)
    q_a, q_b, shares = np.zeros((runs, 2)), np.zeros((runs, 10)), []

    def choose(q):
        best = (q + 1e-12 * rng.random(q.shape)).argmax(axis=1)
        return np.where(rng.random(runs) < 0.1, rng.integers(q.shape[1], size=runs), best)

    for _ in range(300):
        left, action = choose(q_a) == 0, choose(q_b)
        q_a[:, 0] += 0.1 * left * (q_b.max(axis=1) - q_a[:, 0])
        q_b[every, action] += 0.1 * left * (rng.normal(-0.1, 1, runs) - q_b[every, action])
        shares.append(left.mean())
    return np.array(shares)


def test_the_whole_bias_curve_matches_plain_code():
    seeds, runs = 1000, 4000
    ((chart,),) = maximisation_bias.run(seeds=seeds).rows
    ours, plain = chart.lines["Q-learning"].mean(axis=0) / 100, plain_left_shares(runs)
    assert np.all(abs(ours - plain) < 4.5 * np.sqrt(plain * (1 - plain) * (1 / seeds + 1 / runs)))


def test_greedy_actions_are_optimal_from_three_sweeps():
    best = vl.evaluate("gridworld-4x4", "optimal", gamma=1)
    is_worse = best.q < best.v[..., None] - 1e-6
    greedy = [board.action_values for board in policy_evaluation.run().rows[1]]
    errs = [bool((is_worse & (q > q.max(axis=-1, keepdims=True) - 1e-6)).any()) for q in greedy]
    assert errs == [True, True, True, False, False, False]


def test_a_tolerance_follows_the_number_of_seeds():
    few, many = (Claim.about("coin", np.arange(seeds) % 2, published=0.6) for seeds in (100, 10_000))
    assert [few.standard_error, many.standard_error] == pytest.approx([0.05, 0.005], rel=0.2)
    assert few.agrees
    assert not many.agrees


def test_with_no_name_the_results_are_listed(capsys):
    main(["reproduce"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[:7]] == [*catalogue.EXPERIMENTS]


def test_all_as_json_writes_nothing_without_plots(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["reproduce", "all", "--seeds", "200", "--json", "--no-plots"])
    results = json.loads(capsys.readouterr().out)["results"]
    assert [(result["name"], result["agrees"]) for result in results] == [
        (n, True) for n in catalogue.EXPERIMENTS
    ]
    assert results[0]["figures"][1]["ours"] == pytest.approx(8.79, abs=0.005)
    assert not any(tmp_path.iterdir())


def test_pictures_are_never_overwritten(capsys, tmp_path):
    for _ in range(2):
        main(["reproduce", "figure-3.2", "--out", str(tmp_path)])
    assert "8.79        8.8     yes" in capsys.readouterr().out
    assert {path.parent for path in tmp_path.rglob("figure-3.2.png")} == {tmp_path, tmp_path / "textbook"}


def test_a_wrong_figure_fails_the_command(capsys, monkeypatch):
    evaluate = vl.evaluate
    monkeypatch.setattr(vl, "evaluate", lambda env, policy, gamma: evaluate(env, policy, 0.8))
    with pytest.raises(SystemExit, match=r"differ from the book's in figure-3\.2"):
        main(["reproduce", "figure-3.2", "--no-plots"])
    assert "NO" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["cliff-walk"], "Did you mean 'cliff-walking'"), (["all", "--seeds", "1"], "seeds must be")],
)
def test_bad_requests(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["reproduce", *arguments, "--no-plots"])


@pytest.mark.parametrize(
    ("name", "printed"), [("figure-3.2", "3.3 8.8 4.4 5.3 1.5"), ("figure-3.5", "22.0 24.4 22.0 19.4 17.5")]
)
def test_what_is_called_published_is_what_the_book_prints(name, printed, capsys):
    main(["reproduce", name, "--no-plots"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "value of cell" in line]
    assert [row[-2:] for row in rows] == [[figure, "yes"] for figure in printed.split()]
