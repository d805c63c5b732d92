"""Hidden state that shows only a little at each state and action, such as a goal drawn at every reset."""

from collections.abc import Iterator

import numpy as np
import scipy  # Its parts load on first use.

from valuelab.arrays import Bools, Ints
from valuelab.envs.python.exploring.transitions import Transitions

_FALSE_ALARMS = 1e-9  # For each of some eighty tests.
_LEAST_ODDS_RATIO = 1.5  # A smaller effect is not worth giving up the model.


def pooled_evidence(seen: Transitions) -> str | None:
    """A fact about the episode so far that changes the odds of an event, over all random actions at once.

    Each try is matched with a later try of the same action in the same state. With chance alone, the event
    is as likely in one as in the other, whatever came before the earlier one (McNemar's test).
    """
    if not seen.varying:
        return None
    earlier = np.concatenate([tries[: len(tries) // 2] for tries in seen.varying])
    later = np.concatenate([tries[-(len(tries) // 2) :] for tries in seen.varying])
    usual_arrival, usual_reward = seen.arrival.copy(), seen.reward.copy()
    for tries in seen.varying:
        usual_arrival[tries] = np.bincount(seen.arrival[tries]).argmax()
        usual_reward[tries] = np.median(seen.reward[tries])
    events = {
        "ended the episode": seen.ends,
        "led somewhere unusual": seen.arrival != usual_arrival,
        "paid more than usual": seen.reward > usual_reward + 1e-6 * abs(seen.reward).max(),
        "paid less than usual": seen.reward < usual_reward - 1e-6 * abs(seen.reward).max(),
    }
    had_been = _was_at(seen, usual_arrival)
    facts = {"when the episode had already been where they lead": had_been}
    facts["when the episode had not yet been where they lead"] = ~had_been
    facts |= {f"at step {step} or later": seen.step >= step for step in 2 ** np.arange(1, 8)}

    for event, happened in events.items():
        for fact, holds in (*facts.items(), *_repeats(seen, happened)):  # The most telling first.
            one, other = happened[earlier[holds[earlier]]], happened[later[holds[earlier]]]
            fewer, more = sorted([np.sum(one & ~other), np.sum(other & ~one)])
            by_chance = 2 * scipy.special.bdtr(fewer, fewer + more, 0.5)
            if by_chance < _FALSE_ALARMS and more / (fewer + 1) > _LEAST_ODDS_RATIO:
                return (
                    f"Actions {event} in {one.sum():,} of {len(one):,} tries {fact}, but in {other.sum():,} "
                    "of as many other tries from the same states. Chance does not explain that."
                )
    return None


def _was_at(seen: Transitions, states: Ints) -> Bools:
    """[entry]: whether its episode had stood in that entry's one of `states` by then."""
    offset = seen.episode * len(seen.observations)
    visits, first = np.unique(offset + seen.state, return_index=True)
    at = np.searchsorted(visits, offset + states).clip(max=len(visits) - 1)
    return np.asarray((visits[at] == offset + states) & (first[at] <= np.arange(len(states))))


def _repeats(seen: Transitions, happened: Bools) -> Iterator[tuple[str, Bools]]:
    """What is drawn at a reset and kept, such as a wind, makes an event run in streaks."""
    yield "just after a step that had", np.roll(happened, 1) & (seen.step > 1)
    order = np.argsort(seen.pair, kind="stable")
    before = np.empty_like(order)
    before[order] = np.roll(order, 1)
    is_retry = (seen.pair[before] == seen.pair) & (seen.episode[before] == seen.episode)
    is_retry &= seen.step[before] < seen.step
    yield "when they had last done so in that episode", is_retry & happened[before]
