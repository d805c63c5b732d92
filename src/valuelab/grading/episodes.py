"""Playing a policy for long enough, and the figures of those episodes."""

from collections.abc import Callable

import numpy as np

from valuelab.arrays import Floats
from valuelab.mdp.estimate import EPISODES_FOR_RARE_EVENTS, Estimate
from valuelab.mdp.grade import Grade
from valuelab.timer import Timer

Episode = tuple[float, float, bool, int]  # Its discounted return, plain return, success and length.

_LEAST_EPISODES, _EFFORT = 100, 60_000  # Effort is counted in steps.
_RESET_EFFORT = 8
_SECONDS = 20.0
_PRECISION = 0.005  # Of the mean return.
_FOR_RARE_EVENTS = 4  # How many times the effort may be spent to meet a rare event, or to measure it.


def play_until_precise(
    play: Callable[[], Episode], max_steps: int, least: int = _LEAST_EPISODES, effort: int = _EFFORT
) -> Floats:
    """[figure, episode]. Counts decide when to stop, so the result repeats, unless steps are very slow."""
    episodes, spent, next_look, timer = list[Episode](), 0, effort, Timer(_SECONDS)
    while len(episodes) < least or not (spent >= _FOR_RARE_EVENTS * effort or timer.is_up):
        episodes.append(play())
        spent += episodes[-1][3] + _RESET_EFFORT
        if len(episodes) >= least and (spent >= next_look or len(episodes) == EPISODES_FOR_RARE_EVENTS):
            _, returns, _, lengths = np.array(episodes, float).T
            if _is_precise(returns):  # This also holds before the first rare disaster.
                if len(episodes) >= EPISODES_FOR_RARE_EVENTS or lengths.min() == max_steps:
                    break
            elif spent >= effort and not _has_outlier(returns):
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


def rare_event_note(episodes: Floats) -> str | None:
    """A warning for an interval of no width that rests on few episodes."""
    count, returns = episodes.shape[1], episodes[1]
    if count >= EPISODES_FOR_RARE_EVENTS or np.ptp(returns):
        return None
    return "Every episode played returned the same, but they were too few to rule out a rare event."


def _is_precise(returns: Floats) -> bool:
    mean, low, high = Estimate.of_mean(returns)
    return high - low <= 2 * _PRECISION * abs(mean)


def _has_outlier(returns: Floats) -> bool:
    """Whether one episode among very many makes over a hundredth of the variance."""
    squares = ((returns - returns.mean()) / np.ptp(returns)) ** 2
    return bool(squares.max() > max(0.01, 50 / len(returns)) * squares.sum())
