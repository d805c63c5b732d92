"""Finding running statistics: what an environment carries from one episode to the next, and acts on."""

import json
from collections.abc import Callable

from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.snapshot import INNERMOST, Snapshot, differences, put_back, snapshot
from valuelab.envs.python.hosting.source import Source


def find_statistics(
    source: Source, fresh: Snapshot, used: Adapter, repeats: Callable[[Adapter], bool] | None
) -> tuple[str, ...]:
    """The attributes that have outlasted a reset, if the steps depend on them.

    `fresh` is of a new environment after the same reset, and `repeats` says whether one steps as that did.
    Within the environment itself only fractions count: a flag that reset() forgets is a fault to report.
    """
    used.reset(0)
    lasting = differences(fresh, snapshot(used.env))
    keepers = {layer_of(name) for name, value in lasting.items() if _may_be_statistic(name, value)}
    lasting = {name: value for name, value in lasting.items() if layer_of(name) in keepers}
    if lasting and repeats:
        put_back((other := source.open()).env, lasting)
        if repeats(other):
            return ()
    elif not source.is_shared:  # It differs from itself, so only a wrapper can be taken to keep statistics.
        return tuple(name for name in lasting if layer_of(name) != INNERMOST)
    return tuple(lasting)


def layer_of(attribute: str) -> str:
    return attribute.partition(".")[0]


def _may_be_statistic(name: str, value: object) -> bool:
    return layer_of(name) != INNERMOST or "." in json.dumps(value)
