"""`valuelab solve`."""

from valuelab.cli.common import Env, EnvArgs, Gamma, Json, keywords, print_json
from valuelab.cli.working import working
from valuelab.envs import analysis
from valuelab.envs.resolve import open_task


def solve(
    env: Env = "forest", /, *, gamma: Gamma = 0.99, env_args: EnvArgs = None, as_json: Json = False
) -> None:
    with working():
        task = open_task(env, keywords(env_args))
        solution = analysis.solve(task, gamma)
    is_inferred = task.truth is not None and not task.truth.model.exact
    if as_json:
        print_json(solution.summary() | ({"exact": False} if is_inferred else {}))
        return
    print(f"optimal value   {solution.optimal_value:.6f}  (discounted, at γ {gamma})")
    print(f"optimal return  {solution.optimal_return:.6f}  (plain sum, within the step limit)")
    source = " of a model inferred by exploring" if is_inferred else ""
    states = f"{solution.states:,} state{'s' * (solution.states != 1)}"
    print(f"{states}{source}, solved in {solution.solve_seconds:.2g} s")
