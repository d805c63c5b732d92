"""Filling in the templates. Every value is escaped, so a user's names stay text."""

import base64
import functools
import importlib.metadata
from collections.abc import Sequence
from typing import Any

import jinja2

from valuelab.experiments.comparison import Comparison
from valuelab.experiments.summary import table
from valuelab.experiments.summary.command import reproduction
from valuelab.experiments.summary.findings import FEW_SEEDS, each_score
from valuelab.experiments.summary.formatting import count, listed
from valuelab.experiments.summary.results import NEAR
from valuelab.mdp.verdict import figure, percent, verdict
from valuelab.views.report import facts
from valuelab.views.report.contents import ANIMATED_STEPS, Contents

_LONGEST_LIST = 32  # Letters, in a title.


def comparison_page(
    comparison: Comparison, environments: Sequence[Contents], title: str | None = None
) -> str:
    standings = comparison.standings
    findings = comparison.findings()
    if len(standings.agents) == 1:
        findings[:0] = each_score(standings)
    places = [env_runs.name for env_runs in comparison.environments]
    subjects = _named(list(comparison.groups), "agents"), _named(places, "environments")
    return render(
        "comparison.html",
        title=title or "{} on {}".format(*subjects),
        standings=standings,
        findings=findings,
        environments=environments,
        reproduction=reproduction(comparison),
        steps=count(sum(run.steps for run in comparison.runs)),
        near=percent(NEAR),
    )


def render(template: str, **values: Any) -> str:
    """A page extends layout.html, and takes its tables and pictures from parts.html."""
    return _templates().get_template(template).render(**values)


def _named(names: Sequence[str], plural: str) -> str:
    text = listed(names)
    return text if len(names) == 1 or len(text) <= _LONGEST_LIST else f"{len(names)} {plural}"


def _data_url(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(data_url=_data_url, figure=figure, percent=percent, verdict=verdict)
    templates.globals.update(facts=facts, cells=table, few_seeds=FEW_SEEDS, animated_steps=ANIMATED_STEPS)
    templates.globals["version"] = importlib.metadata.version("valuelab")
    return templates
