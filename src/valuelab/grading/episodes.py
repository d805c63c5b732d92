"""Playing a policy for long enough, and the figures of those episodes."""

from collections.abc import Callable

import numpy as np

from valuelab.arrays import Floats
from valuelab.mdp.estimate import EPISODES_FOR_RARE_EVENTS, Estimate
from valuelab.mdp.grade import Grade
from valuelab.timer import Timer

Episode = tuple[float, float, bool, int]  # Its discounted return, plain return, success and length.

EFFORT = 120_000  # In steps.
_RESET_EFFORT = 8
_SECONDS = 6.0
_PRECISION = 0.005  # Of the mean return.
_FOR_RARE_EVENTS = 3  # Times the effort, where a few episodes decide the mean.


def play_enough(play: Callable[[], Episode], least: int = 100, effort: int = EFFORT) -> Floats:
    """[figure, episode]. Counts decide when to stop, so the result repeats, unless the steps are slow."""
    episodes, spent, next_look, timer = list[Episode](), 0, effort, Timer(_SECONDS)
    while len(episodes) < least or not (spent >= _FOR_RARE_EVENTS * effort or timer.is_up):
        episodes.append(play())
        spent += episodes[-1][3] + _RESET_EFFORT
        if len(episodes) >= least and (spent >= next_look or len(episodes) == EPISODES_FOR_RARE_EVENTS):
            returns = np.array([episode[1] for episode in episodes])
            if _is_precise(returns) or (spent >= effort and not _rests_on_few(returns)):
                break
            next_look = max(effort, spent + effort // 2)
    return np.array(episodes, float).T


def sampled_grade(episodes: Floats, has_goal: bool) -> Grade:
    """The policy's own figures. The optimum stays unknown."""
    discounted, returns, successes, _ = episodes
    return Grade(judged_on="return").with_estimates(
        value=Estimate.of_mean(discounted),
        mean_return=Estimate.of_mean(returns),
        success_rate=Estimate.of_share(successes) if has_goal else None,
    )


def _is_precise(returns: Floats) -> bool:
    mean, low, high = Estimate.of_mean(returns)
    return high - low <= 2 * _PRECISION * abs(mean)


def _rests_on_few(returns: Floats) -> bool:
    """Whether one episode among very many makes over a hundredth of the variance."""
    squares = ((returns - returns.mean()) / np.ptp(returns)) ** 2
    return bool(squares.max() > max(0.01, 50 / len(returns)) * squares.sum())
