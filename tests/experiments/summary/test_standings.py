import csv
import io
import json
import math
from pathlib import Path

import pytest
from made_up_runs import exact, result, sampled

import valuelab as vl
from valuelab.experiments.log import results_csv
from valuelab.experiments.summary import formatting, table
from valuelab.experiments.summary.findings import findings, notes
from valuelab.experiments.summary.results import shortfall
from valuelab.experiments.summary.standings import Standings
from valuelab.experiments.summary.statistics import Aggregate
from valuelab.mdp.grade import Grade


def said(results):
    return " ".join(findings(Standings(results)))


def test_a_clear_winner_is_named_wherever_it_stands():
    assert said(exact("slow", [3, 4, 5, 6, 7]) + exact("quick", [0, 0, 0, 1, 2])).startswith(
        "quick beats slow"
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([1], [1]), ([1] * 10, [1] * 10), ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9])],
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
    assert table.sections(standings)[0][1][0]["gap"] == "failed"
    assert "9 of 10 wild runs diverged" in " ".join(findings(standings))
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
    row = table.sections(standings)[0][1][0]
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
    assert formatting.count(steps) == text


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
    assert formatting.interval(Aggregate(ends[0], *ends), "%") == text


def test_in_the_csv_names_stay_text_and_numbers_stay_numbers():
    content = results_csv(exact('=1+1,"é"', [12, None], env="@home"))
    good, bad = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (good["agent"], good["environment"], good["value"]) == ('\'=1+1,"é"', "'@home", "-2.0")
    assert (bad["status"], bad["failed"], bad["gap"]) == ("diverged", "True", "")
    assert (good["optimal"], good["judged_on"], bad["optimal"]) == ("False", "value", "")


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
    sentence = "Some runs had no more to gain and ended early. Their mean steps: dqn (150k)."
    assert sentence in findings(Standings([full, *early]))
    assert not any("early" in one for one in findings(Standings([full])))


def test_a_race_of_one_seed_says_who_did_better():
    assert said(exact("a", [5]) + exact("b", [1])).startswith(
        "b did better than a, but one seed cannot rule out luck: 4 seeds could decide it."
    )


def test_a_clean_lead_among_many_says_how_many_seeds_decide_it():
    def race(seeds):
        return said([run for gap, agent in enumerate("abcde") for run in exact(agent, [gap + 1] * seeds)])

    assert race(5).startswith("a did better than b")
    assert "6 seeds could decide it" in race(5)
    assert "cannot tell" not in race(5)
    assert race(6).startswith("a beats b")


def test_an_undecided_run_is_counted_on_neither_side():
    doubtful = Grade(9.9, 10.0, 0.123456, 20.0, 30.0, intervals={"gap": (0.0, 1.5)})
    standings = Standings([*exact("a", [0, 2]), result("a", doubtful)])
    assert (standings.rows[0].optimal, standings.rows[0].undecided) == (1, 1)
    row = table.sections(standings)[0][1][0]
    assert (row["seeds optimal"], row["gap"]) == ("1–2/3", "0.7")
    assert table.sections(Standings([result("a", doubtful)]))[0][1][0][formatting.INTERVAL] == "0 to 1.5"


def test_headings_show_an_optimum_that_is_estimated_or_differs_by_seed():
    ends = {"optimal_value": (9.0, 11.0), "optimal_return": (29.0, 31.0)}
    estimated = result("a", Grade(9.0, 10.123456, 1.1, 20.0, 30.26789, intervals=ends))
    assert "value about 10.1, optimal return about 30.3" in table.headings(Standings([estimated]))[0]
    again = result("a", Grade(9.0, 10.6, 1.6, 20.0, 30.1, intervals=ends))
    assert "by seed" not in table.headings(Standings([estimated, again]))[0]
    drawn = exact("a", [0], optimum=2.0) + exact("a", [0], optimum=7.0) + sampled("a", [1.0])
    assert "value 2 to 7 by seed where known" in table.headings(Standings(drawn))[0]


