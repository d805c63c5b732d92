"""The pictures of runs, with their titles and file names."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from valuelab.atomic import write_atomically
from valuelab.mdp.policy_map import PolicyMap
from valuelab.mdp.verdict import verdict
from valuelab.training.run import Run
from valuelab.views.curves import Annotations, plot_curves
from valuelab.views.drawing.formats import png
from valuelab.views.policy import plot_policy
from valuelab.views.values import plot_action_values, plot_values


def policy(run: Run, policy_map: PolicyMap, label: str | None = None) -> Figure:
    return plot_policy(policy_map, _title(run, label), verdict(run.grade), run.task.failure)


def values(run: Run, policy_map: PolicyMap, label: str | None = None) -> Figure:
    return plot_values(policy_map, _title(run, label))


def action_values(run: Run, policy_map: PolicyMap, label: str | None = None) -> Figure:
    return plot_action_values(policy_map, _title(run, label))


def curves(groups: Mapping[str, Sequence[Run]], name: str | None = None) -> Figure:
    """A line and a band for each labelled group of seeds."""
    name = name or next(run.task.name for runs in groups.values() for run in runs)
    grades = [run.grade for runs in groups.values() for run in runs if run.grade.mean_return is not None]
    optima = {grade.optimal_return for grade in grades}  # Seeds may have drawn different layouts.
    annotations = Annotations(
        optimum=optima.pop() if len(optima) == 1 else None,
        kept={label: _kept(runs) for label, runs in groups.items()},
        hides_gap=any(grade.judged_on == "return" and grade.gap is not None for grade in grades),
        all_greedy=all(run.agent.has_values for runs in groups.values() for run in runs),
    )
    seeds = {label: [run.curves for run in runs] for label, runs in groups.items()}
    return plot_curves(seeds, f"Training on {name}", annotations)


def maps(run: Run, label: str | None = None) -> Iterator[tuple[str, Figure]]:
    """The pictures drawn on the grid, where the environment has one and the run has not diverged."""
    if run.outcome.status != "diverged" and run.task.sketch and run.task.sketch.grid:
        policy_map = run.policy_map()
        has_values = run.agent.has_values or policy_map.optimal_action_values is not None
        for draw in (policy, values, action_values) if has_values else (policy,):
            yield draw.__name__, draw(run, policy_map, label)


def save_run_pictures(run: Run, folder: Path) -> None:
    for name, figure in maps(run):
        write_atomically(folder / f"{name}.png", png(figure))
    write_atomically(folder / "curves.png", png(curves({run.agent.name: [run]})))


def _kept(runs: Sequence[Run]) -> list[tuple[int, float]]:
    return [
        (run.outcome.kept_step, run.grade.mean_return)
        for run in runs
        if run.outcome.kept_step is not None and run.grade.mean_return is not None
    ]


def _title(run: Run, label: str | None) -> str:
    return f"{label or run.agent.name} on {run.task.name}, seed {run.seed}"
