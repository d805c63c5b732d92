"""From an array of numbers to a policy. Its shape says how to read it, and only where that is certain."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import MAX_TABLE
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.policies.actions import order_in_header
from valuelab.policies.layouts import Layout, Shape, layouts_of
from valuelab.policies.policy import Policy, are_actions
from valuelab.policies.readers.sheets import Sheet, counts_up


@dataclasses.dataclass(frozen=True, eq=False)
class Reading:
    layout: Layout
    table: Floats  # [place] of actions, or [place, action] of values.

    def __str__(self) -> str:
        kind = "actions" if self.table.ndim == 1 else "action values"
        return f"{kind} in the shape {_spelt((*self.layout.shape, *self.table.shape[1:]))}"

    def policy(self, name: str, order: Ints | None) -> Policy:
        return Policy(name, self.layout.task, lambda seen, _: self.layout.look_up(self.table, seen), order)


def from_array(array: Floats, views: Sequence[Task], name: str, order: Ints | None) -> Policy:
    layouts = _layouts(views, name)
    return _only(readings(array, layouts), array.shape, layouts, name).policy(name, order)


def from_sheet(sheet: Sheet, views: Sequence[Task], name: str, order: Ints | None) -> Policy:
    """Like `from_array`, where the first row may be a header and the first columns an index."""
    layouts, cells = _layouts(views, name), sheet.cells
    bodies = [cells, cells[1:]] if not sheet.header and len(cells) > 1 and counts_up(cells[0]) else [cells]
    plain = [] if sheet.has_labels else bodies
    unindexed = [body[:, 1:] for body in bodies if counts_up(body[:, 0])]
    found = [reading for body in plain + unindexed for reading in readings(body, layouts)]
    for layout in layouts:
        found = found or _keyed_readings(sheet, layout, name)
    reading = _only(found, cells.shape, layouts, name)
    # No learned values run 0, 1, 2… down a whole column.
    if reading.table.ndim == 2 and len(reading.table) > 4 and counts_up(reading.table[:, 0]):
        raise ValuelabError(
            f"{name} begins with a column that counts its lines, which leaves too few action values. "
            f"Give {reading.table.shape[1]} after it."
        )
    named = order_in_header(sheet.header, views[0]) if reading.table.ndim == 2 else None
    return reading.policy(name, order if named is None else named)


def readings(array: Floats, layouts: Sequence[Layout]) -> list[Reading]:
    """Each different way in which an array of this shape can be read."""
    found: dict[tuple[Task, int, bool], Reading] = {}
    for layout in layouts:
        for with_values in (True, False):
            if _squeezed(array.shape) in map(_squeezed, layout.shapes(with_values)):
                table = array.reshape((layout.size, -1) if with_values else -1)
                found.setdefault((layout.task, layout.size, with_values), Reading(layout, table))
    return list(found.values())


def _keyed_readings(sheet: Sheet, layout: Layout, name: str) -> list[Reading]:
    """Lines that begin with their place, as row and column or as a state's number, in any order."""
    names, spaces, found = [heading.lower() for heading in sheet.header[:2]], layout.task.spaces, []
    flat = [Layout(layout.task, (layout.size,), np.zeros(1))] if len(layout.shape) > 1 else []
    for keyed in [layout, *flat] if layout.size <= MAX_TABLE else []:
        keys, rest = np.hsplit(sheet.cells, [len(keyed.shape)])
        if rest.shape[1] not in (1, spaces.actions):
            continue
        if sorted(names) == ["x", "y"] and keys.shape[1] > 1 and not spaces.in_python:
            raise ValuelabError(
                f"{name} has columns x and y, and either may be the row. Name them row and col."
            )
        keys = keys[:, ::-1] if names in (["col", "row"], ["column", "row"]) else keys
        counts_from_one = (keys.max(axis=0) == keyed.low + keyed.shape).all()
        rows = keyed.rows(keys - counts_from_one)
        # Keys that count up and stop well short belong to some smaller environment.
        stops_short = counts_up(keys[:, 0]) and len(rows) < layout.size - 1
        if rows.min() >= 0 and len(set(rows.tolist())) == len(rows) and not stops_short:
            table = np.full((layout.size, rest.shape[1]), np.nan)
            table[rows] = rest
            found.append(Reading(layout, table if rest.shape[1] > 1 else table[:, 0]))
    return found


def _only(found: list[Reading], shape: Shape, layouts: Sequence[Layout], name: str) -> Reading:
    found = [reading for reading in found if reading.table.ndim == 2 or _holds_actions(reading)] or found
    if len(found) > 1:
        raise ValuelabError(
            f"{name} has the shape {_spelt(shape)}, so it could hold {found[0]} or {found[1]}. "
            "Save it as .npy in the shape that you mean."
        )
    if not found:
        raise ValuelabError(_wrong_size(shape, layouts, name))
    return found[0]


def _holds_actions(reading: Reading) -> bool:
    """Whether all could be actions, or the −1 or NaN that people put in walls."""
    spaces, table = reading.layout.task.spaces, np.asarray(reading.table, float)
    return bool(
        (are_actions(table, spaces.first_action, spaces.actions) | np.isnan(table) | (table == -1)).all()
    )


def _wrong_size(shape: Shape, layouts: Sequence[Layout], name: str) -> str:
    def usual(with_values: bool) -> list[Shape]:
        small = [layout for layout in layouts if layout.size <= MAX_TABLE] or layouts[:1]
        return list(dict.fromkeys(one for layout in small for one in layout.shapes(with_values)[:2]))

    values, actions = (" or ".join(map(_spelt, usual(with_values))) for with_values in (True, False))
    is_turned = sorted(shape) in map(sorted, usual(True) + usual(False))
    advice = "Its axes are in another order: transpose it." if is_turned else "Is it for this environment?"
    return (
        f"{name} has the shape {_spelt(shape)}, but {layouts[0].task.name} needs action values in the shape "
        f"{values}, or actions in the shape {actions}. {advice}"
    )


def _layouts(views: Sequence[Task], name: str) -> list[Layout]:
    if layouts := layouts_of(views):
        return layouts
    raise ValuelabError(
        f"{views[0].name} has continuous observations, and {name} does not say where its bins lie. "
        "In Python, give vl.grade a function that looks an observation up in the table."
    )


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _spelt(shape: Shape) -> str:
    return "×".join(map(str, shape)) or "()"
