"""What a grade promises, on every kind of environment: a plain loop and an independent solver agree."""

import functools

import numpy as np
import pytest
import zoo

import valuelab as vl
from valuelab.envs.resolve import open_task

EPISODES = 2000


def plain_loop(env, act):
    """The returns that a user would get, and the action for each of the world's own observations."""
    returns, policy, inner = [], {}, env.unwrapped
    for episode in range(EPISODES):
        seen, _ = env.reset(seed=episode)
        total, is_over = 0.0, False
        while not is_over:
            if (number := inner.world.observation[inner.state]) not in policy:
                policy[number] = act(seen)
            seen, reward, terminated, truncated, _ = env.step(policy[number])
            total, is_over = total + reward, terminated or truncated
        returns.append(total)
    return np.array(returns), policy


def holds(grade, name, truth):
    """Exactly, or within twice the interval: a 95% interval must miss now and then."""
    figure = getattr(grade, name)
    low, high = grade.intervals.get(name, (figure, figure))
    slack = 1e-6 * abs(truth)
    return 2 * low - figure - slack <= truth <= 2 * high - figure + slack


@pytest.mark.parametrize("name", zoo.ANIMALS)
def test_a_grade_describes_the_policy_in_the_users_own_environment(name):
    env = zoo.ANIMALS[name]()
    world, task = env.unwrapped.world, open_task(env)
    run = vl.train(task, "q-learning", steps=20_000, gamma=world.gamma)
    grade, (returns, policy) = run.grade, plain_loop(env, run.act)
    policy = {world.observation[state]: min(row) for state, row in world.table.items()} | policy

    earned = world.mean_return(policy)
    rare = 3 * 3000 / EPISODES * ("ice" in name or "toll" in name or "jackpot" in name)
    assert abs(returns.mean() - earned) <= 5 * returns.std() / EPISODES**0.5 + rare + 1e-6 * abs(earned)
    assert holds(grade, "mean_return", earned)
    if world.shows:
        assert (grade.optimal, grade.optimal_value, grade.optimal_return) == (None, None, None)
        return

    assert holds(grade, "optimal_return", world.mean_return())
    if grade.optimal_value is not None:
        assert holds(grade, "optimal_value", world.value())
        assert holds(grade, "value", world.value(policy))
    solved = functools.partial(world.value if grade.judged_on == "value" else world.mean_return)
    is_optimal = solved(policy) == pytest.approx(solved(), rel=1e-6, abs=0)
    assert grade.optimal in (None, is_optimal)
    if not world.is_random:
        assert grade.optimal == is_optimal


@pytest.mark.parametrize("name", ["noisy", "thin ice", "shop", "close arms", "far goal", "tiny and noisy"])
def test_the_true_optimum_is_never_poor_and_a_bad_policy_is(name):
    world = zoo.WORLDS[name]()
    task, best = open_task(zoo.made(world)), world.best_policy()
    good, bad = (
        vl.grade(task, policy, world.gamma) for policy in (best.get, lambda seen: 2 * (name != "shop"))
    )
    assert (good.optimal is not False, good.is_poor, good.intervals.get("gap", (0,))[0]) == (True, False, 0)
    assert (bad.optimal, bad.is_poor) == (False, True)
