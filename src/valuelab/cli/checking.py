"""`valuelab check`."""

import textwrap

from valuelab.cli.common import Env, EnvArgs, Gamma, Json, keywords, print_json
from valuelab.cli.working import working
from valuelab.envs import analysis
from valuelab.envs.resolve import open_task


def check(
    env: Env = "forest", /, *, gamma: Gamma = 0.99, env_args: EnvArgs = None, as_json: Json = False
) -> None:
    with working():
        task = open_task(env, keywords(env_args), analysis.CHECK_SECONDS)
        findings = analysis.check(task, gamma)
    if as_json:
        print_json({"findings": [finding._asdict() for finding in findings]})
        return
    for code, message in findings:
        print(code, textwrap.fill(message, 100, initial_indent="  ", subsequent_indent="  "), "", sep="\n")
    count = {0: "Nothing wrong was found", 1: "1 finding"}.get(len(findings), f"{len(findings)} findings")
    print(f"{count} in {task.name} at γ {gamma}.")
    if task.truth is None and not any(code == "cumulative-reward" for code, _ in findings):
        print("With no model of it, reward loops and goals that are out of reach or not worth it go unseen.")
