"""Exploring an environment, and testing whether what was found can stand as its model."""

import dataclasses

import numpy as np

from valuelab.envs.crash import EnvCrashed
from valuelab.envs.python.exploring.experience import Experience
from valuelab.envs.python.exploring.guided_walk import MAX_PAIRS, MAX_STATES, Scout, TooLarge
from valuelab.envs.python.exploring.random_walk import DEFAULT_STEP_LIMIT, ENDLESS_STEPS, Probe
from valuelab.envs.python.exploring.timer import Timer
from valuelab.envs.python.faults.hidden_state import dependence_on_history, replayed_difference
from valuelab.envs.python.faults.running_totals import running_total
from valuelab.envs.python.hosting.process_state import silenced
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.model import inferred
from valuelab.envs.spaces import describe
from valuelab.mdp.findings import Finding
from valuelab.mdp.solve import solve

_FAILED = "it failed while it was explored, which valuelab check will show"
_SLOWEST_STEP = 1e-3  # Seconds of work.
_MAX_NUMBERS, _MOST_EFFORT = 2000, 1_000_000
_FEWEST_RESETS = 5  # Fewer might begin at the last ending by chance.
_SWEEPS, _SWEEP_STEPS, _TOUR_STEPS = 12, 12_000, 6000
_RESETS_A_START, _EFFORT_ON_STARTS = 200, 60_000
_MAX_RANDOM_PAIRS = 2500  # With more, each would be tried too seldom to tell its chances.
_EFFORT_ON_TOURS, _EFFORT_ON_SWEEPS, _EFFORT_ON_A_POLICY, _POLICIES = 25_000, 40_000, 10_000, 5


@dataclasses.dataclass(eq=False)
class Study:
    seen: Experience | None = None  # With rewards put right, if they were running totals.
    obstacle: str | None = None  # Why no model can be trusted.
    own_limit: int | None = None
    lasted: int = 0  # The longest episode.
    is_cut_off: bool = False  # The step limit kept some states out of reach.
    is_hurried: bool = False  # The clock ended the exploring, so another time may end elsewhere.
    total: Finding | None = None
    hidden: Finding | None = None
    crash: EnvCrashed | None = None


def study(source: Source, probe: Probe, seconds: float) -> Study:
    """The number of steps is fixed, so the result repeats, unless they take longer than `seconds`."""
    found = Study(own_limit=probe.own_limit, lasted=int(probe.step.max()), crash=probe.crash)
    found.hidden = _carried_over(probe)
    found.obstacle = "each episode begins where the last one ended" if found.hidden else _obstacle(probe)
    if found.obstacle is None:
        try:
            with source.hosting(), silenced():
                _explore(source, found, Timer(seconds))
        except TooLarge:
            found.obstacle = f"it has over {min(MAX_STATES, MAX_PAIRS // probe.env.actions):,} states"
        except EnvCrashed as crash:
            found.obstacle, found.crash = _FAILED, crash
    if found.seen is None and found.total is None:
        found.total = running_total(probe.reward[probe.step > 0], probe.step[probe.step > 0], None)
    return found


def _carried_over(probe: Probe) -> Finding | None:
    """A reset that leaves the agent where it was would otherwise pass for a random start."""
    resets = np.flatnonzero(probe.step == 0)[1:]
    starts, endings = probe.numbers[resets], probe.numbers[resets - 1]
    moved = starts[(starts != probe.numbers[0]).any(axis=1)]
    if len(moved) < _FEWEST_RESETS or not np.array_equal(starts, endings):
        return None
    message = (
        f"reset() does not go back to the start, {describe(probe.numbers[0])}: all {len(resets):,} later "
        f"episodes began where the one before had ended, such as at {describe(moved[0])}. Restore the state "
        "in reset(), from a copy if step() changes it in place: self.state = self.start.copy()."
    )
    return Finding("hidden-state", message)


def _obstacle(probe: Probe) -> str | None:
    if probe.crash:
        return _FAILED
    if probe.numbers.shape[1] > _MAX_NUMBERS:
        return f"its observations have over {_MAX_NUMBERS:,} numbers"
    fractional = probe.numbers[:, (probe.numbers % 1 != 0).any(axis=0)]
    if any(len(np.unique(column)) > max(100, len(column) / 4) for column in fractional.T):
        return "its observations are continuous"
    return "its steps are too slow to explore" if probe.seconds_per_step > _SLOWEST_STEP else None


