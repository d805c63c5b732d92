"""A policy laid out on its grid, ready to draw: routes, arrows, values and what is wrong where."""

import dataclasses
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.mdp.kernels.nearest import find_nearest
from valuelab.mdp.model import Grid, Model
from valuelab.mdp.reach import cheapest_walk
from valuelab.mdp.solve import evaluate, under_policy
from valuelab.mdp.stages import Stage, stages_to_show, where_lost

Mark = Literal["suboptimal", "loop", "hell", "unvisited"]

MAX_ROUTES = 8
MAX_CELLS_WEIGHED = 40_000  # Exact fates on a much larger grid can take minutes.
TOLERANCE = 1e-6  # Values are right to this, so actions that differ by less are tied.
FOR_EVER = 1e9  # Steps. A walk that chance takes far longer to end counts as a loop.

_WON, _ENDED, _ENDLESS = range(3)  # Fates. The first two are in the order of a model's endings.


class Route(NamedTuple):
    """One walk from a start. One that never ends stops where it first repeats itself."""

    cells: Ints  # [step + 1]: row × cols + col, with the cell in which the last step lands.
    actions: Ints  # [step]


@dataclasses.dataclass(frozen=True, eq=False)
class PolicyMap:
    """Each cell stands for one state: the first there on a route, or else the shortest detour away.

    In a maze with a key or patrols, all of those states are of one `stage`. A route passes through every
    phase: if the map `follows_routes`, their cells bear the marks of those crossings instead.
    """

    grid: Grid
    routes: tuple[Route, ...]
    by_chance: bool  # Whether moves are random, so that a route is only one of many.
    action: Ints  # [row, col]; −1 where the model has no state.
    marks: dict[Mark, Bools]  # [row, col]; a mark that cannot be known is left out.
    optimal_action_values: Floats | None  # [row, col, action]; NaN where there is no such action.
    learned_action_values: Floats | None
    is_stochastic: bool = False  # Then `action` is the likeliest, and "suboptimal" speaks of that one.
    stage: Stage = Stage()  # noqa: RUF009
    with_key: "PolicyMap | None" = None  # Where this map is without the key, its twin.
    follows_routes: bool = True  # False where a phase was asked for, so that every cell keeps to it.

    @property
    def boards(self) -> list["PolicyMap"]:
        return [self, self.with_key] if self.with_key else [self]

    @property
    def crossings(self) -> Ints:
        """[cell, action]: how often the routes that this map follows take it there."""
        times = np.zeros((self.action.size, len(self.grid.moves)), int)
        for route in self.routes if self.follows_routes else ():
            np.add.at(times, (route.cells[:-1], route.actions), 1)
        return times

    @property
    def on_route(self) -> Bools:
        """[row, col]: whether the cell shows what a route does there."""
        return np.reshape(self.crossings.any(axis=1), self.action.shape)

    @property
    def cells(self) -> int:
        """How many cells have an arrow, on all boards."""
        return sum(int(np.count_nonzero((board.action >= 0) | board.on_route)) for board in self.boards)

    def counts(self) -> dict[Mark, int]:
        """How many cells bear each mark, on all boards. A cell can bear several."""
        return {mark: sum(int(board.marks[mark].sum()) for board in self.boards) for mark in self.marks}


