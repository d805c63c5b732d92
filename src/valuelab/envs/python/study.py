"""Exploring an environment, and deciding whether what was seen can stand as its model."""

import dataclasses

import numpy as np

from valuelab.arrays import Ints
from valuelab.envs.crash import EnvCrashed
from valuelab.envs.python.exploring.guided_walk import GuidedWalk
from valuelab.envs.python.exploring.random_walk import DEFAULT_STEP_LIMIT, ENDLESS_STEPS, RandomWalk
from valuelab.envs.python.exploring.recorder import Recorder, TooManyStates
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.python.faults import hidden_state
from valuelab.envs.python.faults.running_totals import running_total
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.model import infer_model
from valuelab.mdp.estimate import EPISODES_FOR_RARE_EVENTS
from valuelab.mdp.findings import Finding
from valuelab.mdp.grade import POOR_SHORTFALL
from valuelab.mdp.grader import Grader
from valuelab.mdp.solve import solve
from valuelab.timer import Timer

TOO_RANDOM = "it has too many random outcomes to measure"
_FAILED = "it failed while it was explored, which valuelab check will show"

_SLOWEST_STEP = 1e-3  # Seconds of work.
_MAX_NUMBERS = 2000
# With more, each would be tried too seldom to tell its chances. Where steps scatter, none is far away.
_MAX_RANDOM_PAIRS, _MAX_SCATTERING_PAIRS = 2500, 10_000
_TRIES_A_PAIR, _EFFORT_ON_SCATTER = 80, 240_000
_SWEEPS, _SWEEP_STEPS, _WANDERING_STEPS, _RESETS_A_START, _POLICIES = 12, 12_000, 6000, 200, 5
_EFFORT_ON_FINDING, _EFFORT_ON_STARTS = 1_000_000, 60_000
_EFFORT_ON_WANDERING, _EFFORT_ON_SWEEPS, _EFFORT_ON_A_POLICY = 25_000, 30_000, 10_000
_EFFORT_ON_RARE_EVENTS, _EFFORT_ON_THE_OPTIMUM, _STEPS_ON_OPTIMA = 20_000, 100_000, 150_000
_CONFIRMATIONS, _ALTERNATIVES = 6, 20
_EFFORT_ON_ENDINGS, _TRIES_A_ROUND = 50_000, 30
_RARE_SHARE = 0.25
_GAMMA = 0.99  # Of the optima that are followed.


@dataclasses.dataclass(eq=False)
class Study:
    """All that exploring found."""

    seen: Transitions | None = None  # With rewards put right, if they were running totals.
    obstacle: str | None = None  # Why no model can be trusted.
    own_limit: int | None = None  # The step at which the environment truncates.
    longest: int = 0  # The longest episode.
    is_cut_off: bool = False  # The step limit kept some states out of reach.
    truncates_plainly: bool = False  # It has truncated without terminating, so both flags can be trusted.
    ran_out_of_time: bool = False
    running_total: Finding | None = None
    hidden_state: Finding | None = None
    crash: EnvCrashed | None = None


def study(source: Source, first: RandomWalk, seconds: float) -> Study:
    """The number of steps is fixed, so the result repeats, unless they take longer than `seconds`."""
    found = Study(own_limit=first.own_limit, longest=first.longest, crash=first.crash)
    found.hidden_state = hidden_state.across_resets(first)
    found.obstacle = (
        "each episode begins where the last one ended" if found.hidden_state else _obstacle(first)
    )
    if found.obstacle is None:
        try:
            with source.workspace.exploring():
                _explore(source, found, Timer(seconds))
        except TooManyStates as error:
            found.obstacle = str(error)
        except EnvCrashed as crash:
            found.obstacle, found.crash = _FAILED, crash
    if found.seen is None and found.running_total is None:
        found.running_total = running_total(first.reward[first.step > 0], first.step[first.step > 0], None)
    return found


def _obstacle(first: RandomWalk) -> str | None:
    """Why the environment is not worth exploring."""
    if first.crash:
        return _FAILED
    if first.numbers.shape[1] > _MAX_NUMBERS:
        return f"its observations have over {_MAX_NUMBERS:,} numbers"
    fractional = first.numbers[:, (first.numbers % 1 != 0).any(axis=0)]
    if any(len(np.unique(column)) > max(100, len(column) / 4) for column in fractional.T):
        return "its observations are continuous"
    return "its steps are too slow to explore" if first.seconds_per_step > _SLOWEST_STEP else None


