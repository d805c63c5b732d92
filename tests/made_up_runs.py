"""Results with chosen grades, for testing statistics without training."""

import math

from valuelab.experiments.summary.results import Result
from valuelab.mdp.grade import Grade
from valuelab.training.run import Outcome


def result(agent, grade, *, env="maze", gamma=0.9, steps=1000, status="finished", settled=math.nan):
    problem = None if status == "finished" else f"It {status}."
    return Result(
        env, agent, gamma, steps, Outcome(0, status, problem, steps, 1, 1, 0.5), grade, settled, None
    )


def exact(agent, gaps, optimum=10.0, returns=20.0, **details):
    """A gap of None is a run that diverged."""
    return [
        result(agent, Grade(), status="diverged", **details)
        if gap is None
        else result(agent, Grade(optimum - gap, optimum, gap, returns, 30.0, 1.0, True), **details)
        for gap in gaps
    ]


def sampled(agent, returns, **details):
    return [result(agent, Grade(value=1.0, mean_return=one), **details) for one in returns]
