"""A policy laid out on its grid, ready to draw: routes, arrows, values and what is wrong where."""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from valuelab.arrays import Bools, Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.mdp.grid import Grid
from valuelab.mdp.model import Model

Mark = Literal["suboptimal", "loop", "hell", "unvisited"]

MAX_ROUTES = 8
TOLERANCE = 2e-6  # Twice the solver's, so that a tie between actions is never marked.
FOR_EVER = 1e9  # Steps. A walk that chance takes far longer to end counts as a loop.

_WON, _ENDED, _ENDLESS = range(3)


class Route(NamedTuple):
    """One walk from a start. One that never ends stops where it first repeats itself."""

    cells: Ints  # [step + 1]: row × cols + col, with the cell in which the last step lands.
    actions: Ints  # [step]


@dataclasses.dataclass(frozen=True, eq=False)
class PolicyMap:
    """Each cell stands for one state: the first there on a route, or else the shortest detour away."""

    grid: Grid
    routes: tuple[Route, ...]
    action: Ints  # [row, col]; −1 where the agent never acts.
    marks: dict[Mark, Bools]  # [row, col]; a mark that cannot be known is left out.
    optimal_action_values: Floats | None  # [row, col, action]; NaN where there is no such action.
    learned_action_values: Floats | None

    @property
    def cells(self) -> int:
        """In how many cells the agent can come to act."""
        return int(np.count_nonzero(self.action >= 0))

    def counts(self) -> dict[Mark, int]:
        """How many cells bear each mark. A cell can bear several."""
        return {mark: int(np.count_nonzero(cells)) for mark, cells in self.marks.items()}


def map_policy(
    model: Model,
    grid: Grid,
    policy: Ints,
    optimal_action_values: Floats | None,
    learned_action_values: Floats | None = None,
    visited: Bools | None = None,
) -> PolicyMap:
    """Lay out `policy`, an action a state. Action values are [state, action]; `visited` is [state].

    A state is lost when the policy, with no step limit, more often than not reaches no goal from it. It is
    then marked "hell" or "loop", by whether the episode is likelier to end or to go on for ever.
    """
    policy = np.asarray(policy)
    _check(model, policy)
    taken = np.arange(model.states), policy
    next_state, chance = model.next_state[taken], model.chance[taken]
    chain = _graph(next_state, chance)
    fate = _fates(chain)

    detours = _graph(next_state, _surprise(chance))
    walks = [_walk(chain, detours, start, fate[start]) for start in _starts_to_draw(model)]
    on_route = np.concatenate([walk[:-1] for walk in walks])
    shown = _shown_states(model, grid, on_route)

    def on_cells(states_marked: Bools) -> Bools:
        cells: Bools = np.append(states_marked, False)[shown]
        cells.flat[grid.cell[on_route[states_marked[on_route]]]] = True  # Any crossing counts.
        return cells

    def laid_out(action_values: Floats | None) -> Floats | None:
        if action_values is None:
            return None
        return np.where(model.allowed[shown] & (shown >= 0)[..., None], action_values[shown], np.nan)

    marked: dict[Mark, Bools] = {}
    if optimal_action_values is not None:
        best = optimal_action_values.max(axis=1, where=model.allowed, initial=-np.inf)
        marked["suboptimal"] = ~np.isclose(optimal_action_values[taken], best, rtol=1e-12, atol=TOLERANCE)
    if np.any((model.next_state >= model.states) & (model.chance > 0)):  # Else looping is the whole task.
        marked["loop"] = fate == _ENDLESS
    if model.has_goal:
        marked["hell"] = fate == _ENDED
    if visited is not None:
        marked["unvisited"] = np.logical_not(visited)
    return PolicyMap(
        grid,
        tuple(_route(model, grid, policy, walk) for walk in walks),
        np.where(shown >= 0, policy[shown].astype(int), -1),
        {mark: on_cells(states) for mark, states in marked.items()},
        laid_out(optimal_action_values),
        laid_out(learned_action_values),
    )


def _check(model: Model, policy: Ints) -> None:
    if policy.shape != (model.states,) or policy.dtype.kind not in "iu":
        raise ValuelabError(f"A policy needs a whole-number action for each of the {model.states:,} states.")
    if policy.min() < 0 or policy.max() >= model.actions:
        raise ValuelabError(f"A policy's actions must lie between 0 and {model.actions - 1}.")


def _graph(next_state: Ints, weight: Floats) -> sparse.csr_array:
    """Edges from [state, outcome] arrays, over the states and then the two endings. Weight 0 is no edge."""
    edges = weight > 0
    firsts = np.cumsum(np.r_[0, edges.sum(axis=1), 0, 0])
    size = len(next_state) + 2
    return sparse.csr_array((weight[edges], next_state[edges], firsts), shape=(size, size))