def _explore(source: Source, found: Study, timer: Timer) -> None:
    """Try everything once, and then again and again to test it. Start afresh on discovering a habit."""
    scout = Scout(source.open(), source.step_limit or DEFAULT_STEP_LIMIT, timer, bool(found.total))
    scout.most_effort = _MOST_EFFORT
    scout.sweep()
    if not scout.is_late and _reports_limit_as_done(source, scout, found):
        return _explore(source, found, timer)
    if scout.is_late:
        found.obstacle = "exploring it took too long"
        return None
    scout.sweep()
    seen = scout.experience()
    if not found.total and (total := running_total(seen.reward, seen.step, seen.move)):
        found.total = total
        return _explore(source, found, Timer(timer.seconds))

    for _ in range(_SWEEPS):
        if len(scout.entries) < len(seen.step) + _SWEEP_STEPS:
            scout.sweep()
    scout.tour(_TOUR_STEPS)
    found.hidden = replayed_difference(scout.experience(), scout.env, source.open, bool(found.total))
    scout.restart()
    if not found.hidden:
        _measure_chances(scout)
        found.hidden = dependence_on_history(scout.experience())
    found.seen, found.own_limit, found.is_hurried = scout.experience(), scout.cut_at, timer.is_up
    _judge(scout, found.seen, found)
    return None


def _reports_limit_as_done(source: Source, scout: Scout, found: Study) -> bool:
    """Find the step limit by lingering. A four-value step has only `done` to report one with."""
    most, lengths = source.step_limit or ENDLESS_STEPS, list[int]()
    while len(lengths) < 5 and max(lengths, default=0) < min(most, scout.cut_at or most):
        lengths.append(scout.linger(min(most, ENDLESS_STEPS)))
    found.lasted, found.own_limit = scout.longest, scout.cut_at
    is_old = any("values" in habit for habit in scout.env.old_habits)
    if not is_old or scout.cut_at or source.quirks.done_at or lengths.count(scout.longest) < 3:
        return False
    seen = scout.experience()
    if not np.isin(seen.pair[seen.step == scout.longest], seen.pair[~seen.ends]).any():
        return False  # The observation tells the time, so this ending is like any other.
    source.quirks.done_at = scout.longest
    return True


def _measure_chances(scout: Scout) -> None:
    """Count starts and outcomes: all of them evenly, and then those that the optimum depends on."""
    scout.most_effort = scout.effort + _EFFORT_ON_STARTS
    while not scout.is_late and len(scout.starts) < _RESETS_A_START * (len(set(scout.starts)) - 1):
        for _ in range(100):
            scout.restart()
    if scout.experience().varying and len(scout.pairs) <= _MAX_RANDOM_PAIRS:
        scout.most_effort = scout.effort + _EFFORT_ON_TOURS
        scout.tour(_EFFORT_ON_TOURS)
        scout.most_effort, before = scout.effort + _EFFORT_ON_SWEEPS, 0
        while before < (before := len(scout.entries)):
            scout.sweep(times=3)
        for _ in range(_POLICIES):
            scout.most_effort = scout.effort + _EFFORT_ON_A_POLICY
            if not scout.is_late:
                scout.follow(_apparent_optimum(scout.experience()))
    scout.most_effort = scout.effort + _EFFORT_ON_TOURS
    scout.visit(scout.untried())


def _apparent_optimum(seen: Experience) -> dict[int, int]:
    """It favours whatever has been lucky so far, so following it corrects the errors that matter most."""
    truth = inferred(seen, None, max_steps=1, is_x_first=False)
    if truth is None:
        return {}
    return dict(zip(seen.acting.tolist(), solve(truth.model, 0.99).policy.tolist(), strict=True))


def _judge(scout: Scout, seen: Experience, found: Study) -> None:
    untried = scout.untried()
    at_limit = seen.step >= min(scout.limit, scout.cut_at or scout.limit) - 1
    beyond = set(seen.arrival[at_limit].tolist())
    found.is_cut_off = any(state in beyond for state, _ in untried)
    if found.total:
        found.obstacle = "its rewards are running totals"
    elif found.hidden:
        found.obstacle = "its observation hides part of its state"
    elif sum(state not in beyond for state, _ in untried) > 0.02 * len(scout.pairs) * bool(seen.varying):
        found.obstacle = "some of its states could not be explored"
    elif len(seen.varying) > 0.1 * len(scout.pairs) and np.median([len(one) for one in seen.varying]) < 15:
        found.obstacle = "it has too many random outcomes to measure"
