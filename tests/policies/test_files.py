"""One policy, written in the ways that people and programs write it."""

import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import valuelab as vl

MAZE = "S..#\n.H.#\n.#..\n...G"
LETTERS = ["RRD#", "DHD#", "D#RD", "RRRG"]
ACTIONS = np.array([["UDLR".find(letter) for letter in row] for row in LETTERS])
Q = np.eye(4)[ACTIONS].reshape(16, 4) * 2.5 - 1.25
PLACES = list(np.ndindex(4, 4))


def saved(table, **options):
    np.savetxt(text := io.StringIO(), table, **options)
    return text.getvalue()


def lines(rows, header="", delimiter=","):
    return "\n".join([header, *(delimiter.join(map(str, row)) for row in rows)])


def indexed(table, first=0):
    return [[number, *row] for number, row in enumerate(table.tolist(), first)]


def arrows(written):
    return "\n".join(LETTERS).translate(str.maketrans("UDLR", written))


TEXTS = {
    "arrows": arrows("↑↓←→"),
    "carets": arrows("^v<>"),
    "typed": "\ufeffMy policy, run 2\r\n\r\n" + "\r\n".join("  " + " ".join(row.lower()) for row in LETTERS),
    "printed letters": str(np.array([list(row) for row in LETTERS])),
    "letters from pandas": lines(indexed(np.array([list(row) for row in LETTERS])), ",0,1,2,3"),
    "savetxt": saved(Q),
    "savetxt with comments": saved(Q, delimiter=",", header="up,down,left,right", footer="seed 3"),
    "flat values": saved(Q.ravel()),
    "flat actions": saved(ACTIONS.ravel()),
    "actions": saved(ACTIONS, fmt="%d", delimiter=","),
    "actions among letters": "\n".join(map(" ".join, arrows("0123").split())),
    "digits": arrows("0123"),
    "blank walls": saved(ACTIONS, fmt="%d", delimiter=",").replace("-1", ""),
    "printed": str(Q),
    "pandas": lines(indexed(Q), ",0,1,2,3"),
    "pandas actions": lines(indexed(ACTIONS), ",0,1,2,3"),
    "pandas without index": lines(Q, "0,1,2,3"),
    "pandas actions without index": lines(ACTIONS, "0,1,2,3"),
    "pandas without header": lines(indexed(ACTIONS)),
    "series": lines(enumerate(ACTIONS.ravel()), ",0"),
    "named index": lines(indexed(Q), "state,0,1,2,3"),
    "counted from one": lines(indexed(Q, 1), '"","V1","V2","V3","V4"'),
    "decimal commas": lines(indexed(Q), "Tabelle 1;;;;\nZustand;a;b;c;d", ";").replace(".", ","),
    "tabs": lines(Q, delimiter="\t").replace(".", ","),
    "quoted": lines([f'"{value}"' for value in row] for row in Q).replace(".", ","),
    "trailing separators": lines([*row, ""] for row in Q),
    "named columns": lines(Q[:, [3, 0, 1, 2]], "Q_right,Q_up,Q_down,Q_left"),
    "more columns": lines(([*row[1:], "note", row[0]] for row in indexed(Q)), "U,D,L,R,remark,state"),
    "shuffled": lines(indexed(Q)[::-1], "state,up,down,left,right"),
    "rows and columns": lines([[*at, *q] for at, q in zip(PLACES, Q, strict=True)], "row,col,U,D,L,R"),
    "columns and rows": lines(
        [[*at[::-1], ACTIONS[at]] for at in PLACES if ACTIONS[at] >= 0], "col,row,action"
    ),
    "labels": lines([[f'"{at}"', *q] for at, q in zip(PLACES, Q, strict=True)][::-1], ",0,1,2,3"),
    "brackets on lines of their own": "[\n" + "\n".join(json.dumps(row) + "," for row in Q.tolist()) + "\n]",
    "flat values of equal length": saved(Q.ravel() + 40, fmt="%.2f"),
    "digits and dots": arrows("0123").translate(str.maketrans("#H", "..")),
    "pandas with trailing separators": lines(([*row, ""] for row in indexed(Q)), ",0,1,2,3,"),
    "pandas with a blank column": lines(
        ([f"s{state}", *q, ""] for state, q in enumerate(Q)), "state,a,b,c,d,note"
    ),
    "action first": lines([[ACTIONS[at], *at[::-1], "ok"] for at in PLACES], "action,column,row,note"),
    "index, row and column": lines([[n, *at, ACTIONS[at]] for n, at in enumerate(PLACES)], ",row,col,action"),
    "state, row and column": lines([[n, *at, *Q[n]] for n, at in enumerate(PLACES)], "state,row,col,U,D,L,R"),
}


