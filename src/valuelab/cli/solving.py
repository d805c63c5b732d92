"""`valuelab solve`."""

from valuelab.cli.common import Env, EnvArgs, Gamma, Json, keywords, print_json
from valuelab.cli.working import working
from valuelab.grading import solving
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import estimate, interval


def solve(
    env: Env = "forest", /, *, gamma: Gamma = 0.99, env_args: EnvArgs = None, as_json: Json = False
) -> None:
    with working():
        solution = solving.solve(env, gamma, keywords(env_args))
    if as_json:
        print_json(solution.summary())
        return
    optima = Grade.from_dict(solution.summary())
    print(f"optimal value   {_shown(optima, 'optimal_value')}  (discounted, at γ {gamma})")
    print(f"optimal return  {_shown(optima, 'optimal_return')}  (plain sum, within the step limit)")
    source = "" if solution.exact else " of a model inferred by exploring"
    states = f"{solution.states:,} state{'s' * (solution.states != 1)}"
    print(f"{states}{source}, solved in {solution.solve_seconds:.2g} s")
    if solution.note:
        print(solution.note)


def _shown(optima: Grade, name: str) -> str:
    if (figure := optima.estimate(name)) and not figure.is_certain:
        return f"about {estimate(optima, name)}, 95% interval {interval(optima, name)}"
    if (optimum := getattr(optima, name)) is None:
        return "unknown"
    return f"{optimum:.6g}" if 0 < abs(optimum) < 1e-3 else f"{optimum:.6f}"
