"""Where play can get to. SciPy loads on first use, since training needs none of it."""

from typing import TYPE_CHECKING

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.mdp.model import Model

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def reachable(model: Model, outcomes: Bools | bool = True) -> Bools:
    """For each state, then `won` and `ended`: whether these [state, action, outcome]s can lead there."""
    from scipy.sparse.csgraph import breadth_first_order

    edges = (model.chance > 0) & model.allowed[..., None] & outcomes
    graph, reached = _graph(model, edges, np.flatnonzero(model.start)), np.zeros(model.states + 2, bool)
    reached[breadth_first_order(graph, model.ended + 1, return_predecessors=False)[1:]] = True
    return reached


def taken_by(policy: Ints | Floats, model: Model) -> Bools:
    """The outcomes of a policy's own actions, for `reachable`."""
    return model.probabilities(policy)[..., None] > 0


def cheapest_walk(model: Model, cost: Floats, start: int, end: int) -> Ints:
    """The states from `start` to `end`. An outcome with a cost[state, action, outcome] of 0 is closed."""
    from scipy.sparse.csgraph import dijkstra

    graph = _graph(model, cost, np.empty(0, int))
    previous = dijkstra(graph, indices=[start], return_predecessors=True)[1][0]
    walk = [end]
    while walk[-1] != start:
        walk.append(previous[walk[-1]])
    return np.array(walk[::-1])


def _graph(model: Model, weight: Floats | Bools, sources: Ints) -> "csr_array":
    """Its nodes are the states, both endings, and one more that leads to the sources. Weight 0 is no edge."""
    from scipy.sparse import csr_array

    edges, size = weight > 0, model.states + 3
    weights, targets = np.r_[weight[edges], np.ones(len(sources))], np.r_[model.next_state[edges], sources]
    firsts = np.cumsum(np.r_[0, edges.sum(axis=(1, 2)), 0, 0, len(sources)])
    # Before SciPy 1.15, its searches take only 32-bit indices.
    return csr_array((weights, targets.astype(np.int32), firsts.astype(np.int32)), shape=(size, size))
