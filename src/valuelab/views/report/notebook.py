"""How a run and a comparison show themselves in a notebook."""

import contextlib

from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison
from valuelab.training.run import Run
from valuelab.views import runs
from valuelab.views.drawing.formats import png
from valuelab.views.report.page import render


def comparison_html(comparison: Comparison) -> str:
    pictures = [png(runs.curves(env_runs.groups, env_runs.name)) for env_runs in comparison.environments]
    return render("cell.html", standings=comparison.standings, lines=comparison.findings(), pictures=pictures)


def run_html(run: Run) -> str:
    """The grade, over the policy if it can be drawn and otherwise the curves."""
    figure = None
    with contextlib.suppress(ValuelabError):
        _, figure = next(runs.maps(run), ("", None))
    figure = figure or runs.curves({run.agent.name: [run]}, "its environment")
    lines = filter(None, [repr(run).strip("<>"), run.outcome.problem])
    return render("cell.html", standings=None, lines=lines, pictures=[png(figure)])
