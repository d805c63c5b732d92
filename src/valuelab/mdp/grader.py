"""Grading policies on a model, and knowing when the gap cannot judge them."""

import dataclasses
import functools
import math
from typing import Literal

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.mdp.grade import Grade, Measure, falls_short, finite
from valuelab.mdp.kernels.bellman import ROUNDING, InfiniteValue, bellman_of, expectation, restricted_to
from valuelab.mdp.kernels.chain import chain_of, chain_values
from valuelab.mdp.kernels.forward import EpisodeStatistics, ForwardPass
from valuelab.mdp.kernels.graph import UNREACHABLE, predecessors_of, routes
from valuelab.mdp.kernels.horizon import MAX_STAGES, best_return, finite_horizon_policy, usual_actions
from valuelab.mdp.model import Model
from valuelab.mdp.planner import Planner
from valuelab.mdp.solve import ENDLESS_POLICY, ModelSolution, solve, under_policy

FAINT = 1e-6  # A reward that is discounted, or unlikely, beyond this is lost among the solver's errors.

_MOST_PLANNED = 10**8  # Outcomes × steps. In a larger model, a stationary policy is taken to be optimal.

BY_RETURN = "so the verdict and the ranking go by the return within the step limit."
_HOPELESS = "No policy has any real chance of a goal within the step limit, so there is no verdict."
_ONLY_NON_STATIONARY = "Only a policy that counts its steps is known to earn more, so there is no verdict."
_MISSES_GOAL = f"The gap does not show that this policy reaches a goal too seldom, {BY_RETURN}"