def review(tmp_path, text, maze=MAZE):
    (path := tmp_path / "policy.csv").write_bytes(text.encode())
    return vl.review(maze, path)


@pytest.mark.parametrize("name", TEXTS)
def test_every_form_gives_the_same_action_in_every_cell(tmp_path, name):
    assert review(tmp_path, TEXTS[name]).policy_map.action.tolist() == ACTIONS.tolist()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["carets", "tabs"])
def test_encodings_of_notepad_and_excel(tmp_path, name, encoding):
    (path := tmp_path / "policy.txt").write_text(f"Übung zwei\n{TEXTS[name]}", encoding, newline="\r\n")
    assert vl.review(MAZE, path).policy_map.action.tolist() == ACTIONS.tolist()


def test_a_headed_column_of_walls_is_kept():
    assert vl.grade("S.#\n.G#", ",0,1,2\n0,3,1,\n1,3,,").gap == 0


def test_a_table_with_places_is_never_taken_for_values_of_the_same_shape():
    rows = [[0, 0, 0, 3], [0, 1, 1, 3], [0, 0, 1, 3]]
    assert vl.grade("SBG", lines(rows, "row,col,badge,action")).gap == 0


def test_directions_do_not_crowd_out_other_actions():
    dropping_off = lines(indexed(np.eye(6)[[5] * 500]), "state,south,north,east,west,pickup,dropoff")
    assert vl.grade("Taxi-v4", dropping_off) == vl.grade("Taxi-v4", np.eye(6)[[5] * 500])


def test_a_first_row_that_counts_up_is_data_where_the_size_says_so(tmp_path):
    text = "0,1,2,3\n1,1,1,1\n2,1,1,1\n3,3,3,0"
    assert review(tmp_path, text, "S...\n....\n....\n...G").policy_map.action[0].tolist() == [0, 1, 2, 3]


def test_four_by_four_is_action_values_on_a_maze_of_four_cells(tmp_path):
    assert review(tmp_path, "0,0,0,1\n0,1,0,0\n0,0,0,1\n0,0,0,0", "S.\n.G").grade.gap == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("3,x3,1,0\n1,0,1,0\n1,0,3,1\n3,3,3,0", "line 1, cell 2: 'x3' is not a number"),
        ("3,3,1,0\n1,0,1\n1,0,3,1\n3,3,3,0", "line 2: this row has 3 cells"),
        ("3,3,1,0\n,0,1,0\n1,0,3,1\n3,3,3,0", r"no action at cell \(1, 0\)"),
        ("RRD#\nDHQ#\nD#RD\nRRRG", "line 2, column 3: unknown letter 'Q'"),
        (lines(indexed(Q)[:12], ",0,1,2,3"), "shape 12×5"),
        (lines(Q).replace(",1.25", ',"1,250"', 1), "may mark decimals or thousands"),
        (lines([[*at, ACTIONS[at]] for at in PLACES], "x,y,action"), "either may be the row"),
        (lines(indexed(Q[:, :3]), "state,up,down,left"), "too few action values"),
        (lines([*row, 9] for row in Q), "shape 16×5"),
        (lines(np.hstack([Q, -Q]), "Q_up,Q_down,Q_left,Q_right,N_up,N_down,N_left,N_right"), "shape 16×8"),
        (lines([[0, 0, 3], [0, 0, 1]], "row,col,action"), "must begin with a different place"),
        ("3 3\n\u2003\n3 3", "line 2: this row has 1 cell"),
        (",3,3,1,0\n,1,oops,1,0", "line 2, cell 3: 'oops'"),
        ("1,inf,inf\n1,inf,inf", "shape 2×3"),
        (arrows("↑↓←→").encode("cp1252", "replace").decode(), "question marks"),
        ("PK\3\4\0\0", "not a text file. Save it as .npy"),
    ],
)
def test_faults_in_text_are_named(tmp_path, text, message):
    with pytest.raises(vl.ValuelabError, match=message):
        review(tmp_path, text)


