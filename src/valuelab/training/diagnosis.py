"""After a poor run: what the evidence shows, with its numbers and a way out."""

from collections.abc import Sequence

import numpy as np

from valuelab import jit
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.mdp.grade import falls_short
from valuelab.mdp.policy_map import TOLERANCE
from valuelab.mdp.reach import reachable, taken_by
from valuelab.mdp.solve import ModelSolution
from valuelab.mdp.verdict import figure, percent
from valuelab.training.policy import TRIES
from valuelab.training.run import Run

RARE_SUCCESS = 0.1  # With no optimum to compare with, only a rate this low is surely poor.
LAST_PART = 0.8  # The last fifth of training starts here; by default, ε has stopped falling by then.

_RANDOM_STEPS, _RANDOM_EPISODES = 4000, 10  # The most steps of random play, and the fewest episodes.
_TRAIN_LONGER = "Train for more steps"
_UNTRAINED, _NO_BETTER = "dates from before the first update", "is no better than the first"


def diagnose(run: Run) -> list[str]:
    """Plain sentences, the likeliest cause first. A poor run gets at least one, and any other run none."""
    grade = run.grade
    if run.outcome.status != "finished" or grade.mean_return is None:
        return []
    if grade.optimal_return is None:
        failures = _nothing_to_learn(run), _fell_back(run), _seldom_arrives(run)
        evidence = list(filter(None, failures)) or list(filter(None, [_like_random_play(run)]))
        if not evidence:
            return []
        return list(filter(None, [_goal_never_seen(run), *evidence, _seen_once(run), _loss_moving(run)]))
    if not grade.is_poor:
        return []
    truth = run.task.truth
    if truth and not truth.is_estimate and (best := truth.grader(run.agent.gamma).solution):
        found = _with_model(run, truth, best)
    else:
        found = [
            _blind_values(run, truth) if truth else None,
            _goal_never_seen(run),
            _fell_back(run),
            _seen_once(run),
            _loss_moving(run),
        ]
    return list(filter(None, found)) or [_falls_short(run)]


def _policy(run: Run) -> str:
    return "greedy policy" if run.agent.has_values else "policy"


def _falls_short(run: Run) -> str:
    grade = run.grade
    advice = f"{_TRAIN_LONGER}, or try another agent." if run.steps else "Run check on the environment."
    return (
        f"The {_policy(run)}'s {grade.judged_on} is {figure(grade.score(), 3)}, where "
        f"{figure(grade.optimum(), 3)} is possible, and no one cause stands out. {advice}"
    )


def _with_model(run: Run, truth: Truth, best: ModelSolution) -> list[str | None]:
    model = truth.model
    optimal = taken_by(best.policy, model)
    # With slips, nearly every state is on some optimal route. The likeliest outcomes give the usual one.
    usual = reachable(model, optimal & (model.chance == model.chance.max(axis=2, keepdims=True)))[:-2]
    seeks_goal = bool(reachable(model, optimal)[model.won])
    blind = _blind_values(run, truth)
    if blind and (run.steps == 0 or (run.grade.gap == 0 and run.outcome.successes)):
        return [blind]
    return [
        blind,
        _goal_never_seen(run) if seeks_goal else None,
        _hidden_state(run, truth, best, usual),
        _never_tried(run, truth, best.policy, usual),
        _gap_moving(run) or _errors_remain(run, truth),
        _lost_from_start(run, truth) if seeks_goal else None,
    ]


def _blind_values(run: Run, truth: Truth) -> str | None:
    """Whether perfect values would still not give the best episode."""
    gamma, limit = run.agent.gamma, truth.model.max_steps
    if (blindness := truth.grader(gamma).blindness) == "discount":
        return f"At γ = {gamma} the reward is too far away to show in the values. Raise --gamma."
    if blindness == "limit" or (run.grade.gap == 0 and run.grade.judged_on == "return"):
        return (
            f"The values take no account of the limit of {limit:,} steps, so a policy that is best by them "
            f"can run out of time: this one returns {figure(run.grade.mean_return)} of "
            f"{figure(run.grade.optimal_return)}. Raise the step limit, or lower --gamma."
        )
    return None


