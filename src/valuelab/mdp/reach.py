"""Where play can get to from the starts."""

import numpy as np
import scipy  # Its parts load on first use, and training needs none of them.

from valuelab.arrays import Bools, Ints
from valuelab.mdp.model import Model


def reachable(model: Model, outcomes: Bools | bool = True) -> Bools:
    """For each state, then `won` and `ended`: whether these [state, action, outcome]s can lead there."""
    edges = (model.chance > 0) & model.allowed[..., None] & outcomes
    root = model.ended + 1  # One more node, which leads to every start.
    starts = np.flatnonzero(model.start)
    targets = np.r_[model.next_state[edges], starts]
    firsts = np.cumsum(np.r_[0, edges.sum(axis=(1, 2)), 0, 0, len(starts)])
    graph = scipy.sparse.csr_array((np.ones(len(targets)), targets, firsts), shape=(root + 1, root + 1))
    reached = np.zeros(root + 1, bool)
    reached[scipy.sparse.csgraph.breadth_first_order(graph, root, return_predecessors=False)] = True
    return reached[:root]


def taken_by(policy: Ints, model: Model) -> Bools:
    """The outcomes of a policy's own actions, for `reachable`."""
    return np.equal.outer(policy, np.arange(model.actions))[..., None]
