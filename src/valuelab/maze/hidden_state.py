"""What it costs that an agent which sees only its position cannot tell the rest of the state."""

from collections.abc import Iterable, Iterator

import numpy as np

from valuelab.arrays import Ints
from valuelab.maze.cells import CELLS, Effect
from valuelab.maze.layout import ACTIONS, Maze
from valuelab.maze.model import MazeModel
from valuelab.mdp.findings import Finding
from valuelab.mdp.grader import Grader, grader_of
from valuelab.mdp.kernels.bellman import TOLERANCE, bellman_of, expectation, rounding
from valuelab.mdp.kernels.graph import predecessors_of, routes
from valuelab.mdp.solve import ModelSolution

_SEARCH_STEPS = 200_000
_TRIED_STATES = 4_000_000  # The model's states, times the number of tables that may be graded.


def hidden_parts(maze: Maze) -> dict[str, str]:
    """What matters besides the position, each with what the full observation adds for it."""

    def pays(effect: Effect) -> bool:
        kinds = [kind for kind in CELLS if kind.effect == effect and kind.code in maze.grid]
        return any(getattr(maze.rules, kind.rule, 0) for kind in kinds)

    parts = {}
    if maze.collectables and pays("collected"):
        parts["which badges are gone"] = "a flag for each badge"
    if maze.has_key and (pays("unlocks") or maze.where("locked").any()):
        parts["whether the key is held"] = "a flag for the key"
    if maze.rules.patrols.period > 1:
        parts["where the enemies are"] = "the patrols' phase"
    return parts


def hidden_state(maze: Maze, maze_model: MazeModel | None, gamma: float) -> Finding | None:
    """None where the position is all that matters. A "table" here gives one action to each cell."""
    if not (parts := hidden_parts(maze)):
        return None
    if maze_model is None:
        return _finding(parts, "", "The maze has too many states to tell whether that costs any value.")
    example = _example(maze_model)
    if example is None:
        return None
    grader = grader_of(maze_model.model, gamma)
    if grader.solution is None:
        return _finding(
            parts, example, "Whether that costs any value is undefined, as the optimum is not finite."
        )

    optimum, search = grader.solution.optimal_value, _Search(maze_model, grader.solution)
    cell = maze_model.grid.cell
    found = any(grader.gap(table[cell]) == 0 for table in search.optimal_tables())
    gap = 0.0 if found else _least_gap_found(maze_model, grader, grader.solution)
    if gap == 0:
        verdict = f"it costs no value: a policy over positions earns the optimal {optimum:.6g}"
    elif search.complete:
        verdict = (
            f"it costs value: no policy over positions earns the optimal {optimum:.6g}, since the best "
            f"routes need different moves in the same cell. The best one found falls short by {gap:.3g}"
        )
    else:
        verdict = (
            f"it costs between 0 and {gap:.3g} of the optimal {optimum:.6g}: no optimal policy over "
            "positions was found, but there were too many to rule one out"
        )
    return _finding(parts, example, f"At γ = {gamma} {verdict}.")


def _listed(phrases: Iterable[str], word: str) -> str:
    *others, last = phrases
    return f"{', '.join(others)} {word} {last}" if others else last


def _finding(parts: dict[str, str], example: str, verdict: str) -> Finding:
    return Finding(
        "hidden-state",
        f"The position does not show {_listed(parts, 'or')}{example}. {verdict} "
        f'Use observe="full", which adds {_listed(parts.values(), "and")}.',
    )


def _example(maze_model: MazeModel) -> str | None:
    """A move whose reward depends on the past, or else one whose outcome does."""
    model, grid, _ = maze_model
    reward = expectation(model.chance, model.reward)
    first = _first_states(maze_model)[grid.cell]
    difference = np.abs(reward - reward[first])
    if pays_alike := not difference.any():
        arrival = np.append(grid.cell, [-1, -2])[model.next_state]
        difference = ((arrival != arrival[first]) & (model.chance > 0)).any(axis=2)
    state, action = np.unravel_index(difference.argmax(), difference.shape)
    if difference[state, action] == 0:
        return None
    row, col = divmod(grid.cell[state], grid.letters.shape[1])
    if pays_alike:
        return f": where moving {ACTIONS[action]} from ({row}, {col}) leads depends on the past"
    return (
        f": moving {ACTIONS[action]} from ({row}, {col}) has an expected reward of "
        f"{reward[first[state], action]:.6g} or {reward[state, action]:.6g}, depending on the past"
    )


def _first_states(maze_model: MazeModel) -> Ints:
    """[cell]: the state in which it is first reached, or 0."""
    cells, states = np.unique(maze_model.grid.cell, return_index=True)
    first = np.zeros(maze_model.grid.letters.size, np.int64)
    first[cells] = states
    return first


class _Search:
    """Backtracks through the tables that take an optimal action in every state that they reach."""

    def __init__(self, maze_model: MazeModel, solution: ModelSolution) -> None:
        self.model, self.grid, _ = maze_model
        margin = 2 * TOLERANCE * self.model.unit + rounding(solution.values)
        self.optimal = solution.action_values >= solution.values[:, None] - margin
        self.complete = False

    def optimal_tables(self) -> Iterator[Ints]:
        """Sets `complete` if no others are left when it stops."""
        model, table = self.model, dict[int, int]()
        reached = np.flatnonzero(model.start).tolist()
        seen, done, steps = set(reached), 0, 0
        # Where to go back to: how many states were done and reached, how many cells set, and what to try.
        untried = list[tuple[int, int, int, int]]()
        while steps < _SEARCH_STEPS:
            steps += 1
            if done == len(reached):
                whole = np.zeros(self.grid.letters.size, np.int64)
                whole[list(table)] = list(table.values())
                yield whole
                steps += model.states // 100
            elif (cell := int(self.grid.cell[reached[done]])) not in table:
                actions = np.flatnonzero(self.optimal[reached[done]]).tolist()
                untried += [(done, len(reached), len(table), action) for action in actions]
            elif self.optimal[row := (reached[done], table[cell])]:
                targets = model.next_state[row][model.chance[row] > 0].tolist()
                fresh = {target for target in targets if target < model.states} - seen
                reached += sorted(fresh)
                done += 1
                seen |= fresh
                continue
            if not untried:
                self.complete = True
                return
            done, count, cells, action = untried.pop()
            while len(reached) > count:
                seen.remove(reached.pop())
            while len(table) > cells:
                table.popitem()
            table[int(self.grid.cell[reached[done]])] = action


def _least_gap_found(maze_model: MazeModel, grader: Grader, solution: ModelSolution) -> float:
    """Climb, one cell at a time, from the optimum's first move in each cell and from the shortest routes."""
    model, cell, first = maze_model.model, maze_model.grid.cell, _first_states(maze_model)
    bellman = bellman_of(model, grader.gamma)
    shortest = routes(bellman, predecessors_of(bellman), model.allowed, [model.won], [model.ended]).action
    places = np.unique(cell)
    changes = len(places) * model.actions
    least = np.inf
    for table in solution.policy[first], shortest[first]:
        gap, since_gain = np.fmin(grader.gap(table[cell]), np.inf), 0
        for trial in range(min(_TRIED_STATES // model.states, 5 * changes)):
            place, action = places[trial % changes // model.actions], trial % model.actions
            table[place], former = action, table[place]
            if (tried := grader.gap(table[cell])) < gap:
                gap, since_gain = tried, 0
            else:
                table[place], since_gain = former, since_gain + 1
            if gap == 0 or since_gain == changes:
                break
        least = min(least, gap)
    return float(least)
