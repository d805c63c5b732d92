"""One policy, written in the ways that people and programs write it."""

import io

import numpy as np
import pytest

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
}


def review(tmp_path, text, maze=MAZE):
    (path := tmp_path / "policy.csv").write_bytes(text.encode())
    return vl.review(maze, path)


@pytest.mark.parametrize("name", TEXTS)
def test_every_form_gives_the_same_action_in_every_cell(tmp_path, name):
    assert review(tmp_path, TEXTS[name]).policy_map.action.tolist() == ACTIONS.tolist()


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
