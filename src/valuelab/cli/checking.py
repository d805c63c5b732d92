"""`valuelab check`."""

import textwrap
from collections.abc import Iterator

from valuelab.cli.common import Env, EnvArgs, Gamma, Json, keywords, print_json
from valuelab.cli.working import working
from valuelab.envs import analysis
from valuelab.envs.resolve import open_task
from valuelab.envs.task import Task

_OF_GOALS = ["unreachable-goal", "unlikely-goal", "reward-loop", "short-sighted"]
_OF_MODELS = [*_OF_GOALS, "short-limit", "far-goal"]


def check(
    env: Env = "forest", /, *, gamma: Gamma = 0.99, env_args: EnvArgs = None, as_json: Json = False
) -> None:
    with working():
        task = open_task(env, keywords(env_args), analysis.CHECK_SECONDS)
        findings = analysis.check(task, gamma)
    skipped = dict(_skipped(task, {code for code, _ in findings}))
    notes = [note for note in task.notes if note not in skipped]
    if as_json:
        checks = [{"code": code, "reason": reason} for reason, codes in skipped.items() for code in codes]
        print_json({"findings": [one._asdict() for one in findings], "skipped": checks, "notes": notes})
        return
    for code, message in findings:
        print(code, textwrap.fill(message, 100, initial_indent="  ", subsequent_indent="  "), "", sep="\n")
    count = {0: "Nothing wrong was found", 1: "1 finding"}.get(len(findings), f"{len(findings)} findings")
    print(f"{count} in {task.name} at γ {gamma}.")
    for remark in [*(f"Not checked: {', '.join(codes)}. {why}" for why, codes in skipped.items()), *notes]:
        print(textwrap.fill(remark, 100, break_on_hyphens=False))


def _skipped(task: Task, found: set[str]) -> Iterator[tuple[str, list[str]]]:
    """Each reason for which checks could not be made, and their codes."""
    is_mended = task.sketch and "cumulative-reward" in found and "hidden-state" not in found
    if task.truth is None and not is_mended:
        is_unexplored = task.spaces.estimated_bounds and task.sketch is None and "hidden-state" not in found
        why = next((note for note in task.notes if "sampled episodes" in note), "There is no model.")
        yield why, _OF_MODELS + ["hidden-state"] * is_unexplored
    elif not task.has_goal:
        yield "No goal is known.", _OF_GOALS
