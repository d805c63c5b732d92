"""From a table of numbers to a policy. Its shape says how to read it, and only where that is certain."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import MAX_TABLE
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.policies.actions import order_in_header
from valuelab.policies.imported import ImportedPolicy
from valuelab.policies.layouts import Layout, Shape, layouts_of
from valuelab.policies.readers.sheets import Sheet, counts_up

# One way to read a table: as actions, [place], or as action values, [place, action].
_Reading = tuple[Layout, Floats]

# The most text that a table may take: generous, with room for columns and lines that are not read.
_CHARACTERS_A_CELL, _SPARE_COLUMNS, _SPARE_CHARACTERS = 26, 4, 500_000


def check_length(text: str, views: Sequence[Task], name: str) -> None:
    """Refuse a text that is far too long for the environment, before the slow work of reading its cells."""
    if len(text) <= _SPARE_CHARACTERS:  # Reading it may show a fault before the environment is explored.
        return
    layouts, actions = _small(_layouts(views, name)), views[0].spaces.actions
    cells = max(layout.size * (len(layout.shape) + actions + _SPARE_COLUMNS) for layout in layouts)
    if len(text) > cells * _CHARACTERS_A_CELL + _SPARE_CHARACTERS:
        raise ValuelabError(
            f"{name} holds {len(text) / 1e6:.3g} MB of text, but {_needs(layouts)}. "
            "Is it for this environment?"
        )


def from_array(array: Floats, views: Sequence[Task], name: str, order: Ints | None) -> ImportedPolicy:
    layouts = _layouts(views, name)
    found = _readings(array, layouts) or _refuse_shape(array.shape, layouts, name, "")
    layout, table = _only(found, array.shape, name)
    return layout.policy(table, name, order)


def from_sheet(sheet: Sheet, views: Sequence[Task], name: str, order: Ints | None) -> ImportedPolicy:
    """Like `from_array`, where the first row may be a header and the first columns may say where."""
    layouts, shape = _layouts(views, name), sheet.cells.shape
    found = [reading for body in _possible_bodies(sheet) for reading in _readings(body, layouts)]
    for layout in layouts:
        found = found or _keyed_readings(sheet, layout, name)
    keyed_hint = " Each line must begin with a different place in it."
    hint = keyed_hint if sheet.is_keyed else " An empty row or column does not count: write # in it."
    layout, table = _only(found or _refuse_shape(shape, layouts, name, hint), shape, name)
    if table.ndim == 1:
        return layout.policy(table, name, order)
    if len(table) > 4 and counts_up(table[:, 0]):  # No learned values run 0, 1, 2… down a whole column.
        raise ValuelabError(
            f"{name} begins with a column that counts its lines, which leaves too few action values. "
            f"Give {table.shape[1]} after it."
        )
    headed = order_in_header(sheet.header, views[0])
    return layout.policy(table, name, order if headed is None else headed)


def _layouts(views: Sequence[Task], name: str) -> list[Layout]:
    if layouts := layouts_of(views):
        return layouts
    raise ValuelabError(
        f"{views[0].name} has continuous observations, and {name} does not say where its bins lie. "
        "In Python, give vl.grade a function that looks an observation up in the table."
    )


def _possible_bodies(sheet: Sheet) -> list[Floats]:
    """The cells with and without a first row or column that counts up, which may or may not be data."""
    cells = sheet.cells
    bodies = [cells, cells[1:]] if not sheet.header and len(cells) > 1 and counts_up(cells[0]) else [cells]
    unindexed = [body[:, 1:] for body in bodies if counts_up(body[:, 0])]
    return unindexed if sheet.is_keyed else bodies + unindexed


def _readings(array: Floats, layouts: Sequence[Layout]) -> list[_Reading]:
    """Each different way in which an array of this shape can be read."""
    found: dict[tuple[Task, int, bool], _Reading] = {}
    for layout in layouts:
        for with_values in (True, False):
            if layout.fits(array.shape, with_values):
                table = array.reshape((layout.size, -1) if with_values else -1)
                found.setdefault((layout.task, layout.size, with_values), (layout, table))
    return list(found.values())


def _keyed_readings(sheet: Sheet, layout: Layout, name: str) -> list[_Reading]:
    """Lines that begin with their place, as row and column or as a state's number, in any order."""
    if layout.size > MAX_TABLE:
        return []
    spaces, found = layout.task.spaces, []
    by_number = [Layout(layout.task, (layout.size,), np.zeros(1))] if len(layout.shape) > 1 else []
    for keyed in [layout, *by_number]:
        keys, answers = np.hsplit(sheet.cells, [len(keyed.shape)])
        if answers.shape[1] not in (1, spaces.actions):
            continue
        is_x_and_y = {heading.lower() for heading in sheet.header[:2]} == {"x", "y"}
        if is_x_and_y and keys.shape[1] > 1 and not spaces.estimated_bounds:
            raise ValuelabError(
                f"{name} has columns x and y, and either may be the row. Name them row and col."
            )
        counts_from_one = (keys.max(axis=0) == keyed.low + keyed.shape).all()
        rows = keyed.rows(keys - counts_from_one)
        is_for_smaller_env = counts_up(keys[:, 0]) and len(rows) < layout.size - 1
        if rows.min() >= 0 and len(np.unique(rows)) == len(rows) and not is_for_smaller_env:
            table = np.full((layout.size, answers.shape[1]), np.nan)
            table[rows] = answers
            found.append((layout, table if answers.shape[1] > 1 else table[:, 0]))
    return found


