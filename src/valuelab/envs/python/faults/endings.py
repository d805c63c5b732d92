"""Episodes that cannot end well, or need not end at all."""

from valuelab.envs.python.exploring.random_walk import DEFAULT_STEP_LIMIT, ENDLESS_STEPS, walk_randomly
from valuelab.envs.python.hosting.source import Source
from valuelab.mdp.findings import Finding
from valuelab.mdp.model import Model


def unreachable_goal(model: Model, is_cut_off: bool) -> Finding:
    """For an inferred model in which no outcome wins."""
    where, fix = "", "Open a way to the goal, and check that reaching it pays and ends the episode."
    if is_cut_off:
        where, fix = f" within the step limit of {model.max_steps:,}", "Raise the step limit."
    return Finding(
        "unreachable-goal",
        f"No goal can be reached{where}: every action was tried in all the states within reach "
        f"({model.states:,}), and none ended the episode in success. {fix}",
    )


def no_step_limit(source: Source, longest: int, is_explored: bool) -> Finding | None:
    """For an environment that has shown no limit in episodes of up to `longest` steps."""
    if longest <= DEFAULT_STEP_LIMIT:
        return None
    if longest < ENDLESS_STEPS and not is_explored:  # The first walk may have been too short to meet it.
        with source.exploring():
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