def _goal_never_seen(run: Run) -> str | None:
    if not run.task.has_goal or run.outcome.successes or not run.steps:
        return None
    return (
        f"The goal was never reached in {run.steps:,} steps of training, "
        f"so nothing was learned of it. {_explore_more(run)}."
    )


def _explore_more(run: Run) -> str:
    could_be_curious = getattr(run.agent, "exploration", "curious") != "curious"
    return _TRAIN_LONGER + (", or use --exploration curious" if could_be_curious else "")


def _hidden_state(run: Run, truth: Truth, best: ModelSolution, usual: Bools) -> str | None:
    """Whether the optimal route passes a cell twice, with no action that is best both times."""
    if run.task.observe != "position":
        return None
    values, slack = best.action_values[usual], TOLERANCE * truth.model.unit
    suits_all = np.ones((len(truth.observations), truth.model.actions), bool)
    np.logical_and.at(suits_all, truth.seen[usual], values >= values.max(axis=1, keepdims=True) - slack)
    torn = truth.observations[~suits_all.any(axis=1)]
    if len(torn) == 0:
        return None
    return (
        f"The agent sees only its position, but the best move depends on {run.task.hidden_by_position()} in "
        f"{len(torn):,} of the optimal route's cells, such as ({torn[0, 0]:.0f}, {torn[0, 1]:.0f}). "
        f"Use --observe full{', with dqn if the table is too large' if run.task.notes else ''}."
    )


def _never_tried(run: Run, truth: Truth, optimal: Ints, usual: Bools) -> str | None:
    """Untried actions are named only where the optimal route needs one: elsewhere they do no harm."""
    if (tries := run.tries_at(truth.observations)) is None:
        return None
    tried = tries > 0
    needed = np.zeros_like(tried)
    needed[truth.seen[usual], optimal[usual]] = True
    if not (missed := np.count_nonzero(needed & ~tried)):
        return None
    states = reachable(truth.model)[:-2]
    possible = np.zeros_like(tried)
    possible[truth.seen[states]] = truth.model.allowed[states]
    places, unvisited = possible.any(axis=1), possible.any(axis=1) & ~tried.any(axis=1)
    return (
        f"Training never tried {np.sum(possible & ~tried):,} of {possible.sum():,} possible moves, "
        f"{missed:,} of them on the optimal route, and never saw {unvisited.sum():,} of {places.sum():,} "
        f"reachable states. {_explore_more(run)}."
    )


def _last_part(run: Run, curve: Floats) -> Floats:
    return curve[(run.curves.steps >= LAST_PART * run.steps) & np.isfinite(curve)]


def _gap_moving(run: Run) -> str | None:
    gaps = _last_part(run, run.curves.gap)
    if len(gaps) < 2 or np.ptp(gaps) <= max(0.1 * gaps.max(), TOLERANCE):
        return None
    moving = "The values were still moving: in the last fifth of training the gap"
    if (np.diff(gaps) <= TOLERANCE).all():
        return f"{moving} fell from {figure(gaps[0])} to {figure(gaps[-1])}. {_TRAIN_LONGER}."
    return (
        f"{moving} swung between {figure(gaps.min())} and {figure(gaps.max())}. "
        f"{_TRAIN_LONGER}, or lower --learning-rate."
    )


def _errors_remain(run: Run, truth: Truth) -> str | None:
    """Where nothing is random or hidden, a table that has settled meets its targets exactly."""
    model, losses = truth.model, _last_part(run, run.curves.loss)
    is_certain = (
        len(truth.observations) == model.states and (model.chance.max(axis=2)[model.allowed] == 1).all()
    )
    # On-policy targets vary with exploration, so only Q-learning's errors must vanish.
    if not (is_certain and run.agent.name == "q-learning" and len(losses)):
        return _loss_moving(run)
    if (error := float(np.sqrt(losses.mean()))) <= 1e-3 * np.abs(model.reward).max():
        return None
    faster = ", or raise --learning-rate" if getattr(run.agent, "learning_rate", 1) < 1 else ""
    return (
        f"The values were still moving: in the last fifth of training they missed their targets by "
        f"{figure(error, 2)} (root mean square), where settled ones would miss by 0. {_TRAIN_LONGER}{faster}."
    )