def _only(found: list[_Reading], shape: Shape, name: str) -> _Reading:
    """The one reading, once those are set aside that would take other numbers for actions."""
    if len(found) > 1:
        found = [reading for reading in found if _is_plausible(*reading)] or found
    if len(found) > 1:
        raise ValuelabError(
            f"{name} has the shape {_spelt(shape)}, so it could hold {_described(*found[0])} or "
            f"{_described(*found[1])}. Save it as .npy in the shape that you mean."
        )
    return found[0]


def _is_plausible(layout: Layout, table: Floats) -> bool:
    """Any numbers can be values. Actions must be in range, or the −1 or NaN that people put in walls."""
    first, count = layout.task.spaces.action_set.first, layout.task.spaces.actions
    return table.ndim == 2 or bool(np.isin(table[~np.isnan(table)], [-1, *range(first, first + count)]).all())


def _refuse_shape(shape: Shape, layouts: Sequence[Layout], name: str, hint: str) -> NoReturn:
    advice = f"Is it for this environment?{hint}"
    if sorted(shape) in map(sorted, _usual_shapes(layouts, True) + _usual_shapes(layouts, False)):
        advice = "Its axes are in another order: transpose it."
    raise ValuelabError(f"{name} has the shape {_spelt(shape)}, but {_needs(layouts)}. {advice}")


def _needs(layouts: Sequence[Layout]) -> str:
    values, actions = (_spelt(*_usual_shapes(layouts, with_values)) for with_values in (True, False))
    return (
        f"{layouts[0].task.name} needs action values in the shape {values}, or actions in the shape {actions}"
    )


def _usual_shapes(layouts: Sequence[Layout], with_values: bool) -> list[Shape]:
    return list(dict.fromkeys(usual for one in _small(layouts) for usual in one.shapes(with_values)[:2]))


def _small(layouts: Sequence[Layout]) -> Sequence[Layout]:
    """Those that a table could fill. With many badges, one that has their flags could not be."""
    return [layout for layout in layouts if layout.size <= MAX_TABLE] or layouts[:1]


def _described(layout: Layout, table: Floats) -> str:
    kind = "actions" if table.ndim == 1 else "action values"
    return f"{kind} in the shape {_spelt((*layout.shape, *table.shape[1:]))}"


def _spelt(*shapes: Shape) -> str:
    return " or ".join("×".join(map(str, shape)) for shape in shapes)