@pytest.mark.parametrize(
    "table", [Q.astype(">f4"), np.asfortranarray(ACTIONS), np.array([list(row) for row in LETTERS])]
)
def test_npy_files(tmp_path, table):
    np.save(tmp_path / "q.npy", table)
    assert vl.review(MAZE, tmp_path / "q.npy").policy_map.action.tolist() == ACTIONS.tolist()


def test_pickled_cut_and_missing_npy_files_are_refused(tmp_path):
    np.save(tmp_path / "dict.npy", {(0, 0): 3})
    np.save(tmp_path / "whole.npy", Q)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "whole.npy").read_bytes()[:200])
    (tmp_path / "empty.npy").touch()
    for name, message in {
        "dict": "never unpickled",
        "cut": "damaged",
        "empty": "damaged",
        "no": "Cannot read",
    }.items():
        with pytest.raises(vl.ValuelabError, match=message):
            vl.grade(MAZE, tmp_path / f"{name}.npy")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    scale=st.sampled_from([1e-9, 1, 40, 1e4]),
    delimiter=st.sampled_from([",", ";", "\t", " ", ", "]),
    title=st.sampled_from(["", "Learned values\n", "# alpha 0.1, seed 3\n"]),
    layout=st.sampled_from(["plain", "indexed", "named", "places"]),
)
def test_any_values_in_any_dialect_give_their_best_actions(seed, scale, delimiter, title, layout):
    q = np.random.default_rng(seed).normal(size=(16, 4)) * scale
    header, rows = {
        "plain": ("", q),
        "indexed": ("state 0 1 2 3", indexed(q)),
        "named": ("right left down up", q[:, ::-1]),
        "places": ("row col a b c d", [[*at, *row] for at, row in zip(PLACES, q, strict=True)][::-1]),
    }[layout]
    text = title + lines(rows, delimiter.join(header.split()), delimiter)
    expected = np.where(ACTIONS >= 0, q.argmax(axis=1).reshape(4, 4), -1)
    assert vl.review(MAZE, text).policy_map.action.tolist() == expected.tolist()


def assert_graded_or_refused(policy):
    with contextlib.suppress(vl.ValuelabError):
        grade = vl.grade(MAZE, policy)
        assert grade.optimal_return == pytest.approx(50 - 6 * 0.05)
        assert grade.gap >= 0


STRAY = [*',;\t \n"#[]-.x\0\xa0²', "", "\n[\n", "inf", "1e999", "9" * 30, "row", "action", "up"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(list(TEXTS)), st.floats(0, 1), st.integers(0, 30), st.sampled_from(STRAY))
def test_damaged_text_is_graded_or_refused(name, where, lost, stray):
    text = TEXTS[name]
    at = int(where * len(text))
    assert_graded_or_refused(text[:at] + stray + text[at + lost :] + "\n")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from([Q.astype("f4"), ACTIONS, np.array(LETTERS)]), st.integers(0, 190), st.integers(0, 255)
)
def test_a_damaged_npy_file_is_graded_or_refused(tmp_path_factory, table, at, byte):
    np.save(file := io.BytesIO(), table)
    file.getbuffer()[at] = byte
    (path := tmp_path_factory.mktemp("npy") / "q.npy").write_bytes(file.getvalue())
    assert_graded_or_refused(path)


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f8', 'fortran_order': False, 'shape': (16, 4",
        "{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999999, 99999999999999)}",
        "{['descr']: '<f8'}",
        "[" * 199 + "_ {",
    ],
)
def test_a_damaged_npy_header_is_refused(tmp_path, header):
    (path := tmp_path / "q.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header.encode())
    with pytest.raises(vl.ValuelabError, match="damaged"):
        vl.grade(MAZE, path)
