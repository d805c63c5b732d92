"""All that a report shows of one environment. What cannot be drawn is left out, with the reason."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from matplotlib.figure import Figure

from valuelab.atomic import write_atomically
from valuelab.envs.python.hosting.displays import headless
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import EnvRuns
from valuelab.experiments.refutation import refutes
from valuelab.experiments.running.job import keeping_cwd
from valuelab.experiments.summary.standings import Standings
from valuelab.training.diagnosis import diagnose
from valuelab.training.run import Run
from valuelab.views import runs
from valuelab.views.animation import frame_rate, gif, greedy_frames
from valuelab.views.drawing.formats import Format, encoded
from valuelab.views.scores import plot_scores

ANIMATED_STEPS = 120
PNG_ONLY: Sequence[Format] = ("png",)
EVERY_FORMAT: Sequence[Format] = ("png", "svg", "pdf")


class Picture(NamedTuple):
    """It keeps the files and not the figure, which holds many megabytes once it is drawn."""

    name: str
    files: dict[Format, bytes]
    agent: str | None  # Whose typical run it shows, unless it is of them all.

    @classmethod
    def of(cls, name: str, figure: Figure, formats: Sequence[Format], agent: str | None = None) -> Self:
        return cls(name, {kind: encoded(figure, kind) for kind in formats}, agent)

    def save(self, folder: Path, prefix: str = "") -> None:
        for kind, content in self.files.items():
            write_atomically(folder / f"{prefix}{self.name}.{kind}", content)


class Animation(NamedTuple):
    agent: str
    seed: int
    gif: bytes


class Contents(NamedTuple):
    env_runs: EnvRuns
    typical: dict[str, Run]
    pictures: list[Picture]
    animation: Animation | None
    faults: list[str]  # Of the environment.
    diagnoses: dict[str, list[str]]  # Of each typical run.
    omissions: list[str]


def contents_of(env_runs: EnvRuns, standings: Standings, formats: Sequence[Format]) -> Contents:
    typical, faults, diagnoses, omissions = env_runs.typical(), [], {}, list[str]()
    drawn = pictures(env_runs, formats, omissions)
    if any(len(results) > 1 for results in standings.tables.get(env_runs.name, {}).values()):
        drawn.insert(0, Picture.of("scores", plot_scores(standings, env_runs.name), formats))
    for label, run in typical.items():
        with _using_users_code(omissions):
            found = [] if refutes(run.grade) else run.task.findings(run.agent.gamma, thorough=False)
            faults += [*(finding.message for finding in found), *run.task.notes]
            faults += filter(None, [run.task.goal_guess])
            diagnoses[label] = diagnose(run)
    animation = None
    for label in standings.ranking:
        if not animation and label in typical and not typical[label].outcome.problem:
            with _using_users_code(omissions):
                animation = Animation(label, typical[label].seed, _episode_gif(typical[label]))
    faults, omissions = list(dict.fromkeys(faults)), list(dict.fromkeys(omissions))
    return Contents(env_runs, typical, drawn, animation, faults, diagnoses, omissions)


def pictures(env_runs: EnvRuns, formats: Sequence[Format], omissions: list[str]) -> list[Picture]:
    """Drawing takes longer than training, so of many seeds only each agent's typical one gets maps."""
    drawn = [Picture.of("curves", runs.curves(env_runs.groups, env_runs.name), formats)]
    for label, run in env_runs.typical().items():
        with _using_users_code(omissions):
            drawn += (Picture.of(name, figure, formats, label) for name, figure in runs.maps(run, label))
    return drawn


def _episode_gif(run: Run) -> bytes:
    with headless(), contextlib.closing(run.task.rendered()) as env:
        return gif(greedy_frames(run, env, seed=0, max_steps=ANIMATED_STEPS), frame_rate(env))


@contextlib.contextmanager
def _using_users_code(omissions: list[str]) -> Iterator[None]:
    """A loaded run may lack its environment or its agent."""
    try:
        with keeping_cwd():
            yield
    except ValuelabError as reason:
        omissions.append(re.split(" Name (?:it|the environment) again", str(reason))[0])
