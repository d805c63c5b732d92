"""`valuelab check`."""

import textwrap

from valuelab.cli.common import Env, EnvArgs, Gamma, Json, keywords, print_json
from valuelab.cli.working import working
from valuelab.envs import resolve


def check(
    env: Env = "forest", /, *, gamma: Gamma = 0.99, env_args: EnvArgs = None, as_json: Json = False
) -> None:
    with working():
        task = resolve.open_task(env, keywords(env_args), resolve.CHECK_SECONDS)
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