def _nearest_first(graph: sparse.csr_array, sources: Ints) -> Ints:
    """All that can be reached from `sources`, themselves included, in order of distance."""
    root = graph.shape[0]
    targets = np.r_[graph.indices, sources]
    firsts = np.r_[graph.indptr, len(targets)]
    rooted = sparse.csr_array((np.ones(len(targets)), targets, firsts), shape=(root + 1, root + 1))
    return csgraph.breadth_first_order(rooted, root, return_predecessors=False)[1:]


def _fates(chain: sparse.csr_array) -> Ints:
    """For each state, what following the policy from there comes to."""
    states = chain.shape[0] - 2
    backwards = chain.T.tocsr()
    possible = np.zeros((states + 2, 3), bool)
    possible[_nearest_first(backwards, np.array([states + _WON])), _WON] = True
    possible[_nearest_first(backwards, np.array([states + _ENDED])), _ENDED] = True
    possible[_nearest_first(backwards, np.flatnonzero(~possible.any(axis=1))), _ENDLESS] = True

    chances = possible.astype(float)
    open_ = np.flatnonzero(possible.sum(axis=1) > 1)
    if len(open_):  # Only where chance decides is there anything to solve.
        chances[open_] = 0
        steps = chain[open_] * (1 - 1 / FOR_EVER)
        system = sparse.eye_array(len(open_)) - steps[:, open_]
        chances[open_] = splu(system.tocsc(), diag_pivot_thresh=0).solve(steps @ chances)
    won, ended = chances[:states, _WON], chances[:states, _ENDED]
    return np.select([won > 0.4999, ended > 0.9999 - won - ended], [_WON, _ENDED], _ENDLESS)


def _starts_to_draw(model: Model) -> Ints:
    """Every start, or a few spread evenly through them."""
    starts = np.flatnonzero(model.start)
    return starts[np.linspace(0, len(starts) - 1, min(len(starts), MAX_ROUTES), dtype=int)]


def _surprise(chance: Floats) -> Floats:
    """Lengths that make the shortest route the one with least luck, and then the fewest steps."""
    odds = np.divide(chance.max(axis=1, keepdims=True), chance, out=np.ones_like(chance), where=chance > 0)
    return np.where(chance > 0, np.log(odds) + 1e-9, 0)


def _walk(chain: sparse.csr_array, lengths: sparse.csr_array, start: int, fate: int) -> Ints:
    """The states from `start` to its fate: up to an ending, or to the first one seen twice."""
    states = chain.shape[0] - 2
    if fate != _ENDLESS:
        _, previous = csgraph.dijkstra(lengths, indices=start, return_predecessors=True)
        walk = [states + fate]
        while walk[-1] != start:
            walk.append(previous[walk[-1]])
        return np.array(walk[::-1])
    seen: dict[int, None] = {}
    state = start
    while state < states and state not in seen:
        seen[state] = None
        outcomes = slice(chain.indptr[state], chain.indptr[state + 1])
        state = chain.indices[outcomes][chain.data[outcomes].argmax()]
    return np.array([*seen, state])


def _shown_states(model: Model, grid: Grid, on_route: Ints) -> Ints:
    """The state that each cell stands for, [row, col], or −1."""
    possible = model.chance * model.allowed[..., None]
    moves = _graph(model.next_state.reshape(model.states, -1), possible.reshape(model.states, -1))
    order = _nearest_first(moves, np.r_[on_route, np.flatnonzero(model.start)])
    order = order[order < model.states]
    cells, first = np.unique(grid.cell[order], return_index=True)
    shown = np.full(grid.letters.shape, -1)
    shown.flat[cells] = order[first]
    return shown


def _route(model: Model, grid: Grid, policy: Ints, walk: Ints) -> Route:
    cells, actions = grid.cell[walk[:-1]], policy[walk[:-1]]
    if walk[-1] < model.states:
        return Route(np.append(cells, grid.cell[walk[-1]]), actions)
    letter = ord("G" if walk[-1] == model.won else "H")
    return Route(np.append(cells, _last_cell(grid, cells[-1], actions[-1], letter)), actions)


def _last_cell(grid: Grid, cell: int, action: int, letter: int) -> int:
    """Where an episode ends, which the model does not say: the likeliest cell to bear that letter."""
    shape = grid.letters.shape
    here = np.array(divmod(cell, shape[1]))
    aim = np.clip(here + grid.moves[action], 0, np.subtract(shape, 1))
    places = np.argwhere(grid.letters == letter)
    if len(places) and grid.letters[tuple(aim)] != letter:  # It slipped, or was blown off course.
        aim = places[np.lexsort((np.hypot(*(places - aim).T), np.hypot(*(places - here).T)))[0]]
    return int(aim[0] * shape[1] + aim[1])