class Grader:
    """Solves a model once, then grades any number of policies on it, from any thread.

    A policy here is an action for each state. `grade` also takes probabilities[state, action].
    """

    def __init__(self, model: Model, gamma: float) -> None:
        self.model, self._bellman = model, bellman_of(model, gamma)
        self.gamma = self._bellman.gamma
        self._forward = ForwardPass(model, self._bellman)
        self.solution: ModelSolution | None = None
        self._why_unsolved: str | None = None
        try:
            self.solution = solve(model, gamma)
        except InfiniteValue as reason:
            self._why_unsolved = str(reason)
            self.optimal_value = math.nan
            self.optimal_return = best_return(model, self._bellman, predecessors_of(self._bellman))
        else:
            self.optimal_value = self.solution.optimal_value
            self.optimal_return = self.solution.optimal_return

    def gap(self, policy: Ints) -> float:
        """NaN where it is not finite."""
        return self.optimal_value - self._value(self.model.as_policy(policy))

    def mean_return(self, policy: Ints) -> float:
        """For a policy that keeps to the allowed actions."""
        return self._rounded_to_optimum(self.optimal_return, self._forward.follow(policy).mean_return)

    def grade(self, policy: Ints | Floats) -> Grade:
        value, episode = self._evaluated(policy)
        grade = Grade(
            value=finite(value),
            optimal_value=finite(self.optimal_value),
            gap=finite(self.optimal_value - value),
            mean_return=self._rounded_to_optimum(self.optimal_return, episode.mean_return),
            optimal_return=self.optimal_return,
            success_rate=episode.success if self.model.has_goal else None,
            exact=self.model.exact,
            judged_on=self.measure,
        ).noting(self.note, ENDLESS_POLICY if self.solution and math.isnan(value) else None)
        if grade.judged_on == "value" and grade.gap == 0 and self._misses_goal(episode):
            grade = dataclasses.replace(grade, judged_on="return").noting(_MISSES_GOAL)
        if grade.shortfall() == 0 and episode.success < FAINT and self._is_hopeless:
            return dataclasses.replace(grade, mean_return=episode.mean_return, note=_HOPELESS)
        if grade.judged_on == "return" and grade.shortfall() and self._matches_best_stationary(episode):
            return grade.noting(_ONLY_NON_STATIONARY)
        return dataclasses.replace(grade, optimal=grade.shortfall() == 0)

    @property
    def measure(self) -> Measure:
        return "return" if self.blindness or self.solution is None else "value"

    @property
    def note(self) -> str | None:
        """Why the gap is not the measure, where it is not."""
        if self.blindness == "discount":
            return f"At γ = {self.gamma} the reward is too far away to count in the gap, {BY_RETURN}"
        if self.blindness == "limit":
            limit = f"{self.model.max_steps:,} steps"
            return f"The gap ignores the limit of {limit}, which cuts its optimum short, {BY_RETURN}"
        return self._why_unsolved

    @functools.cached_property
    def blindness(self) -> Literal["discount", "limit"] | None:
        """Why the gap cannot tell a good episode from a bad one, if it cannot."""
        if self.solution is None:
            return None
        if self._is_too_far(self.solution.policy):
            return "discount"
        return "limit" if self._is_cut_short(self.solution.policy) else None

    @functools.cached_property
    def best_chance(self) -> float:
        """The highest chance that any policy has of a goal within the step limit."""
        wins = self.model.paying_for(self.model.won)
        bellman = bellman_of(wins, 1.0)
        predecessors = predecessors_of(bellman)
        chance = best_return(wins, bellman, predecessors)
        return chance if chance > FAINT else best_return(wins, bellman._replace(tolerance=0.0), predecessors)

    @functools.cached_property
    def best_stationary_policy(self) -> Ints:
        """A policy of high return that ignores the steps left, as agents do. It may not be the very best."""
        usual = usual_actions(self.model, finite_horizon_policy(self.model))
        return max([usual, *([self.solution.policy] if self.solution else [])], key=self.mean_return)

    @functools.cached_property
    def stationary_return(self) -> float:
        if self.model.chance.size * min(self.model.max_steps, MAX_STAGES) > _MOST_PLANNED:
            return self.optimal_return
        return self.mean_return(self.best_stationary_policy)

    def _matches_best_stationary(self, episode: EpisodeStatistics) -> bool:
        return self._rounded_to_optimum(self.stationary_return, episode.mean_return) == self.stationary_return

    @property
    def discounted_goal_reward(self) -> float:
        """About what reaching the goal, or else the best reward, adds to a value, from the furthest start."""
        stake = np.abs(self.model.reward).max() + abs(self.optimal_value)
        return float(self.gamma ** self._steps_to_goal.max(initial=0) * stake)

    @functools.cached_property
    def _best(self) -> EpisodeStatistics:
        assert self.solution
        return self._forward.follow(self.solution.policy)

    @functools.cached_property
    def _steps_to_goal(self) -> Ints:
        """The fewest steps before a goal's reward, or else the best one, from each start that has a way."""
        model, bellman = self.model, self._bellman
        best = np.flatnonzero(bellman.reward.max(axis=1) == bellman.reward.max())
        way = routes(
            bellman, predecessors_of(bellman), model.allowed, [model.won] if model.has_goal else best
        )
        distance = way.distance[self._forward.starts]
        return distance[distance != UNREACHABLE] - model.has_goal

    def _is_too_far(self, optimum: Ints) -> bool:
        """Whether the goal is reached only after discounting has shrunk its reward to almost nothing."""
        if self.gamma == 1:
            return False
        horizon = int(math.log(FAINT) / math.log(self.gamma)) if self.gamma else 0
        if self._steps_to_goal.max(initial=0) > horizon:
            return True
        if not self.model.has_goal or horizon >= self.model.max_steps:
            return False
        return self._forward.follow(optimum, horizon + 1).success < self._best.success / 2

    def _is_cut_short(self, optimum: Ints) -> bool:
        """Whether the optimum counts on steps past the limit, and earns less within it for that."""
        model, best = self.model, self._best
        if len(self._steps_to_goal) and self._steps_to_goal.min() >= model.max_steps:
            return True
        # With chance, any policy is late now and then, and only one that counts its steps earns the most.
        share = FAINT if model.is_deterministic else 0.05
        if not (best.unfinished > FAINT and falls_short(best.mean_return, self.optimal_return, share)):
            return False
        weight_past_limit = best.unfinished * self.gamma**model.max_steps
        if weight_past_limit > 0.05 and falls_short(best.mean_return, self.optimal_return, 0.1):
            return True
        eventually = self._forward.follow(optimum, 10 * model.max_steps + 1000).success
        return falls_short(best.success, eventually, 2 * share)

    def _misses_goal(self, episode: EpisodeStatistics) -> bool:
        """Policies of one value can differ: at γ = 1, arriving after the step limit costs no value."""
        best = self._best
        return episode.success < best.success - 0.02 and falls_short(episode.mean_return, best.mean_return)

    @property
    def _is_hopeless(self) -> bool:
        """Whether there is a way to a goal, yet no policy takes it in time, so that all seem alike."""
        is_blind = self.blindness or abs(self.optimal_return) < FAINT * self.model.unit
        has_way = self.model.has_goal and len(self._steps_to_goal)
        return bool(is_blind and has_way and self.best_chance < FAINT)

    def _evaluated(self, policy: Ints | Floats) -> tuple[float, EpisodeStatistics]:
        if np.ndim(policy) == 1:
            actions = self.model.as_policy(policy)
            return self._value(actions), self._forward.follow(actions)
        chain = under_policy(self.model, np.asarray(policy, float))
        bellman, only = bellman_of(chain, self.gamma), np.zeros(chain.states, int)
        values = chain_values(bellman, chain_of(bellman, only, self._forward.starts))
        return self._from_start(values), ForwardPass(chain, bellman).follow(only)

    def _value(self, policy: Ints) -> float:
        bellman, starts = self._bellman, self._forward.starts
        chain = chain_of(bellman, policy, starts)
        if self.solution and self.gamma < 1 and chain.is_costly():
            # Sweeps beat a linear solve here. They optimise a model that allows only the policy's actions.
            checked = self.solution.policy.copy()
            checked[chain.states] = policy[chain.states]
            planner = Planner(restricted_to(bellman, checked, np.arange(len(policy))), self.solution.values)
            planner.optimise()
            values = planner.values
        else:
            values = chain_values(bellman, chain)
        return self._from_start(values)

    def _from_start(self, values: Floats) -> float:
        starts = self._forward.starts
        value = float(expectation(self.model.start[starts], values[starts]))
        return self._rounded_to_optimum(self.optimal_value, value) if math.isfinite(value) else math.nan

    def _rounded_to_optimum(self, optimum: float, figure: float) -> float:
        """An optimal policy can seem to fall a little short, through the errors of solving and grading."""
        margin = 4 * self._bellman.tolerance + ROUNDING * abs(optimum)
        return optimum if figure > optimum - margin else figure


grader_of = functools.lru_cache(maxsize=4)(Grader)  # So that all who need one optimum share the solving.