def _explore(source: Source, found: Study, timer: Timer) -> None:
    """Try everything once, and then again and again to test it.

    This starts afresh on learning that `done` is also a time limit, or that rewards are running totals.
    """
    record = Recorder(source.open(), source.step_limit or DEFAULT_STEP_LIMIT, bool(found.running_total))
    walk = GuidedWalk(record, timer, _EFFORT_ON_FINDING)
    walk.sweep()
    if not walk.is_spent:
        times_reached = _make_longest_episodes(walk, source.step_limit or ENDLESS_STEPS)
        found.longest, found.own_limit = record.longest, record.own_limit
        if times_reached >= 3 and _is_done_a_time_limit(record):
            source.quirks.done_at = record.longest
            return _explore(source, found, timer)
    if walk.is_spent:
        found.obstacle = "exploring it took too long"
        return None
    walk.sweep()
    seen = record.transitions()
    if not found.running_total and (total := running_total(seen.reward, seen.step, seen.move)):
        found.running_total = total
        return _explore(source, found, Timer(timer.seconds))

    for _ in range(_SWEEPS):
        if len(record.entries) < len(seen.step) + _SWEEP_STEPS:
            walk.sweep()
    walk.wander(_WANDERING_STEPS)
    found.hidden_state = hidden_state.by_replays(record, source.open)
    walk.reset()
    if not found.hidden_state:
        _measure_chances(walk)
    found.seen, found.own_limit = record.transitions(), record.own_limit
    found.hidden_state = found.hidden_state or hidden_state.by_statistics(found.seen)
    found.ran_out_of_time, found.truncates_plainly = timer.is_up, record.truncates_plainly
    return _find_obstacle(walk, found.seen, found)


def _make_longest_episodes(walk: GuidedWalk, most: int) -> int:
    """Run into the step limit, if there is one. Returns how many of five tries were as long as any."""
    lengths = list[int]()
    while len(lengths) < 5 and max(lengths, default=0) < min(most, walk.record.own_limit or most):
        lengths.append(walk.longest_episode(min(most, ENDLESS_STEPS)))
    return lengths.count(walk.record.longest)


def _is_done_a_time_limit(record: Recorder) -> bool:
    """An old `step` has only `done` to report a time limit with."""
    if record.env.has_truncated or record.own_limit or record.env.quirks.done_at:
        return False
    return bool(record.transitions().timed_out.any())


def _measure_chances(walk: GuidedWalk) -> None:
    """Count starts and outcomes: all of them evenly, and then those that the optimum depends on."""
    record = walk.record
    walk.allow(_EFFORT_ON_STARTS)
    while not walk.is_spent and len(record.starts) < _RESETS_A_START * (len(set(record.starts)) - 1):
        for _ in range(100):
            walk.reset()
    _sweep_for(walk, _EFFORT_ON_RARE_EVENTS)
    if record.transitions().varying:
        pairs = len(record.pairs())
        if pairs > (_MAX_SCATTERING_PAIRS if walk.scatters else _MAX_RANDOM_PAIRS):
            return _try_the_untried(walk)
        walk.allow(_EFFORT_ON_WANDERING)
        walk.wander(_EFFORT_ON_WANDERING)
        _sweep_for(walk, _EFFORT_ON_SWEEPS)
        if walk.scatters:
            _sweep_for(walk, min(_TRIES_A_PAIR * pairs, _EFFORT_ON_SCATTER), times=10)
        _follow_possible_optima(walk)
    _follow_the_optimum(walk)
    if _finds_rare_endings(walk):
        _follow_the_optimum(walk)
    return _try_the_untried(walk)


def _sweep_for(walk: GuidedWalk, effort: int, times: int = 3) -> None:
    walk.allow(effort)
    steps = 0
    while steps < len(walk.record.entries):  # Until a sweep takes no step.
        steps = len(walk.record.entries)
        walk.sweep(times)


def _try_the_untried(walk: GuidedWalk) -> None:
    walk.allow(_EFFORT_ON_WANDERING)
    walk.visit(walk.record.untried())