def _loss_moving(run: Run) -> str | None:
    """A steady loss says nothing, since chance keeps it up. One that keeps rising or falling does."""
    losses = _last_part(run, run.curves.loss)
    changes = np.diff(losses)
    is_steady = len(losses) < 5 or not ((changes > 0).all() or (changes < 0).all())
    if is_steady or losses.max() < max(2 * losses.min(), TOLERANCE):
        return None
    way, advice = (
        ("fell", _TRAIN_LONGER) if changes[0] < 0 else ("rose", f"{_TRAIN_LONGER}, or lower --learning-rate")
    )
    return (
        f"The values were still moving: in the last fifth of training the loss {way} from "
        f"{figure(losses[0], 2)} to {figure(losses[-1], 2)}. {advice}."
    )


def _lost_from_start(run: Run, truth: Truth) -> str | None:
    model, success = truth.model, run.grade.success_rate
    if success is None or success >= RARE_SUCCESS or not run.agent.has_values:
        return None
    reached = reachable(model, taken_by(run.policy.on_model(truth).astype(int), model))
    if reached[model.won]:
        return None
    if reached[model.ended]:
        is_certain = (model.chance.max(axis=2) == 1).all() and np.count_nonzero(model.start) == 1
        fate = run.task.failure
        fate += "" if is_certain else " or loops"
    else:
        fate = f"loops within {reached.sum():,} states" if reached.sum() > 1 else "stays where it is"
        fate += " and never finishes"
    look = ", and see where in run.plot_policy() or policy.png" if truth.grid else ""
    return f"From the start the {_policy(run)} {fate}: success {percent(success)}. {_TRAIN_LONGER}{look}."


def _nothing_to_learn(run: Run) -> str | None:
    returns = run.curves.mean_return[np.isfinite(run.curves.mean_return)]
    never_ends = 0 < run.episodes * run.spaces.max_steps <= run.steps
    # Staying alive for reward is a task too, so only a cost counts.
    if not (never_ends and run.grade.mean_return is not None and run.grade.mean_return <= 0):
        return None
    if not np.allclose(returns, run.grade.mean_return):
        return None
    return (
        f"All {run.episodes:,} training episodes ran to the step limit and returned {figure(returns[0])}, "
        f"so no action looked better than another. {_explore_more(run)}, or reward progress."
    )


def _seldom_arrives(run: Run) -> str | None:
    success = run.grade.success_rate
    if success is None or run.grade.intervals.get("success_rate", (success, success))[1] >= RARE_SUCCESS:
        return None
    met = f", though {run.outcome.successes:,} training episodes did" if run.outcome.successes else ""
    return f"The {_policy(run)} reaches the goal in {percent(success)} of episodes{met}. {_TRAIN_LONGER}."


def _fell_back(run: Run) -> str | None:
    """Whether the final policy is far worse than training once was, by more than chance explains."""
    episodes = np.diff(run.curves.episodes, prepend=0)
    is_known = np.isfinite(run.curves.mean_return) & (episodes > 0)
    means, episodes = run.curves.mean_return[is_known], episodes[is_known]
    if "mean_return" not in run.grade.intervals or len(means) < 5:
        return None
    # One episode's variance, from how neighbouring points differ. Learning can only make it seem larger.
    variance = np.mean(np.diff(means) ** 2 / (1 / episodes[1:] + 1 / episodes[:-1]))
    high = run.grade.intervals["mean_return"][1]
    beaten = (episodes >= 20) & (means > high + 5 * np.sqrt(variance / episodes))
    if not beaten.any() or not falls_short(high, peak := means[beaten].max(), 0.25):
        return None
    return (
        f"The {_policy(run)} returns {figure(run.grade.mean_return)}, but episodes in training averaged "
        f"{figure(peak)} at best, exploration included. {_TRAIN_LONGER}, or lower --learning-rate."
    )


