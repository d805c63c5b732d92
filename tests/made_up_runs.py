"""Results with chosen grades, for testing statistics without training."""

import math

from valuelab.experiments.summary.results import Result
from valuelab.mdp.grade import Grade
from valuelab.training.curves import Settling
from valuelab.training.run import Outcome


def result(
    agent, grade, *, env="maze", gamma=0.9, steps=1000, status="finished", settled=math.nan, is_bound=False
):
    problem = None if status == "finished" else f"It {status}."
    outcome = Outcome(0, status, problem, steps, 1, 1, 0.5)
    return Result(env, agent, gamma, steps, outcome, grade, Settling(settled, is_bound), None)


def exact(agent, gaps, optimum=10.0, returns=20.0, **details):
    """A gap of None is a run that diverged."""
    return [
        result(agent, Grade(), status="diverged", **details)
        if gap is None
        else result(
            agent, Grade(optimum - gap, optimum, gap, returns, 30.0, 1.0, True, optimal=not gap), **details
        )
        for gap in gaps
    ]


def sampled(agent, returns, **details):
    return [
        result(agent, Grade(value=1.0, mean_return=one, judged_on="return"), **details) for one in returns
    ]