def map_policy(
    model: Model,
    grid: Grid,
    policy: Ints | Floats,
    optimal_action_values: Floats | None,
    learned_action_values: Floats | None = None,
    visited: Bools | None = None,
    key: bool | None = None,
    phase: int | None = None,
) -> PolicyMap:
    """Lay out `policy`: an action a state, or probabilities[state, action]. `visited` is [state].

    `key` and `phase` choose a maze's stage. By default it is phase 0, both without the key and with it.

    A state is lost when the policy, with no step limit, more often than not reaches no goal from it. It is
    then marked "hell" or "loop", by whether the episode is likelier to end or to go on for ever.
    On a grid of more than MAX_CELLS_WEIGHED cells, each action is taken to have its likeliest outcome,
    which says too little of a stochastic policy to mark it as lost.
    """
    stages = stages_to_show(grid.stages, key, phase)
    mixed = under_policy(model, np.asarray(policy, float)) if np.ndim(policy) == 2 else None
    policy = model.as_policy(np.argmax(policy, axis=1) if mixed else policy)
    _check_actions(model, policy)
    taken = np.arange(model.states), policy
    chain = mixed or _chain(model, model.next_state[taken], model.chance[taken])
    likeliest = _likeliest(chain)[:, None]
    by_chance = bool(np.any((chain.chance[:, 0] > 0) & (chain.next_state[:, 0] != likeliest)))
    if is_large := grid.letters.size > MAX_CELLS_WEIGHED:
        chain = _chain(model, likeliest, np.ones(likeliest.shape))
    fate = _fates(chain)
    walks = _walks(chain, fate)
    on_route = np.concatenate([walk[:-1] for walk in walks])

    marked: dict[Mark, Bools] = {}
    if optimal_action_values is not None:
        best = optimal_action_values.max(axis=1, where=model.allowed, initial=-np.inf)
        marked["suboptimal"] = is_suboptimal(model, optimal_action_values[taken], best)
    can_end = np.any((model.next_state >= model.states) & (model.chance > 0))
    knows_fates = not (mixed and is_large)
    if knows_fates and (model.has_goal or can_end):  # Otherwise going on for ever is the task.
        marked["loop"] = fate == _ENDLESS
    if knows_fates and model.has_goal:
        marked["hell"] = fate == _ENDED
    if visited is not None:
        marked["unvisited"] = np.logical_not(visited)

    def board(stage: Stage, with_key: PolicyMap | None = None) -> PolicyMap:
        shown = shown_states(model, grid, on_route, stage.states(grid))
        legs = [stage.part_of(walk, grid) for walk in walks]
        crossings = np.concatenate([leg[:-1] for leg in legs])
        if phase is not None:
            crossings = crossings[stage.states(grid)[crossings]]

        def on_cells(states_marked: Bools) -> Bools:
            cells: Bools = np.append(states_marked, False)[shown]
            cells.flat[grid.cell[crossings]] = False
            cells.flat[grid.cell[crossings[states_marked[crossings]]]] = True  # Any crossing counts.
            return cells

        def laid_out(action_values: Floats | None) -> Floats | None:
            if action_values is None:
                return None
            return np.where(model.allowed[shown] & (shown >= 0)[..., None], action_values[shown], np.nan)

        return PolicyMap(
            grid,
            tuple(_route(model, grid, policy, leg) for leg in legs if len(leg) > 1),
            by_chance,
            np.where(shown >= 0, policy[shown], -1),
            {mark: on_cells(states) for mark, states in marked.items()},
            laid_out(optimal_action_values),
            laid_out(learned_action_values),
            mixed is not None,
            stage,
            with_key,
            follows_routes=phase is None,
        )

    return board(stages[0], *map(board, stages[1:]))


def is_suboptimal(model: Model, taken: Floats, best: Floats) -> Bools:
    """From the optimal values of the actions taken, and of the best ones."""
    return taken < best - (TOLERANCE * model.unit + 1e-12 * abs(best))


def likeliest_route(model: Model, grid: Grid, choose: Callable[[int], int]) -> tuple[Ints, list[int]]:
    """The states and the cells of a walk from the first start, each action having its likeliest outcome.

    It is quick, since `choose` is asked only for the actions of those states. It stops at a −1, or a repeat.
    """

    def successor(state: int) -> int:
        if (action := choose(state)) < 0:
            return state
        return int(model.next_state[state, action, model.chance[state, action].argmax()])

    walk = _wander(successor, int(model.start.nonzero()[0][0]), model.states)
    cells = grid.cell[walk[:-1]].tolist()
    if walk[-1] >= model.states:
        cells.append(_last_cell(grid, cells[-1], choose(walk[-2]), walk[-1] == model.won))
    return walk[:-1], cells


def shown_states(model: Model, grid: Grid, on_route: Ints, among: Bools | bool = True) -> Ints:
    """The state that each cell stands for, [row, col], or −1. `among` is [state]: whether it may."""
    shown, sources = np.full(grid.letters.size + 1, -1), np.r_[on_route, np.flatnonzero(model.start)]
    cell = np.where(among, grid.cell, grid.letters.size).astype(int)  # The others lie past the last cell.
    find_nearest(model.next_state, model.chance, model.allowed, cell, sources, shown)
    shown = shown[:-1]
    # A model may also hold states that play cannot reach. They fill the open cells that are left.
    unreached = np.flatnonzero(
        ((shown < 0) & ~np.isin(grid.letters.ravel(), list(b"#HG")))[grid.cell] & among
    )
    cells, first = np.unique(grid.cell[unreached], return_index=True)
    shown[cells] = unreached[first]
    return shown.reshape(grid.letters.shape)


