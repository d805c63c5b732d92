"""`valuelab solve`."""

from valuelab.cli.common import Env, EnvArgs, Gamma, Json, keywords, print_json, working
from valuelab.envs import optimum


def solve(
    env: Env = "forest", /, *, gamma: Gamma = 0.99, env_args: EnvArgs = None, as_json: Json = False
) -> None:
    with working():
        solution = optimum.solve(env, gamma, keywords(env_args))
    if as_json:
        print_json(solution.summary())
        return
    print(f"optimal value   {solution.optimal_value:.6f}  (discounted, at γ {gamma})")
    print(f"optimal return  {solution.optimal_return:.6f}  (plain sum, within the step limit)")
    print(f"{solution.states:,} states, solved in {solution.solve_seconds:.2g} s")