def _follow_possible_optima(walk: GuidedWalk) -> None:
    """Posterior sampling: each is the optimum of a resampled model, so unlucky actions get another try."""
    rng = np.random.default_rng(0)
    for _ in range(_POLICIES):
        walk.allow(_EFFORT_ON_A_POLICY)
        seen = walk.record.transitions()
        if walk.is_spent or not (fitted := infer_model(seen, goal=None, max_steps=1)):
            return
        policy = solve(fitted.resampled(rng), _GAMMA).policy
        walk.follow(dict(zip(seen.acting.tolist(), policy.tolist(), strict=True)), epsilon=0.03)


def _follow_the_optimum(walk: GuidedWalk) -> None:
    """For long enough to meet a rare disaster on its way, and again while another policy may be better."""
    followed: dict[int, int] = {}
    rng, last_step = np.random.default_rng(1), len(walk.record.entries) + _STEPS_ON_OPTIMA
    for _ in range(_CONFIRMATIONS):
        _try_the_untried(walk)
        seen = walk.record.transitions()
        if walk.timer.is_up or len(seen.step) > last_step or not (fitted := infer_model(seen, None, 1)):
            return
        states = seen.acting.tolist()
        best = solve(fitted.model, _GAMMA).policy
        tried = np.array([followed.get(state, action) for state, action in zip(states, best, strict=True)])
        policies = [best]
        if followed and _shortfall(Grader(fitted.model, _GAMMA), tried) <= POOR_SHORTFALL:
            others = [
                Grader(fitted.resampled(rng), _GAMMA) for _ in range(_ALTERNATIVES * fitted.is_estimate)
            ]
            alternative = max(others, key=lambda other: _shortfall(other, best), default=None)
            if not (
                alternative and alternative.solution and _shortfall(alternative, best) > 2 * POOR_SHORTFALL
            ):
                return
            policies.insert(0, alternative.solution.policy)
        for policy in policies:
            followed = dict(zip(states, policy.tolist(), strict=True))
            walk.allow(_EFFORT_ON_THE_OPTIMUM // len(policies))
            walk.follow(followed, episodes=EPISODES_FOR_RARE_EVENTS)


def _finds_rare_endings(walk: GuidedWalk) -> bool:
    """Try each way to end again and again, as one may hold a rare prize. True if anything new comes."""
    before = walk.record.transitions()
    endings, tries = np.unique(before.pair[before.ends], return_counts=True)
    pairs = [
        divmod(pair, before.allowed.shape[1]) for pair in endings[tries < EPISODES_FOR_RARE_EVENTS].tolist()
    ]
    if not pairs:
        return False
    walk.allow(_EFFORT_ON_ENDINGS)
    for _ in range(EPISODES_FOR_RARE_EVENTS // _TRIES_A_ROUND):
        walk.visit(pairs * _TRIES_A_ROUND)
    return len(walk.record.transitions().varying) > len(before.varying)


def _shortfall(grader: Grader, policy: Ints) -> float:
    """As a share of the optimum, or of a typical reward where that is more."""
    scale = max(abs(grader.optimal_value), float(np.median(np.abs(grader.model.reward))))
    return grader.gap(policy) / (scale or 1)


def _find_obstacle(walk: GuidedWalk, seen: Transitions, found: Study) -> None:
    """Note whatever keeps the steps that were seen from standing as a model."""
    record = walk.record
    untried, pairs = record.untried(), len(record.pairs())
    at_limit = set(seen.arrival[seen.step >= record.last_step - 1].tolist())
    missed = sum(state not in at_limit for state, _ in untried)
    found.is_cut_off = missed < len(untried)
    # Where steps scatter, a state that was given up, with effort to spare, is rare under any policy.
    may_miss = _RARE_SHARE if walk.scatters and not walk.is_spent else 0.02 * bool(seen.varying)
    if found.running_total:
        found.obstacle = "its rewards are running totals"
    elif found.hidden_state:
        found.obstacle = "its observation hides part of its state"
    elif missed > may_miss * pairs:
        found.obstacle = "some of its states could not be explored"
    elif len(seen.varying) > 0.1 * pairs and np.median([len(tries) for tries in seen.varying]) < 15:
        found.obstacle = TOO_RANDOM
