import csv
import io
import json
import math

import pytest
from made_up_runs import exact, result, sampled

from valuelab.experiments.summary import wording
from valuelab.experiments.summary.results import results_csv
from valuelab.experiments.summary.standings import Standings
from valuelab.experiments.summary.statistics import Estimate
from valuelab.mdp.grade import Grade


def said(results):
    return " ".join(wording.findings(Standings(results)))


def test_a_clear_winner_is_named_wherever_it_stands():
    assert said(exact("slow", [3, 4, 5, 6, 7]) + exact("quick", [0, 0, 0, 1, 2])).startswith(
        "quick beats slow"
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([0], [5]), ([0, 0, 0], [5, 5, 5]), ([1] * 10, [1] * 10), ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9])],
)
def test_too_little_evidence_is_owned_up_to(ours, theirs):
    assert said(exact("a", ours) + exact("b", theirs)).startswith("The data cannot tell a apart from b")


def test_rounding_error_wins_nothing():
    (duel,) = Standings(exact("a", [1.0] * 10) + exact("b", [1.0 + 1e-13] * 10)).duels
    assert duel.probability == 0.5


def test_many_pairs_need_more_evidence():
    pair = exact("a", [0, 1, 2, 3]) + exact("b", [4, 5, 6, 7])
    assert Standings(pair).duels[0].is_decided
    assert not any(duel.is_decided for duel in Standings(pair + exact("c", [0, 2, 5, 7])).duels)


def test_diverging_is_no_way_to_win():
    standings = Standings(exact("wild", [0] + [None] * 9) + exact("steady", [5] * 10))
    wild = standings.rows[0]
    assert (wild.optimal, wild.seeds, wild.failed, wild.gap.value) == (1, 10, 9, math.inf)
    assert wild.success_rate == pytest.approx(0.1)
    assert standings.duels[0][:3] == ("steady", "wild", pytest.approx(0.9))
    assert wording.sections(standings)[0][1][0]["gap"] == "failed"
    assert "9 of 10 wild runs diverged" in " ".join(wording.findings(standings))
    assert json.loads(json.dumps(standings.summary(), allow_nan=False))["agents"][0]["gap"]["value"] is None


def test_a_policy_with_no_finite_value_is_a_failure():
    endless = result("a", Grade(None, 10.0, None, -50.0, 30.0, 0.0, True), gamma=1.0)
    standings = Standings([endless, *exact("b", [9], gamma=1.0)])
    assert (standings.measure, standings.rows[0].failed, standings.ranking) == ("gap", 1, ["b", "a"])


def test_a_figure_too_large_to_sum_is_a_failure():
    assert Standings(exact("a", [0, 1e308, 1e308])).rows[0].failed == 2


def test_agents_at_different_gammas_are_ranked_by_return():
    myopic = exact("myopic", [0] * 5, returns=2.0, gamma=0.1)
    patient = exact("patient", [3] * 5, optimum=5.0, returns=25.0, gamma=0.99)
    assert said(myopic + patient).startswith("patient beats myopic")
    assert "differ in γ (myopic 0.1, patient 0.99)" in said(myopic + patient)


def test_sampled_grades_are_ranked_by_return_and_claim_no_optimum():
    crashed = result("a", Grade(), status="crashed")
    standings = Standings([*sampled("a", [10, 20, 30]), crashed, *sampled("b", [40, 50, 60, 70])])
    assert standings.ranking == ["b", "a"]
    row = wording.sections(standings)[0][1][0]
    assert (row["seeds optimal"], row["gap"], row["return"], row["success"]) == ("–", "–", "15", "–")


def test_across_environments_gaps_are_shares_of_the_optimum():
    small, large = exact("a", [1, 1], optimum=10.0, env="s"), exact("a", [300, 300], optimum=1000.0, env="l")
    (overall,) = Standings(small + large + exact("only here", [0], env="s")).overall
    assert overall.shortfall == pytest.approx((0.2, 0.2, 0.2))


def test_an_unequal_contest_is_pointed_out():
    assert "rich had 30× the steps of poor" in said(exact("poor", [0]) + exact("rich", [0], steps=30_000))
    assert "Unequal" not in said(exact("a", [0]) + exact("b", [0], steps=1100))
    assert "Unequal" not in said(exact("a", [0]) + exact("planner", [0], steps=0))


def test_a_failed_run_never_settles():
    assert Standings(exact("a", [0, 0, None], settled=40.0)).rows[0].steps_to_near_optimal == 40
    assert "a (not reached)" in said(exact("a", [0, None, None], settled=40.0))


@pytest.mark.parametrize(("steps", "text"), [(0, "0"), (950, "950"), (42_540, "42.5k"), (999_900, "1M")])
def test_counts(steps, text):
    assert wording.count(steps) == text


@pytest.mark.parametrize(
    ("ends", "text"),
    [
        ((1, 2), "1 to 2%"),
        ((1, math.inf), "1% to failed"),
        ((math.inf, math.inf), "–"),
        ((-math.inf,) * 2, "–"),
    ],
)
def test_intervals(ends, text):
    assert wording.interval(Estimate(ends[0], *ends), "%") == text


def test_in_the_csv_names_stay_text_and_numbers_stay_numbers():
    table = results_csv(exact('=1+1,"é"', [12, None], env="@home"))
    good, bad = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    assert (good["agent"], good["environment"], good["value"]) == ('\'=1+1,"é"', "'@home", "-2.0")
    assert (bad["status"], bad["failed"], bad["gap"]) == ("diverged", "True", "")


def test_agents_that_are_always_optimal_are_not_told_to_use_more_seeds():
    findings = said(exact("a", [0, 0]) + exact("b", [0, 0]))
    assert findings.startswith("The data cannot tell a and b apart: each is optimal on every seed.")
    assert "more seeds" not in findings


def test_runs_that_ended_early_are_named_with_their_mean_steps():
    full, first, second = sampled("dqn", [500, 500, 500], steps=500_000)
    early = [
        one._replace(outcome=one.outcome._replace(steps=steps))
        for one, steps in [(first, 100_000), (second, 200_000)]
    ]
    sentence = "Steps of the runs that ended early, with no more to gain: dqn (150k)."
    assert sentence in wording.findings(Standings([full, *early]))
    assert not any("early" in one for one in wording.findings(Standings([full])))
