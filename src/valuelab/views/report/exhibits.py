"""All that a report shows of one environment. What cannot be drawn is left out, with the reason."""

import contextlib
import dataclasses
import functools
import io
import itertools
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from valuelab.envs.python.hosting.process_state import headless
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Contest
from valuelab.experiments.summary.standings import Standings
from valuelab.training.diagnosis import diagnose
from valuelab.training.run import Run
from valuelab.views import runs
from valuelab.views.animation import episode_frames, save_gif
from valuelab.views.report.scores import plot_scores
from valuelab.views.style import png

ANIMATED_STEPS = 120


@dataclasses.dataclass
class Picture:
    name: str
    figure: Figure
    agent: str | None = None  # Whose typical run it shows, unless it is of them all.

    @functools.cached_property
    def png(self) -> bytes:
        return png(self.figure)

    def formats(self) -> dict[str, bytes]:
        """The contents of a file, by its suffix."""
        files = {"png": self.png}
        for kind in ("svg", "pdf"):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                self.figure.savefig(file := io.BytesIO(), format=kind)
            files[kind] = file.getvalue()
        return files


class Animation(NamedTuple):
    agent: str
    seed: int
    gif: bytes


class Exhibit(NamedTuple):
    contest: Contest
    typical: dict[str, Run]
    pictures: list[Picture]
    animation: Animation | None
    faults: list[str]  # Of the environment.
    diagnoses: dict[str, list[str]]  # Of each typical run.
    omissions: list[str]


def exhibit(contest: Contest, standings: Standings) -> Exhibit:
    typical, faults, diagnoses, omissions = contest.typical(), [], {}, list[str]()
    drawn = pictures(contest, typical, omissions)
    if any(len(group) > 1 for group in contest.groups.values()):
        drawn.insert(0, Picture("scores", plot_scores(standings, contest.name)))
    for label, run in typical.items():
        with _unless_refused(omissions):
            found = run.task.findings(run.agent.gamma, thorough=False)
            faults += [*(finding.message for finding in found), *run.task.notes]
            diagnoses[label] = diagnose(run)
    animation = None
    for label in standings.ranking:
        if not animation and label in typical and not typical[label].outcome.problem:
            with _unless_refused(omissions):
                animation = Animation(label, typical[label].seed, episode_gif(typical[label]))
    faults, omissions = list(dict.fromkeys(faults)), list(dict.fromkeys(omissions))
    return Exhibit(contest, typical, drawn, animation, faults, diagnoses, omissions)


def pictures(contest: Contest, typical: Mapping[str, Run], omissions: list[str]) -> list[Picture]:
    """Drawing takes longer than training, so of many seeds only each agent's typical one gets maps."""
    drawn = [Picture("curves", runs.curves(contest.groups, contest.name))]
    for label, run in typical.items():
        with _unless_refused(omissions):
            drawn += itertools.starmap(functools.partial(Picture, agent=label), runs.maps(run, label))
    return drawn


def episode_gif(run: Run) -> bytes:
    """The start of one greedy episode."""
    with tempfile.TemporaryDirectory() as folder:
        steps, file = min(ANIMATED_STEPS, run.spaces.max_steps), Path(folder, "episode.gif")
        with headless(), run.task.rendered() as env:
            frames = episode_frames(env, lambda seen, info: run.act(seen, info.get("action_mask")), 0, steps)
            save_gif(frames, file, env.metadata.get("render_fps") or 8)
        return file.read_bytes()


@contextlib.contextmanager
def _unless_refused(omissions: list[str]) -> Iterator[None]:
    try:
        yield
    except ValuelabError as reason:
        omissions.append(re.split(" Name (?:it|the environment) again", str(reason))[0])