def test_each_seed_is_held_against_its_own_optimum():
    def runs(agent, gap):
        return [run for optimum in (10.0, 20.0, 30.0, 40.0) for run in exact(agent, [gap], optimum)]

    assert Standings(runs("a", 1) + runs("b", 0)).duels[0][:3] == ("b", "a", 1)
    (_, overall) = Standings(
        runs("a", 1) + runs("b", 0) + exact("a", [0], env="2") + exact("b", [0], env="2")
    ).overall
    assert overall.shortfall.value == 0


def test_tiny_rewards_rank_and_print_like_any_others():
    standings = Standings(exact("a", [2.34e-9] * 4, optimum=1e-8) + exact("b", [2.31e-9] * 4, optimum=1e-8))
    assert standings.duels[0][:3] == ("b", "a", 1)
    assert [row["gap"] for row in table.sections(standings)[0][1]] == ["2.34e-09", "2.31e-09"]


def test_one_hard_environment_is_not_trimmed_away():
    runs = [
        run for gap, env in zip([0, 0, 0, 8], "wxyz", strict=True) for run in exact("a", [gap] * 4, env=env)
    ]
    assert Standings(runs).overall[0].shortfall.value == pytest.approx(0.2)


@pytest.mark.parametrize("best", [10.0, -1.0, 1e-9])
def test_a_worse_score_always_falls_further_short(best):
    shares = [shortfall(best - abs(best) * times, best) for times in (0, 0.5, 1, 2, 3, 50)]
    assert shares == sorted(set(shares))


def test_where_the_limit_blinds_the_gap_the_better_return_wins():
    maze = Path(__file__).parents[2] / "cases/faults/short_limit.toml"
    comparison = vl.compare(str(maze), ["value-iteration", "q-learning"], seeds=4, jobs=1)
    planner, learner = comparison.standings.rows
    assert planner.gap.value < learner.gap.value
    assert planner.mean_return.value < learner.mean_return.value
    assert (planner.optimal, learner.optimal) == (0, 4)
    assert comparison.findings()[0].startswith("q-learning beats value-iteration")
    assert "go by the return" in repr(comparison).replace("\n ", "")


def test_only_budgets_that_the_user_chose_are_called_unequal():
    usual = vl.compare("SG", ["q-learning", "dqn"], seeds=1, jobs=1)
    tabular, network = (row.steps for row in usual.standings.rows)
    assert max(tabular, network) > 1.25 * min(tabular, network)
    assert "budget" not in repr(usual)
    assert "Unequal budgets" in repr(
        vl.compare("SG", [vl.QLearning(steps=50), vl.QLearning()], seeds=1, jobs=1)
    )


def test_the_first_point_of_a_curve_is_only_a_bound():
    early, later = exact("a", [0], settled=10.0, is_bound=True), exact("a", [0], settled=500.0)
    assert "a (at most 10)" in said(early * 2 + later)
    assert "a (500)" in said(early + later * 2)


def test_a_kept_earlier_policy_is_mentioned():
    last, kept = sampled("dqn", [1, 2])
    kept = kept._replace(outcome=kept.outcome._replace(kept_step=4000))
    assert "was kept, in 1 of 2 runs of dqn (from step 4k)." in said([last, kept])
    assert "kept" not in said([last])


def test_a_guessed_goal_is_said_once_for_its_environment():
    grades = [Grade(mean_return=1.0, note=f"Success is a guess: it pays {n}. Name it.") for n in (1, 2)]
    runs = [result("a", grade, env="mine") for grade in grades] + exact("a", [0, 0])
    assert notes(Standings(runs)) == ["mine: Success is a guess: it pays 1. Name it."]


def test_a_run_that_was_stopped_ungraded_is_left_out_and_is_no_failure():
    standings = Standings([*exact("a", [0, 0]), result("a", Grade(), status="interrupted")])
    assert [(row.seeds, row.failed, row.gap.value) for row in standings.rows] == [(2, 0, 0)]
    assert "1 of 3 runs were stopped before they were graded, and are left out." in findings(standings)


def test_an_interval_over_seeds_is_no_surer_than_estimated_grades():
    intervals = {"gap": (0, 0.016), "mean_return": (0.8, 1.2)}
    (row,) = Standings([result("a", Grade(1, 1, 0, 1, 1, intervals=intervals))] * 4).rows
    assert (row.gap, row.mean_return) == ((0, 0, 0.016), pytest.approx((1, 0.9, 1.1)))
