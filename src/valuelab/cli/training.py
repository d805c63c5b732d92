"""`valuelab compare` and `valuelab train`."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

from cyclopts import Parameter

from valuelab.cli.common import Env, EnvArgs, Json, keywords, literal, print_json, stdout, working
from valuelab.cli.flags import SettingFlags, given
from valuelab.errors import ValuelabError
from valuelab.experiments import compare as experiment
from valuelab.experiments.comparison import Comparison
from valuelab.mdp.verdict import figure
from valuelab.training.diagnosis import diagnose

DIAGNOSIS_LINES = 4

SeedCount = Annotated[int, Parameter(help="How many seeds, counting up from the first.")]
OwnSettings = Annotated[str, Parameter(show=False)]  # Those of a user's own agent, or misspelt ones.


@Parameter(name="*")
@dataclasses.dataclass(kw_only=True)
class Options:
    preset: Annotated[str | None, Parameter(help="Start from a fixed recipe: classic.")] = None
    seed: Annotated[int, Parameter(help="The first seed.")] = 0
    jobs: Annotated[int | None, Parameter(help="How many runs to train at once; by default, one a core.")] = (
        None
    )
    env_args: EnvArgs = None
    out: Annotated[
        Path, Parameter(help="Where to save. If it is in use, a new folder is made within it.")
    ] = experiment.RUNS_FOLDER
    no_plots: Annotated[bool, Parameter(help="Draw no pictures.")] = False
    as_json: Json = False


def compare(
    env: Env = "forest",
    /,
    *,
    agents: Annotated[
        Sequence[str], Parameter(help="The agents, by name.", consume_multiple=True)
    ] = experiment.DEFAULT_AGENTS,
    seeds: SeedCount = 10,
    options: Options | None = None,
    settings: SettingFlags = None,
    **own: OwnSettings,
) -> None:
    names = " ".join(agents).replace(",", " ").split() if any("," in name for name in agents) else agents
    _run(env, names, seeds, options or Options(), _changes(settings, own))


def train(
    agent: Annotated[str, Parameter(help="An agent's name, such as q-learning or dqn.")],
    env: Env = "forest",
    /,
    *,
    seeds: SeedCount = 1,
    options: Options | None = None,
    settings: SettingFlags = None,
    **own: OwnSettings,
) -> None:
    _run(env, [agent], seeds, options or Options(), _changes(settings, own))


def _changes(settings: Any, own: dict[str, str]) -> dict[str, Any]:
    return given(settings) | {name: literal(text) for name, text in own.items()}


def _run(env: str, agents: Sequence[str], seeds: int, options: Options, changes: dict[str, Any]) -> None:
    try:
        with working():
            comparison = experiment.compare(
                env,
                agents,
                seed=options.seed,
                seeds=seeds,
                jobs=options.jobs,
                preset=options.preset,
                env_args=keywords(options.env_args),
                out=options.out,
                plots=not options.no_plots,
                progress=True,
                **changes,
            )
    except experiment.Interrupted as interruption:
        print("Stopped. What had been learned is kept.", file=sys.stderr)
        _report(interruption.comparison, options.as_json)
        raise
    _report(comparison, options.as_json)
    failed = [run for run in comparison.runs if run.outcome.problem]
    if failed:
        count = f"{len(failed)} of {len(comparison.runs)} runs failed. Seed {failed[0].seed}: "
        raise ValuelabError(f"{count if len(comparison.runs) > 1 else ''}{failed[0].outcome.problem}")


def _report(comparison: Comparison, as_json: bool) -> None:
    if as_json:
        print_json(comparison.summary())
    elif comparison.runs and comparison.path:
        print("", *_headings(comparison), sep="\n")
        stdout().print(comparison.table())
        for note in dict.fromkeys(run.grade.note for run in comparison.runs if run.grade.note):
            print(note)
        print(f"\nSaved in {comparison.path}")
        folders = [comparison.path, *(run.path for run in comparison.typical().values() if run.path)]
        for folder in dict.fromkeys(folders):
            if names := sorted(picture.name for picture in folder.glob("*.png")):
                print(f"Pictures in {folder}: {', '.join(names)}")
    _diagnose(comparison, sys.stderr if as_json else sys.stdout)


def _diagnose(comparison: Comparison, file: TextIO) -> None:
    """Why each agent's typical run was poor, if it was: a few lines in all, shared among the agents."""
    with working():
        found = {label: (run, diagnose(run)) for label, run in comparison.typical().items()}
    poor = [(label, run, sentences) for label, (run, sentences) in found.items() if sentences][
        :DIAGNOSIS_LINES
    ]
    for label, run, sentences in poor:
        shown = sentences[: DIAGNOSIS_LINES // len(poor)]
        print(f"\n{label} did poorly on seed {run.seed}:", *shown, sep="\n- ", file=file)


def _headings(comparison: Comparison) -> list[str]:
    """What the runs are measured against: a line for each γ."""
    headings = {}
    for run in comparison.runs:
        grade, heading = run.grade, f"{run.task.name} at γ {run.agent.gamma}"
        if grade.optimal_return is not None:
            source = "" if grade.exact else ", on an inferred model"
            value, plain = figure(grade.optimal_value, 6), figure(grade.optimal_return, 6)
            best = f"optimal value {value}, optimal return {plain}"
            headings[run.agent.gamma] = f"{heading}: {best}{source}"
        elif grade.mean_return is not None:
            headings[run.agent.gamma] = f"{heading}: graded on sampled episodes, so the optimum is unknown"
    return list(headings.values())