def _check_actions(model: Model, policy: Ints) -> None:
    if policy.min() < 0 or policy.max() >= model.actions:
        raise ValuelabError(f"A policy's actions must lie between 0 and {model.actions - 1}.")
    allowed = model.allowed[np.arange(model.states), policy]
    if not allowed.all():
        state = allowed.argmin()
        raise ValuelabError(f"The policy takes action {policy[state]} in state {state}, which forbids it.")


def _chain(model: Model, next_state: Ints, chance: Floats) -> Model:
    """The model with one action a state, whose outcomes are given as [state, outcome]."""
    only = np.ones((model.states, 1), bool)
    return dataclasses.replace(
        model,
        next_state=next_state[:, None],
        chance=chance[:, None],
        reward=np.zeros_like(chance[:, None]),
        allowed=only,
    )


def _fates(chain: Model) -> Ints:
    """[state]: whether the episode will likeliest be won, end otherwise, or go on for ever."""
    only = np.ones((chain.states, 1))
    won = evaluate(chain.paying_for(chain.won), 1 - 1 / FOR_EVER, only).round(6)
    ended = evaluate(chain.paying_for(chain.ended), 1 - 1 / FOR_EVER, only).round(6)
    return np.select([won >= 0.5, ended >= 1 - won - ended], [_WON, _ENDED], _ENDLESS)


def _walks(chain: Model, fate: Ints) -> list[Ints]:
    """The states from a start to its fate, for every start or for a few spread evenly through them."""
    starts = np.flatnonzero(chain.start)
    starts = starts[np.linspace(0, len(starts) - 1, min(len(starts), MAX_ROUTES), dtype=int)]
    # An outcome costs its log odds against the likeliest, so the cheapest route is the most typical.
    odds = chain.chance.max(axis=2, keepdims=True) / np.maximum(chain.chance, 1e-300)
    cost = (np.log(odds) + 1e-9) * (chain.chance > 0)
    return [
        _wander(_likeliest(chain).item, start, chain.states)
        if fate[start] == _ENDLESS
        else cheapest_walk(chain, cost, start, chain.won + fate[start])
        for start in starts.tolist()
    ]


def _likeliest(chain: Model) -> Ints:
    return np.take_along_axis(chain.next_state, chain.chance.argmax(axis=2, keepdims=True), axis=2).ravel()


def _wander(successor: Callable[[int], int], state: int, states: int) -> Ints:
    """Up to the first state seen twice, or to an ending."""
    seen: dict[int, None] = {}
    while state < states and state not in seen:
        seen[state] = None
        state = successor(state)
    return np.array([*seen, state])


def _route(model: Model, grid: Grid, policy: Ints, walk: Ints) -> Route:
    cells, actions = grid.cell[walk[:-1]], policy[walk[:-1]]
    if walk[-1] < model.states:
        return Route(np.append(cells, grid.cell[walk[-1]]), actions)
    if grid.stages and grid.stages.enemies.size and walk[-1] == model.ended:
        return Route(np.append(cells, where_lost(grid, grid.stages, walk[-2], actions[-1])), actions)
    return Route(np.append(cells, _last_cell(grid, cells[-1], actions[-1], walk[-1] == model.won)), actions)


def _last_cell(grid: Grid, cell: int, action: int, has_won: bool) -> int:
    """Where an episode ends, which the model does not say: the likeliest goal or hazard."""
    shape, letter = grid.letters.shape, ord("G" if has_won else "H")
    here = np.array(divmod(cell, shape[1]))
    aim = np.clip(here + grid.moves[action], 0, np.subtract(shape, 1))
    places = np.argwhere(grid.letters == letter)
    if len(places) and grid.letters[tuple(aim)] in set(b"S.#BKDMHG") - {letter}:  # It slipped, or was blown.
        aim = places[np.lexsort((np.hypot(*(places - aim).T), np.hypot(*(places - here).T)))[0]]
    return int(aim[0] * shape[1] + aim[1])
