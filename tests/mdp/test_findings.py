import re

import mdp_oracle as oracle
import pytest
from mdp_oracle import model_of

from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze, Rules
from valuelab.maze.model import build_model
from valuelab.mdp.findings import check_model
from valuelab.mdp.grader import Grader
from valuelab.mdp.solve import solve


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
    assert findings(load_maze("forest", max_steps=18), 0.99) == {}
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
def test_forest_raises_no_alarm(gamma, slip):
    assert findings(load_maze("forest", slip=slip), gamma) == {}


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalkingSlippery-v1"])
def test_toy_text_raises_no_alarm(name):
    model = oracle.toy_text(name)
    assert [check_model(model, gamma, str) for gamma in (0, 0.1, 0.5, 0.9, 0.99, 1)] == [[]] * 6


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
