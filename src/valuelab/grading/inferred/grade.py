"""A policy's grade where the model is inferred: its own figures come from the real environment."""

import dataclasses
from typing import cast

import numpy as np

from valuelab.envs.python.hosting.reader import Reader
from valuelab.envs.python.inference.model import InferredTruth
from valuelab.envs.truth import Truth
from valuelab.grading.episodes import rare_event_note
from valuelab.grading.inferred.model_check import ModelCheck
from valuelab.grading.inferred.optimum import estimated_optimum
from valuelab.grading.inferred.play import is_well_tested, play
from valuelab.grading.optimum import FAILED, Optimum
from valuelab.grading.policy import Choices, Policy, sample_action
from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade
from valuelab.mdp.reach import reachable

_OWN_FIGURES = ("value", "mean_return", "success_rate")


def grade_by_playing(
    truth: Truth, policy: Policy, choices: Choices, gamma: float, rng: np.random.Generator
) -> Grade:
    """`choices` are the policy's in each of the model's states."""
    truth = cast(InferredTruth, truth)
    optimum, states = estimated_optimum(truth, gamma), truth.model.states
    actions = choices.tolist() if choices.ndim == 1 else None

    def choose(state: int, _steps: int, reader: Reader) -> int:
        if state >= states:
            return policy.act(reader.numbers, reader.allowed, rng)
        return actions[state] if actions else sample_action(choices[state], rng)

    steps = play(truth, choose, gamma, rng, is_well_tested(truth, choices))
    played, check = steps.grade(truth, choices, gamma), ModelCheck(truth, steps)
    if optimum and (check.has_failed() or _beats(played, optimum)):
        truth.failures.append(FAILED)
    if truth.failures or not optimum:
        return played.noting(FAILED)

    predicted = truth.grader(gamma).grade(choices)
    is_confirmed = not (truth.is_estimate or check.has_surprise or optimum.was_surprised)
    if is_confirmed and _agree(played, predicted, "mean_return"):
        if not _agree(played, predicted, "success_rate"):  # A model knows no success at the step limit.
            predicted = predicted.with_estimates(success_rate=played.estimate("success_rate"))
        return _confirmed(predicted, played, optimum)
    if check.missed_a_disaster():
        played = _widened_to(played, predicted)
    grade = optimum.judge(played)
    if grade.optimal is False:
        return grade
    is_modelled = truth.is_estimate and not (check.has_surprise or optimum.was_surprised)
    if (
        is_modelled
        and predicted.optimal
        and grade.judged_on == "value"
        and _is_surely_best(truth, choices, optimum)
    ):
        grade = dataclasses.replace(grade, optimal=True, gap=0.0)
        grade = grade.with_estimates(optimal_value=played.estimate("value"))
    return grade.noting(rare_event_note(steps.episodes))


def _beats(played: Grade, optimum: Optimum) -> bool:
    """Whether the policy surely earns more than the model says that any can."""
    earned = played.estimate("mean_return")
    return bool(earned and earned.sure_lead_over(Estimate.certain(optimum.mean_return.estimate.high)))


def _agree(played: Grade, predicted: Grade, name: str) -> bool:
    real, modelled = played.estimate(name), predicted.estimate(name)
    return not (real and modelled and (real.sure_lead_over(modelled) or modelled.sure_lead_over(real)))


def _confirmed(predicted: Grade, played: Grade, optimum: Optimum) -> Grade:
    """Every step went as the model said, so only the chances of the starts are in any doubt."""
    if optimum.value is None and predicted.optimal_value is not None:
        is_best = predicted.shortfall("return") == 0 or optimum.judge(predicted).optimal
        predicted = dataclasses.replace(
            predicted, optimal_value=None, gap=None, optimal=is_best, judged_on="return", note=optimum.note
        )
    if optimum.is_certain:
        return predicted
    bounds = optimum.judge(played).intervals | ({"gap": (0.0, 0.0)} if predicted.gap == 0 else {})
    figures = {name: figure for name in bounds if (figure := getattr(predicted, name)) is not None}
    return predicted.with_estimates(
        **{name: Estimate(figure, *bounds[name]).including(figure) for name, figure in figures.items()}
    )


def _widened_to(played: Grade, predicted: Grade) -> Grade:
    """With intervals that reach the model's own figures."""
    pairs = {name: (played.estimate(name), getattr(predicted, name)) for name in _OWN_FIGURES}
    return played.with_estimates(
        **{name: own.including(figure) for name, (own, figure) in pairs.items() if own and figure is not None}
    )


def _is_surely_best(truth: InferredTruth, choices: Choices, optimum: Optimum) -> bool:
    """Whether all that it can come to do is optimal in every model that the samples allow."""
    if optimum.surely_best is None:
        return False
    taken = truth.model.probabilities(choices) > 0
    reached = reachable(truth.model, taken[..., None])[:-2]
    return bool(optimum.surely_best[taken & reached[:, None]].all())
