"""All that is wrong with a Python environment, with the checks of how its episodes end."""

from valuelab.envs.python.exploring.random_walk import (
    DEFAULT_STEP_LIMIT,
    ENDLESS_STEPS,
    RandomWalk,
    walk_randomly,
)
from valuelab.envs.python.faults.conventions import broken_conventions
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.study import Study
from valuelab.envs.truth import Truth
from valuelab.mdp.findings import Finding
from valuelab.mdp.model import Model


def findings_of(
    source: Source, walk: RandomWalk, found: Study, sketch: Truth | None, gamma: float, thorough: bool
) -> list[Finding]:
    if thorough and found.crash:
        raise found.crash
    findings = [found.running_total, found.hidden_state, *_model_findings(found, sketch, gamma, thorough)]
    if thorough:
        findings += broken_conventions(source, walk, found.seen)
        if not (source.step_limit or found.own_limit):
            findings.append(_no_step_limit(source, found.longest, is_explored=bool(found.seen)))
    return list(filter(None, findings))


def _model_findings(found: Study, truth: Truth | None, gamma: float, thorough: bool) -> list[Finding]:
    """A model with its running totals put right shows what the environment will be like once they are."""
    if not (truth and found.seen) or found.hidden_state or (found.obstacle and not found.running_total):
        return []
    if (truth.model.next_state == truth.model.won).any():
        return truth.findings(gamma, thorough)
    if truth.model.has_goal and not found.seen.succeeds.any():
        return [_unreachable_goal(truth.model, found.is_cut_off)]
    return []


def _unreachable_goal(model: Model, is_cut_off: bool) -> Finding:
    """For an inferred model in which no outcome wins."""
    where, fix = "", "Open a way to the goal, and check that reaching it pays and ends the episode."
    if is_cut_off:
        where, fix = f" within the step limit of {model.max_steps:,}", "Raise the step limit."
    return Finding(
        "unreachable-goal",
        f"No goal can be reached{where}: every action was tried in all the states within reach "
        f"({model.states:,}), and none ended the episode in success. {fix}",
    )


def _no_step_limit(source: Source, longest: int, is_explored: bool) -> Finding | None:
    """For an environment that has shown no limit in episodes of up to `longest` steps."""
    if longest <= DEFAULT_STEP_LIMIT:
        return None
    if longest < ENDLESS_STEPS and not is_explored:  # The first walk may have been too short to meet it.
        with source.workspace.exploring():
            longer = walk_randomly(source.open(), ENDLESS_STEPS, ENDLESS_STEPS, seconds=1)
        if longer.own_limit:
            return None
        longest = max(longest, longer.longest)
    return endless(f"one was still going after {longest:,} steps")


def endless(evidence: str) -> Finding:
    return Finding(
        "no-step-limit",
        f"Nothing limits an episode's length: {evidence}. valuelab cuts episodes at "
        f"{DEFAULT_STEP_LIMIT:,} steps, but elsewhere a policy that loops would never stop. Wrap it in "
        "gymnasium.wrappers.TimeLimit, or return truncated=True after a fixed number of steps.",
    )
