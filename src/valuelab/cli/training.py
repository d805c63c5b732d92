"""`valuelab compare` and `valuelab train`."""

import contextlib
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

from cyclopts import Parameter

from valuelab.agents.catalogue import AGENTS
from valuelab.atomic import RUNS_FOLDER
from valuelab.cli.common import (
    ActionBins,
    Env,
    EnvArgs,
    Out,
    ResetOptions,
    Running,
    env_keywords,
    literal,
    print_json,
)
from valuelab.cli.flags import SettingFlags, given
from valuelab.cli.working import working
from valuelab.envs.crash import EnvCrashed
from valuelab.errors import ValuelabError, say
from valuelab.experiments import compare as experiment
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import REPORT_FILE, resume_command
from valuelab.experiments.gather import gather
from valuelab.experiments.plan import Options
from valuelab.experiments.plan_experiment import Interrupted
from valuelab.training.diagnosis import diagnose, learned_nothing
from valuelab.training.run import Run

DIAGNOSIS_LINES = 4
AGENT_NAMES = f"{', '.join(AGENTS)}, or file.py:Name for your own"

SeedCount = Annotated[int, Parameter(help="How many seeds, counting up from the first.")]
OwnSettings = Annotated[str, Parameter(show=False)]  # Those of a user's own agent, or misspelt ones.


@Parameter(name="*")
@dataclasses.dataclass(kw_only=True)
class TrainingFlags(Running):
    preset: Annotated[str | None, Parameter(help="Start from a fixed recipe: classic.")] = None
    seed: Annotated[int, Parameter(help="The first seed.")] = 0
    env_args: EnvArgs = None
    action_bins: ActionBins = None
    reset_options: ResetOptions = None
    out: Out = RUNS_FOLDER
    tensorboard: Annotated[bool, Parameter(help="Also save each run's curves for TensorBoard.")] = False


def compare(
    *envs: Annotated[
        str, Parameter(name="ENV", help="One environment or several, as for train. [default: forest]")
    ],
    agents: Annotated[
        Sequence[str],
        Parameter(help=f"Any of {AGENT_NAMES}.", consume_multiple=True, show_default=" ".join),
    ] = experiment.DEFAULT_AGENTS,
    seeds: SeedCount = 10,
    options: TrainingFlags | None = None,
    settings: SettingFlags = None,
    **own: OwnSettings,
) -> None:
    names = " ".join(agents).replace(",", " ").split() if any("," in name for name in agents) else agents
    _run(envs or ["forest"], names, seeds, options or TrainingFlags(), _changes(settings, own), report=True)


def train(
    agent: Annotated[str, Parameter(help=f"One of {AGENT_NAMES}.")],
    env: Env = "forest",
    /,
    *,
    seeds: SeedCount = 1,
    options: TrainingFlags | None = None,
    settings: SettingFlags = None,
    **own: OwnSettings,
) -> None:
    _run([env], [agent], seeds, options or TrainingFlags(), _changes(settings, own), report=False)


def _changes(settings: Any, own: dict[str, str]) -> dict[str, Any]:
    for name in own.keys() & {"agent", *inspect.signature(experiment.compare).parameters}:
        raise ValuelabError(
            f"There is no option --{name} here. The forms are: valuelab train AGENT [ENV], and "
            "valuelab compare [ENV] --agents A B. Add --help for the options."
        )
    return given(settings) | {name.replace("-", "_"): literal(text) for name, text in own.items()}


def _run(
    envs: Sequence[str],
    agents: Sequence[str],
    seeds: int,
    flags: TrainingFlags,
    changes: dict[str, Any],
    report: bool,
) -> None:
    options = Options(
        seed=flags.seed,
        seeds=seeds,
        jobs=flags.jobs,
        checkpoint_seconds=flags.checkpoint_seconds,
        plots=not flags.no_plots,
        report=report,
        tensorboard=flags.tensorboard,
    )
    work = functools.partial(
        experiment.train_each,
        envs,
        agents,
        options,
        preset=flags.preset,
        settings=changes,
        env_args=env_keywords(flags.env_args, flags.action_bins, flags.reset_options),
        out=flags.out,
        scheduler=flags.scheduler,
        show_progress=True,
    )
    conclude(work, flags.as_json)


def conclude(work: Callable[[], Comparison], as_json: bool) -> None:
    """Do the work and report on it, even if Ctrl-C cuts it short."""
    try:
        with working():
            comparison = work()
    except Interrupted as interruption:
        again = resume_command(interruption.comparison.path or Path())
        say(f"Stopped. What had been learned is kept. To carry on: {again}")
        _report(interruption.comparison, as_json)
        raise
    except EnvCrashed as crash:
        if as_json and crash.runs:
            print_json(gather(*crash.runs).summary())
        raise
    _report(comparison, as_json)
    failed = [run for run in comparison.runs if run.outcome.problem]
    if failed:
        count = f"{len(failed)} of {len(comparison.runs)} runs failed. Seed {failed[0].seed}: "
        raise ValuelabError(f"{count if len(comparison.runs) > 1 else ''}{failed[0].outcome.problem}")


def _report(comparison: Comparison, as_json: bool) -> None:
    if as_json:
        print_json(comparison.summary())
    elif comparison.runs and comparison.path:
        print(f"\n{comparison}\n\nSaved in {comparison.path}")
        for line in _where_to_look(comparison, comparison.path):
            print(line)
    file = sys.stderr if as_json else sys.stdout
    for env_runs in comparison.environments:
        where = f" on {env_runs.name}" * (len(comparison.environments) > 1)
        for label, runs in env_runs.groups.items():
            if sentence := learned_nothing(label + where, runs):
                print(f"\n{sentence}", file=file)
    _diagnose(comparison, file)


def _where_to_look(comparison: Comparison, folder: Path) -> Iterator[str]:
    for env_runs in comparison.environments:
        typical = [run.path for run in env_runs.typical().values() if run.path]
        home = folder if typical == [folder] else typical[0].parent
        mapped = [path.name for path in typical if path != home and (path / "policy.png").exists()]
        if names := sorted(picture.name for picture in home.glob("*.png")):
            policies = f"; policy.png and more in {', '.join(mapped)}" if mapped else ""
            yield f"Pictures in {home}: {', '.join(names)}{policies}"
    if (folder / REPORT_FILE).exists():
        yield f"Report: {folder / REPORT_FILE}"


def _diagnose(comparison: Comparison, file: TextIO) -> None:
    """Why each agent's typical run was poor, if it was: a few lines in all, shared among the agents."""
    with working():
        found = [
            (f"{label} did poorly on seed {run.seed}{where}:", _diagnosis(run))
            for env_runs in comparison.environments
            for where in [f" of {env_runs.name}" * (len(comparison.environments) > 1)]
            for label, run in env_runs.typical().items()
        ]
    poor = [(heading, sentences) for heading, sentences in found if sentences][:DIAGNOSIS_LINES]
    for heading, sentences in poor:
        print(f"\n{heading}", *sentences[: DIAGNOSIS_LINES // len(poor)], sep="\n- ", file=file)


def _diagnosis(run: Run) -> list[str]:
    with contextlib.suppress(ValuelabError):  # A loaded run may lack code that was not named again.
        return diagnose(run)
    return []
