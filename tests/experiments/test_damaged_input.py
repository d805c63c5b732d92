"""Whatever is in a sweep file, or happens to a folder, the outcome is a result or one ValuelabError."""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from sweep_files import GRID, SEARCH, TWO_AGENTS, table

import valuelab as vl
from valuelab.experiments.sweep import effects

quickly = settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))

ODD_JSON = [
    None,
    True,
    0,
    -1,
    3,
    0.5,
    1e308,
    10**400,
    float("nan"),
    "",
    "x",
    "\ud800",
    "\0",
    [],
    [[]],
    {},
    {"": 1},
]
ODD_TEXT = [
    "",
    "0",
    "-1",
    "0.5",
    "1e308",
    "-1e308",
    "nan",
    "NaN",
    "inf",
    "9" * 400,
    "0x" + "f" * 5000,
    "true",
]
ODD_TEXT += ['""', '"x"', '"\\u0000"', "[]", "[[]]", "[{}]", "{}", "2027-01-01", "[" * 2000, "é\ufeff"]
KEYS = ["env", "agent", "preset", "title", "seed", "seeds", "fresh_seeds", "trials", "low", "count", "log"]
KEYS += [*vl.QLearning.declared(), *vl.load_maze("SG").rules.declared()]

odd_text = st.sampled_from(ODD_TEXT)
toml_values = st.one_of(
    odd_text,
    st.builds("[{}, {}]".format, odd_text, odd_text),
    st.builds(
        "{{ low = {}, high = {}, log = {} }}".format, odd_text, odd_text, st.sampled_from(["true", "false"])
    ),
)


@st.composite
def damaged(draw, content):
    """Cut short, with a byte changed, or with a line dropped, doubled or given an odd value."""
    lines = content.splitlines(keepends=True)
    byte, line = draw(st.integers(0, len(content) - 1)), draw(st.integers(0, len(lines) - 1))
    cells = lines[line].split(b",")
    cells[draw(st.integers(0, len(cells) - 1))] = draw(odd_text).encode()
    entry = f"{draw(st.sampled_from(KEYS))} = {draw(toml_values)}\n".encode()
    new_lines = [b"", lines[line] * 2, b",".join(cells), entry, lines[line] + entry]
    results = [content[:byte], content[:byte] + draw(st.binary(min_size=1, max_size=1)) + content[byte + 1 :]]
    results += [b"".join([*lines[:line], new, *lines[line + 1 :]]) for new in new_lines]
    return draw(st.sampled_from(results))


def entries(tree):
    """Each dictionary or list in it, with each of its keys."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from entries(tree[key])


@st.composite
def edited_json(draw, content):
    """With an entry removed, renamed or given an odd value."""
    tree = json.loads(content)
    places = list(entries(tree))
    parent, key = places[draw(st.integers(0, len(places) - 1))]
    old, odd, how = parent[key], draw(st.sampled_from(ODD_JSON)), draw(st.integers(0, 4))
    parent[key] = odd
    if how < 2:
        del parent[key]
    if how == 1 and isinstance(parent, dict):
        parent[str(odd)] = old
    return json.dumps(tree).encode()


@contextlib.contextmanager
def damaged_copy(folder, names, data):
    with tempfile.TemporaryDirectory() as scratch:
        file = shutil.copytree(folder, Path(scratch, "copy")) / (name := data.draw(st.sampled_from(names)))
        ways = [damaged, edited_json, edited_json] if name.endswith(".json") else [damaged]
        file.write_bytes(data.draw(data.draw(st.sampled_from(ways))(file.read_bytes())))
        yield Path(scratch, "copy")


def sum_up(read, folder, **options):
    with contextlib.suppress(vl.ValuelabError):
        found = read(folder, **options)
        assert repr(found)
        assert json.dumps(found.summary(), allow_nan=False)
        if isinstance(found, vl.Sweep):
            effects.by_effect(found.table, effects.factors(found.table))
        return found


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    text = TWO_AGENTS.replace("dyna-q", "sarsa-lambda").replace("planning_steps = [1, 5]", "slip = [0, 0.1]")
    return vl.sweep(text + "trace_decay = [0.1, 0.5]", out=tmp_path_factory.mktemp("swept"), plots=False).path


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """It lacks one run."""
    out = tmp_path_factory.mktemp("compared")
    vl.compare({"a": "S.G", "b": "S\nG"}, {"q": vl.QLearning(steps=50)}, seeds=2, out=out, plots=False)
    shutil.rmtree(out / "b/q-seed1")
    return out


class Planned(Exception):
    pass


@quickly
@given(content=st.sampled_from([GRID, SEARCH]).flatmap(lambda text: damaged(text.encode())))
@example(content=GRID.encode())
@example(content=SEARCH.encode())
def test_a_sweep_file_is_planned_or_refused(content):
    def stop(plan, *_):
        raise Planned

    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr("valuelab.experiments.runner.open_pool", stop)
        (file := Path(scratch, "plan.toml")).write_bytes(content)
        with pytest.raises((Planned, vl.ValuelabError)) as outcome:
            vl.sweep(file, out=scratch)
        assert len(str(outcome.value)) < 1500
        assert outcome.type is Planned or content not in (GRID.encode(), SEARCH.encode())


@quickly
@given(data=st.data())
def test_a_damaged_sweep_is_read_resumed_or_refused(swept, data):
    names = ["experiment.json", "sweep.toml", "log.jsonl", "log.jsonl", "results.csv", "winner/labels.json"]
    with damaged_copy(swept, names, data) as folder:
        sum_up(vl.Sweep.load, folder)
        if sum_up(vl.resume, folder, jobs=1, plots=False):
            assert {row["run"] for row in table(folder)} >= {row["run"] for row in table(swept)}
        else:  # Only what the sweep was begun from, or a line that contradicts others, is cause to refuse.
            causes = "experiment.json", "sweep.toml", "log.jsonl"
            assert any((folder / name).read_bytes() != (swept / name).read_bytes() for name in causes)


@quickly
@given(data=st.data())
def test_a_damaged_sweep_of_format_1_is_resumed_or_refused(data):
    begun = Path(__file__).parents[1] / "cases/sweep-with-repeats"
    with damaged_copy(begun, ["sweep.json", "results.csv", "results.csv"], data) as folder:
        if sum_up(vl.resume, folder, jobs=1, plots=False):
            assert [row["run"] for row in table(folder)] == list(map(str, range(16)))


@quickly
@given(data=st.data())
def test_a_damaged_comparison_is_gathered_resumed_or_refused(compared, data):
    with damaged_copy(compared, ["experiment.json", "experiment.json", "labels.json"], data) as folder:
        assert len(sum_up(vl.gather, folder).runs) == 3
        if resumed := sum_up(vl.resume, folder, jobs=1, plots=False):
            assert {run.outcome.status for run in resumed.runs} <= {"finished", "diverged"}
        else:
            assert (folder / "experiment.json").read_bytes() != (compared / "experiment.json").read_bytes()
