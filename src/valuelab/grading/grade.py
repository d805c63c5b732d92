"""One grade for any policy: on the model where that is known, and otherwise by playing."""

import dataclasses

import numpy as np

from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.grading.episodes import play_until_precise, rare_event_note, sampled_grade
from valuelab.grading.optimum import Bracket, Optimum
from valuelab.grading.policy import Policy
from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade

_UNREPEATABLE = "The policy answers one observation in different ways, so it is graded on sampled episodes."


def grade(task: Task, policy: Policy, gamma: float, rng: np.random.Generator) -> Grade:
    """Call this within `task.hosting()`."""
    return _graded(task, policy, gamma, rng).noting(task.goal_guess)


def optimum_of(truth: Truth, gamma: float) -> Optimum | None:
    """None for an inferred model that has failed a test. Call this within `task.hosting()`."""
    if not truth.model.exact:
        from valuelab.grading.inferred.optimum import estimated_optimum  # A maze needs none of this.

        return estimated_optimum(truth, gamma)
    grader = truth.grader(gamma)
    value = Bracket.certain(grader.optimal_value) if grader.solution else None
    return Optimum(
        value,
        Bracket.certain(grader.optimal_return),
        Estimate.certain(grader.stationary_return),
        grader.measure,
        grader.note,
    )


def _graded(task: Task, policy: Policy, gamma: float, rng: np.random.Generator) -> Grade:
    truth = task.truth
    if truth and (choices := policy.on_model(truth)) is not None:
        if truth.model.exact:
            return truth.grader(gamma).grade(choices)
        from valuelab.grading.inferred.grade import grade_by_playing  # A maze needs none of this.

        return grade_by_playing(truth, policy, choices, gamma, rng)

    episodes = play_until_precise(policy.player(task, gamma, rng), task.spaces.max_steps)
    played = sampled_grade(episodes, task.has_goal)
    if truth and (optimum := optimum_of(truth, gamma)):
        # Its sampled value stops at the step limit, unlike the optimum's, so only returns compare.
        return dataclasses.replace(optimum, measure="return", value=None).judge(played).noting(_UNREPEATABLE)
    return played.noting(rare_event_note(episodes))
