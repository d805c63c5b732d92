"""`valuelab solve`, `check` and `play`: what can be done with an environment before any training."""

import textwrap
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from valuelab.cli.common import (
    ActionBins,
    Env,
    EnvArgs,
    Gamma,
    Json,
    NoPlots,
    ResetOptions,
    Sprites,
    env_keywords,
    keywords,
    print_json,
)
from valuelab.cli.working import working
from valuelab.envs import resolve
from valuelab.errors import ValuelabError, say
from valuelab.experiments.summary.formatting import counted
from valuelab.grading import solving
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import estimate, interval


def solve(
    env: Env = "forest",
    /,
    *,
    gamma: Gamma = 0.99,
    env_args: EnvArgs = None,
    action_bins: ActionBins = None,
    reset_options: ResetOptions = None,
    show: Annotated[bool, Parameter(help="Print the optimal policy and its values.")] = False,
    out: Annotated[
        Path | None, Parameter(help="Save them in this folder: as CSV, and as pictures if there is a grid.")
    ] = None,
    no_plots: NoPlots = False,
    as_json: Json = False,
) -> None:
    if show and as_json:
        raise ValuelabError("--json prints nothing else. Leave out --show, and save the policy with --out.")
    with working():
        arguments = env_keywords(env_args, action_bins, reset_options)
        task = resolve.open_task(env, arguments).observed("full", tabular=False)
        say(*(note for note in task.notes if note != task.why_no_model))
        solution = solving.solve(task, gamma)
        say(*(f"{code}: {message}" for code, message in task.explored().findings(gamma, thorough=False)))
        folder = out and solution.save(out, plots=not no_plots)
    if as_json:
        print_json(solution.summary() | ({"path": str(folder)} if folder else {}))
        return
    if show:
        print(solution.as_text(), end="\n\n")
    optima = Grade.from_dict(solution.summary())
    print(f"optimal value   {_shown(optima, 'optimal_value')}  (discounted, at γ {gamma})")
    print(f"optimal return  {_shown(optima, 'optimal_return')}  (plain sum, within the step limit)")
    source = "" if solution.exact else " of a model inferred by exploring"
    print(f"{counted(solution.states, 'state')}{source}, solved in {solution.solve_seconds:.2g} s")
    if solution.note:
        print(solution.note)
    if folder:
        print(f"Saved {folder}")


def _shown(optima: Grade, name: str) -> str:
    if (figure := optima.estimate(name)) and not figure.is_certain:
        return f"about {estimate(optima, name)}, 95% interval {interval(optima, name)}"
    if (optimum := getattr(optima, name)) is None:
        return "unknown"
    return f"{optimum:.6g}" if 0 < abs(optimum) < 1e-3 else f"{optimum:.6f}"


def check(
    env: Env = "forest",
    /,
    *,
    gamma: Gamma = 0.99,
    env_args: EnvArgs = None,
    action_bins: ActionBins = None,
    reset_options: ResetOptions = None,
    as_json: Json = False,
) -> None:
    with working():
        task = resolve.open_task(
            env, env_keywords(env_args, action_bins, reset_options), resolve.CHECK_SECONDS
        )
        findings = resolve.check(task, gamma)
    skipped = task.skipped_checks({code for code, _ in findings})
    notes = [note for note in (task.goal_guess, *task.notes) if note and note not in skipped]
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


def play(
    maze: Annotated[str, Parameter(help="A built-in name or a maze file.")] = "forest",
    /,
    *,
    sprites: Sprites = None,
    seed: Annotated[int | None, Parameter(help="Fixes the start and the slips.")] = None,
    env_args: EnvArgs = None,
) -> None:
    with working():
        task = resolve.open_task(maze, keywords(env_args))
        game = task.game()
        best = solving.solve(task, gamma=0).optimal_return if task.truth else None
    score = game(sprites, best, seed)
    yours = "You finished no episode" if score is None else f"Your return was {score:.6g}"
    print(f"{yours}." if best is None else f"{yours}; the optimum is {best:.6g}.")
