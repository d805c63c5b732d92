"""Hypothesis strategies that damage JSON, named arrays and bytes."""

import copy

import numpy as np
from hypothesis import strategies as st

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    7,
    0.5,
    2**40,
    10**400,
    1e308,
    np.nan,
    "",
    "x",
    "\ud800",
    [],
    [[]],
    [1, 2],
    {},
]
ODD_NUMBERS = [0, 1, 3, -2, 10**6, -(10**6), 2**31 - 1]
GONE = object()


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from paths_in(value[key], (*path, key))


def with_value(document, path, value):
    if not path:
        return None if value is GONE else value
    inner = document = copy.deepcopy(document)
    for key in path[:-1]:
        inner = inner[key]
    if value is GONE:
        del inner[path[-1]]
    else:
        inner[path[-1]] = value
    return document


def damaged_json(document):
    paths, values = st.sampled_from(list(paths_in(document))), st.sampled_from([GONE, *ODD_VALUES])
    return st.builds(lambda path, value: with_value(document, path, value), paths, values)


@st.composite
def damaged_arrays(draw, arrays):
    arrays = dict(arrays)
    name = draw(st.sampled_from(sorted(arrays)))
    array = np.atleast_1d(arrays.pop(name)).copy()
    match draw(st.sampled_from(["drop", "rename", "reshape", "retype", "fill", "set"])):
        case "rename":
            arrays[draw(st.sampled_from(["x", "spare_keys", "probe.row", f"kept.{name}"]))] = array
        case "reshape":
            shapes = [array[:-1], array[:0], array[None], array.ravel(), np.r_[array, array], array.sum()]
            arrays[name] = np.array(draw(st.sampled_from(shapes)))
        case "retype":
            with np.errstate(all="ignore"):
                arrays[name] = array.astype(draw(st.sampled_from(["?", "u1", "i4", "i8", "f2", "f8", "c8"])))
        case "fill" | "set" as how if array.size:
            values = ODD_NUMBERS + [np.nan, np.inf] * (array.dtype.kind == "f")
            where = slice(None) if how == "fill" else draw(st.integers(0, array.size - 1))
            array.flat[where] = np.array(draw(st.sampled_from(values))).astype(array.dtype)
            arrays[name] = array
    return arrays


@st.composite
def damaged_bytes(draw, content):
    at, lines = draw(st.integers(0, len(content) - 1)), content.splitlines(keepends=True)
    line = at % len(lines)
    return draw(
        st.sampled_from(
            [
                content[:at],
                content[:at] + bytes([content[at] ^ 1 << draw(st.integers(0, 7))]) + content[at + 1 :],
                content[:at]
                + draw(st.sampled_from([b"e999", b"-", b"\0", b'"', b"[" * 9999]))
                + content[at:],
                b"".join(lines[:line] + lines[line + 1 :]),
                b"".join(lines[: line + 1] + lines[line:]),
                content.decode("latin-1").encode("utf-16"),
            ]
        )
    )