def _like_random_play(run: Run) -> str | None:
    """Clearly worse than random actions; or no better, while mostly missing a goal that training met."""
    grade = run.grade
    fewest, most = grade.intervals.get("success_rate", (0, 1))
    if grade.mean_return is None or "mean_return" not in grade.intervals or fewest > 0.5:
        return None
    returns = _random_returns(run.task, min(run.steps // 5, _RANDOM_STEPS))
    if len(returns) < _RANDOM_EPISODES:
        return None
    own_error = (grade.intervals["mean_return"][1] - grade.mean_return) / 2
    margin = 4 * np.sqrt(own_error**2 + returns.var(ddof=1) / len(returns))
    random = float(returns.mean())
    is_worse = falls_short(grade.mean_return + margin, random)
    if not (is_worse or (most < 0.5 and run.outcome.successes and grade.mean_return < random + margin / 2)):
        return None
    arrives = "" if grade.success_rate is None else f", with success {percent(grade.success_rate)}"
    return (
        f"The {_policy(run)} does {'worse' if is_worse else 'no better'} than random actions: it returns "
        f"{figure(grade.mean_return, 3)}{arrives}, and they return about {figure(random, 2)}. "
        f"{_TRAIN_LONGER}, or try another agent."
    )


def _random_returns(task: Task, steps: int) -> Floats:
    """The returns of whole episodes, begun until so many steps have been taken."""
    rng, spaces, returns = np.random.default_rng(0), task.spaces, list[float]()
    with task.hosting():
        env = task.simulator(rng, Indexer.of(spaces), needs_numbers=False)
        while steps > 0:
            env.reset()
            returns.append(0.0)
            for _ in range(spaces.max_steps):
                allowed = env.observe().allowed
                actions = np.arange(spaces.actions) if allowed is None else np.flatnonzero(allowed)
                reward, terminated, truncated = env.step(int(actions[rng.integers(len(actions))]))
                returns[-1], steps = returns[-1] + reward, steps - 1
                if terminated or truncated:
                    break
    return np.array(returns)


def _seen_once(run: Run) -> str | None:
    """The share of steps spent in states seen just once estimates how often the next is new (Good, 1953)."""
    if not (run.agent.tabular and TRIES in run.learned):
        return None
    visits = run.learned[TRIES].sum(axis=1)
    once = np.count_nonzero(visits == 1)
    if once < 0.02 * run.steps:
        return None
    return (
        f"Of the {np.count_nonzero(visits):,} states seen in training, {once:,} were seen only once. "
        f"A table knows nothing of the many that it never tried. {_TRAIN_LONGER}, or train dqn."
    )


# When the policy that did best in a run's evaluations had learned nothing.


def learned_nothing(label: str, runs: Sequence[Run]) -> str | None:
    """A sentence on one agent's seeds, if it is true of any."""
    reasons = [reason for run in runs if run.agent.evaluation_episodes and (reason := _why_unlearned(run))]
    if not reasons:
        return None
    why = " or ".join(sorted(set(reasons)))
    if len(runs) > 1:
        return f"{label} learned nothing on {len(reasons):,} of {len(runs):,} seeds: the policy kept {why}."
    return f"{label} learned nothing: the policy kept, from step {_kept_step(runs[0]):,}, {why}."


def _why_unlearned(run: Run) -> str | None:
    curves, grade = run.curves, run.grade
    is_untrained = ~np.logical_or.accumulate(np.isfinite(curves.loss))  # A loss shows an update.
    may_hide_updates = is_untrained.all() and jit.is_users(type(run.agent))
    if grade.mean_return is None or grade.optimal or may_hide_updates:
        return None
    if (curves.steps[is_untrained] >= _kept_step(run)).any():
        return _UNTRAINED
    if grade.judged_on == "value" and grade.gap is not None and np.isfinite(curves.gap[:-1]).any():
        return _NO_BETTER if grade.gap >= curves.gap[0] else None
    first = curves.greedy_return[is_untrained & np.isfinite(curves.greedy_return)]
    least, _ = grade.intervals.get("mean_return", (grade.mean_return, grade.mean_return))
    return _NO_BETTER if len(first) and (least < first[0] or np.isclose(least, first[0], atol=0)) else None


def _kept_step(run: Run) -> int:
    return run.steps if run.outcome.kept_step is None else run.outcome.kept_step
