"""Faults that a model shows before any training: its optimum is not what its author meant."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from valuelab.arrays import Ints
from valuelab.mdp.grader import FAINT, Grader, grader_of
from valuelab.mdp.kernels.bellman import TOLERANCE, InfiniteValue, bellman_of, expectation
from valuelab.mdp.kernels.chain import chain_of, chain_values
from valuelab.mdp.kernels.forward import ForwardPass
from valuelab.mdp.kernels.graph import UNREACHABLE, predecessors_of, routes
from valuelab.mdp.model import Model
from valuelab.mdp.planner import Planner
from valuelab.mdp.solve import ModelSolution
from valuelab.mdp.verdict import figure, percent

Describe = Callable[[int], str]

NEED_A_GOAL = ["unreachable-goal", "unlikely-goal", "reward-loop", "short-sighted"]  # The codes of checks.
NEED_A_MODEL = [*NEED_A_GOAL, "short-limit", "far-goal"]

_GAMMAS = (0.5, 0.8, 0.9, 0.95, 0.99, 0.999, 0.9999, 0.999999)
_EPISODES, _LAPS, _NAMES = 30, 100, 12
_UNLIKELY = 0.02  # The best chance of a goal.


class Finding(NamedTuple):
    code: str
    message: str


def check_model(
    model: Model, gamma: float, describe: Describe, solution: ModelSolution | None = None
) -> list[Finding]:
    """`describe` names a state, as in "(3, 4)"."""
    grader = grader_of(model, gamma)
    if not model.has_goal:
        return list(_misleading_gap(grader, None))
    bellman, starts = bellman_of(model, gamma), np.flatnonzero(model.start)
    distance = routes(bellman, predecessors_of(bellman), model.allowed, [model.won]).distance[starts]
    findings = list(_out_of_reach(model, starts, distance, describe))
    in_reach = distance[distance <= model.max_steps]
    if not len(in_reach):
        return findings
    solution = solution if solution and solution.gamma == gamma else grader.solution
    policy = solution.policy if solution else _optimal_policy(model, gamma)
    test = _GoalTest(model, int(in_reach.max()))
    is_seldom = (
        test.forward.follow(policy, model.max_steps).success < _UNLIKELY
    )  # Cheaper than `best_chance`.
    if not findings and is_seldom and grader.best_chance < _UNLIKELY:
        return [_unlikely_goal(grader, test)]
    if test.avoids_goal(policy, gamma):
        return [*findings, _explain(test, policy, grader, describe)]
    return findings or list(_misleading_gap(grader, test.distance))


def _out_of_reach(model: Model, starts: Ints, distance: Ints, describe: Describe) -> Iterator[Finding]:
    lost, worst = np.count_nonzero(distance > model.max_steps), distance.argmax()
    if not lost:
        return
    start = f"the start, {describe(int(starts[worst]))}"
    if len(starts) > 1:
        start = f"{lost:,} of the {len(starts):,} starts, such as {describe(int(starts[worst]))}"
    if distance[worst] == UNREACHABLE:
        message = (
            f"No goal can be reached from {start}: no sequence of moves leads to one. "
            "Open a way through whatever blocks it, or move the start or the goal."
        )
    else:
        message = (
            f"No goal can be reached in time from {start}: the nearest is {distance[worst]:,} steps away, "
            f"and episodes are cut short after {model.max_steps:,}. Raise the step limit well above "
            f"{distance[worst]:,}."
        )
    yield Finding("unreachable-goal", message)


def _unlikely_goal(grader: Grader, test: "_GoalTest") -> Finding:
    limit, in_time = grader.model.max_steps, test.success(test.goal_policy)
    fix = "Make the way shorter, wider or less slippery."
    if in_time >= 2 * _UNLIKELY:
        fix = f"Raise the step limit: in {test.model.max_steps:,} steps the chance is {in_time:.2g}."
    return Finding(
        "unlikely-goal",
        f"Even the best policy almost never arrives: its chance of a goal within {limit:,} steps is "
        f"{_about(grader.model)}{grader.best_chance:.2g}. A learner will seldom or never see one. {fix}",
    )


def _misleading_gap(grader: Grader, distance: int | None) -> Iterator[Finding]:
    """Where the discounted optimum is not the best that an episode can do."""
    model, gamma, about = grader.model, grader.gamma, _about(grader.model)
    if grader.solution and grader.blindness == "limit":
        best = grader.grade(grader.solution.policy)
        yield Finding(
            "short-limit",
            f"The limit of {model.max_steps:,} steps cuts short the optimal policy at γ = {gamma}, which "
            f"takes no account of it: that policy returns {about}{figure(best.mean_return)}"
            + (f", with success {percent(best.success_rate)}" if model.has_goal else "")
            + f", where {about}{figure(best.optimal_return)} is possible in time. Raise the step limit, or "
            "add the steps left to the observation.",
        )
    elif grader.blindness == "discount" and (distance or gamma):  # With no goal, γ = 0 is meant.
        where = f"a goal {distance:,} steps from the start" if distance else "the best reward"
        higher = (g for g in _GAMMAS if g > gamma and g ** (distance or 0) > 0.01)
        other = next((g for g in higher if Grader(model, g).blindness != "discount"), None)
        yield Finding(
            "far-goal",
            f"At γ = {gamma} discounting leaves less than a millionth of what {where} pays by the time that "
            "it is usually reached, so values hardly tell arriving from never arriving. "
            + (f"Use γ = {other} or more." if other else "Raise γ."),
        )


def _about(model: Model) -> str:
    """Probabilities that were estimated from samples give only approximate figures."""
    return "" if model.exact or model.is_deterministic else "about "


def _optimal_policy(model: Model, gamma: float) -> Ints:
    try:
        planner = Planner(bellman_of(model, gamma))
        planner.optimise()
    except InfiniteValue:
        return _optimal_policy(model, 1 - 1e-9)  # The same behaviour, at finite values.
    return planner.policy


class _GoalTest:
    """Tells a policy that avoids the goal from one that tries for it and is unlucky."""

    def __init__(self, model: Model, distance: int) -> None:
        # Long enough for any policy that means to finish, whatever the model's own limit.
        steps = max(1000, model.states if model.chance.shape[2] == 1 else 20 * distance)
        self.model, self.distance = dataclasses.replace(model, max_steps=steps), distance
        self.forward = ForwardPass(self.model, bellman_of(model, 1.0))

    def success(self, policy: Ints) -> float:
        return self.forward.follow(policy)[1]

    @functools.cached_property
    def goal_policy(self) -> Ints:
        """A policy that cares for nothing but reaching a goal."""
        return _optimal_policy(self.model.paying_for(self.model.won), 1 - 1 / self.model.max_steps)

    def succeeds(self, policy: Ints) -> bool:
        """More than half as often as it could."""
        success = self.success(policy)
        return success > 0.5 or success > self.success(self.goal_policy) / 2

    def avoids_goal(self, policy: Ints, gamma: float) -> bool:
        """It seldom succeeds, and beats `goal_policy` even without what goals pay."""
        if self.succeeds(policy):
            return False
        model, slack = self.model, TOLERANCE * self.model.unit
        unpaid = np.where(model.next_state == model.won, model.reward.clip(max=0), model.reward)
        rest = self._value(dataclasses.replace(model, reward=unpaid), gamma, policy)
        return not rest <= self._value(model, gamma, self.goal_policy) + slack  # NaN is an endless gain.

    def _value(self, model: Model, gamma: float, policy: Ints) -> float:
        bellman, starts = bellman_of(model, gamma), self.forward.starts
        values = chain_values(bellman, chain_of(bellman, policy, starts))
        return float(expectation(model.start[starts], values[starts]))


def _explain(test: _GoalTest, policy: Ints, grader: Grader, describe: Describe) -> Finding:
    """Why the optimal policy avoids the goal: a loop that pays, or a goal that is worth too little."""
    failures, gamma, about = _Failures(test.model, policy), grader.gamma, _about(test.model)
    evidence = (
        f"It reaches a goal in {about}{test.success(policy):.0%} of episodes, "
        f"where {about}{test.success(test.goal_policy):.0%} is possible."
    )
    higher, lower = [g for g in _GAMMAS if g > gamma], [g for g in reversed(_GAMMAS) if g < gamma]
    no_gamma = f"No other γ tried, from {_GAMMAS[0]} to {_GAMMAS[-1]}, puts that right."
    if sum(failures.gain.values()) > TOLERANCE * test.model.unit:
        other = _gamma_that_works(test, higher + lower)
        cycle, gain = max(failures.gain.items(), key=lambda item: item[1])
        names = [describe(state) for state in cycle[:_NAMES]] + ["…"] * (len(cycle) > _NAMES)
        return Finding(
            "reward-loop",
            f"At γ = {gamma} the optimal policy circles for reward instead of finishing: "
            f"{' → '.join([*names, names[0]])} pays {gain / failures.laps[cycle]:+.6g} a lap. {evidence} "
            + (f"At γ = {other} it finishes. " if other else f"{no_gamma} ")
            + "Pay that reward only once an episode, or make a lap cost more than it pays.",
        )
    if failures.endings.total() >= failures.idlings.total() and failures.endings:
        preference = f"ending the episode from {describe(failures.endings.most_common(1)[0][0])}"
    else:
        preference = "idling" + "".join(
            f" at {describe(state)}" for state, _ in failures.idlings.most_common(1)
        )
    fix = "Raise the goal's reward, or lower the cost or the risk of getting there."
    if not test.succeeds(_optimal_policy(test.model, _GAMMAS[-1])):  # A lower γ would only hide that.
        advice = (
            f"The goal pays too little: with no discount at all, the best return is {about}"
            f"{figure(grader.optimal_return)}, and heading straight for the goal returns {about}"
            f"{figure(grader.mean_return(test.goal_policy))}. No other γ mends the rewards. {fix}"
        )
    elif other := _gamma_that_works(test, higher):
        advice = f"Use γ = {other}, at which it goes for the goal."
    else:
        advice = f"{no_gamma} {fix}"
    return Finding(
        "short-sighted",
        f"At γ = {gamma} the optimal policy prefers {preference} to a goal {test.distance:,} steps from the "
        f"start. {evidence} {advice}",
    )


def _gamma_that_works(test: _GoalTest, gammas: list[float]) -> float | None:
    """The first at which the optimum reaches the goal, without discounting it to almost nothing."""
    for other in gammas:
        if other**test.distance > FAINT and test.succeeds(_optimal_policy(test.model, other)):
            return other
    return None


class _Failures:
    """What a policy does instead of reaching a goal, from a few episodes played in the model."""

    def __init__(self, model: Model, policy: Ints) -> None:
        self.laps: collections.Counter[tuple[int, ...]] = collections.Counter()
        self.gain = collections.defaultdict[tuple[int, ...], float](float)  # Over all of a cycle's laps.
        self.endings: collections.Counter[int] = collections.Counter()  # The last states of lost episodes.
        self.idlings: collections.Counter[int] = collections.Counter()  # And of those that did not end.
        random = np.random.default_rng(0)
        starts = random.choice(model.states, _EPISODES, p=model.start)
        for start in np.unique(starts) if model.chance.shape[2] == 1 else starts:
            self._play(model, policy, int(start), random)

    def _play(self, model: Model, policy: Ints, state: int, random: np.random.Generator) -> None:
        """Each return to a state cuts a cycle out of the path."""
        path, laps = {state: 0.0}, 0  # The reward earned along the path up to each state.
        while laps < _LAPS:
            row = state, policy[state]
            outcome = random.multinomial(1, model.chance[row] / model.chance[row].sum()).argmax()
            target, earned = int(model.next_state[row][outcome]), path[state] + model.reward[row][outcome]
            if target >= model.won:
                self.endings.update([state] * (target == model.ended))
                return
            if target in path:
                cycle = [target]
                while next(reversed(path)) != target:
                    cycle.insert(1, path.popitem()[0])
                self.laps[tuple(cycle)] += 1
                self.gain[tuple(cycle)] += earned - path[target]
                laps += 1
            path.setdefault(target, earned)
            state = target
        self.idlings[state] += 1
