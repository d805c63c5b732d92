import dataclasses
import re
from pathlib import Path

import mdp_oracle as oracle
import pytest
from mdp_oracle import model_of

import valuelab as vl
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze, Rules
from valuelab.maze.model import build_model
from valuelab.mdp.findings import check_model
from valuelab.mdp.grader import Grader
from valuelab.mdp.solve import solve

FAULTS = Path(__file__).parents[1] / "cases" / "faults"


def findings(maze, gamma):
    model, grid, _ = build_model(maze)
    return dict(check_model(model, gamma, lambda state: str(divmod(int(grid.cell[state]), maze.shape[1]))))


def far_goal(distance, **rules):
    return Maze(("HS" + "." * (distance - 1) + "G", "." * (distance + 2)), Rules(step_reward=-1, **rules))


def test_a_walled_off_goal():
    found = findings(Maze(("S#G",)), 1)
    assert list(found) == ["unreachable-goal"]
    assert "from the start, (0, 0)" in found["unreachable-goal"]


def test_one_walled_off_start():
    assert "1 of the 2 starts, such as (0, 3)" in findings(Maze(("SG#S",)), 0.9)["unreachable-goal"]


def test_a_goal_one_step_past_the_limit():
    assert "unreachable-goal" not in findings(load_maze("forest", max_steps=18), 0.99)
    assert "18 steps away" in findings(load_maze("forest", max_steps=17), 0.99)["unreachable-goal"]


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("gamma", [0.99, 1])
def test_respawning_badges_make_a_reward_loop(gamma, slip):
    found = findings(load_maze("forest", badges="respawn", slip=slip), gamma)
    assert list(found) == ["reward-loop"]
    assert "(0, 4) → (1, 4) → (0, 4) pays +1.9 a lap" in found["reward-loop"]


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_short_sighted_gamma_comes_with_one_that_works(slip):
    maze = far_goal(30, slip=slip)
    message = findings(maze, 0.9)["short-sighted"]
    assert "ending the episode from (0, 1)" in message
    grader = Grader(build_model(maze).model, float(re.search(r"Use γ = ([\d.]+)", message)[1]))
    assert grader.grade(grader.solution.policy).success_rate > 0.5


def test_no_gamma_is_offered_where_the_rewards_are_at_fault():
    assert "No other γ" in findings(far_goal(90), 0.99)["short-sighted"]
    message = findings(Maze(("S.G",), Rules(step_reward=0, goal_reward=-1)), 0.9)["short-sighted"]
    assert "idling at (0, " in message
    assert "No other γ" in message


def test_a_solution_at_another_gamma_is_not_used():
    model = build_model(far_goal(30)).model
    assert check_model(model, 0.99, str, solve(model, 0.9)) == []


@pytest.mark.parametrize("slip", [0, 0.2, 0.67, 1])
@pytest.mark.parametrize("gamma", [0.5, 0.9, 0.99, 1])
def test_forest_raises_no_alarm_unless_gamma_hides_its_goal(gamma, slip):
    is_far = (gamma == 0.5 and slip > 0) or (gamma, slip) == (0.9, 1)  # Slips lengthen the way.
    assert list(findings(load_maze("forest", slip=slip), gamma)) == ["far-goal"] * is_far


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalkingSlippery-v1"])
def test_toy_text_raises_no_alarm(name):
    model = oracle.toy_text(name)
    assert [check_model(model, gamma, str) for gamma in (0.9, 0.99)] == [[]] * 2
    for gamma in (0, 0.1, 0.5, 1):
        assert {code for code, _ in check_model(model, gamma, str)} <= {"far-goal", "short-limit"}


def test_a_continuing_task_is_no_reward_loop():
    assert check_model(model_of([[[(1, 0, 1)]]], has_goal=False), 0.9, str) == []


def test_without_slip_an_alarm_means_exactly_that_the_optimum_misses_a_goal_in_reach():
    alarms = []
    for seed in range(120):
        maze = oracle.random_maze(seed, 4, 4, slip=0, max_steps=100)
        found, grader = findings(maze, 0.9), Grader(build_model(maze).model, 0.9)
        if str(maze).count("S") == 1 and "unreachable-goal" not in found:
            assert bool(found) == (grader.grade(grader.solution.policy).success_rate == 0)
            alarms += found
    assert set(alarms) == {"reward-loop", "short-sighted"}


def test_a_limit_that_cuts_the_optimum_short():
    """The badge and then the goal take 12 steps. In 10 there is time only for the goal."""
    maze = load_maze(FAULTS / "short_limit.toml")
    (message,) = findings(maze, 0.99).values()
    assert "limit of 10 steps" in message
    assert "with success 0%" in message
    assert findings(load_maze(maze, max_steps=12), 0.99) == {}
    assert list(findings(load_maze("forest", max_steps=19), 0.99)) == ["short-limit"]


def test_a_goal_that_discounting_hides():
    maze = Maze(("S" + "." * 250 + "G",), Rules(max_steps=1000))
    assert "251 steps from the start" in findings(maze, 0.9)["far-goal"]
    assert "Use γ = 0.99" in findings(maze, 0.9)["far-goal"]
    assert findings(maze, 0.99) == {}


def ledge(steps):
    """Each step forward survives one time in three."""
    onward = [
        [[(1 / 3, state + 1, float(state + 1 == steps)), (2 / 3, steps + 1, 0)]] for state in range(steps)
    ]
    return dataclasses.replace(model_of(onward), max_steps=100)


def test_a_goal_that_is_all_but_hopeless_comes_with_its_chance():
    ((code, message),) = check_model(ledge(20), 0.99, str)
    assert code == "unlikely-goal"
    assert f"is {3.0**-20:.2g}." in message
    assert check_model(ledge(2), 0.99, str) == []


def test_rewards_that_favour_the_pit_are_blamed_rather_than_gamma():
    (message,) = (
        one.message for one in vl.check(str(FAULTS / "cheap_exit.py")) if one.code == "short-sighted"
    )
    assert "pays too little" in message
    assert "best return is -30, and heading straight for the goal returns -35" in message
    assert "Use γ" not in message
    assert "from (1 at [9], else 0)" in message


@pytest.mark.parametrize(
    "maze",
    [load_maze("forest", badges="respawn"), load_maze("forest", max_steps=19), far_goal(90)],
)
def test_tiny_rewards_give_the_same_findings(maze):
    model = build_model(maze).model
    tiny = dataclasses.replace(model, reward=model.reward * 1e-9)
    usual, scaled = ([code for code, _ in check_model(one, 0.99, str)] for one in (model, tiny))
    assert usual == scaled != []
