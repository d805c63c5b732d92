import tracemalloc

import pytest
from made_up_runs import exact
from sweep_files import table

from valuelab.experiments.log import Log, LogLine


def written(folder, runs_and_gaps):
    log = Log(folder)
    log.begin()
    for run, gap in runs_and_gaps:
        log.add(LogLine.of(run, *exact("a", [gap])))
    return log


def gaps(log):
    return [(line.run, line.grade.gap) for line in log.lines()]


def test_a_runs_last_line_stands_and_the_table_is_put_in_order(tmp_path):
    log = written(tmp_path, [(1, 5), (0, 3), (1, 4)])
    assert gaps(log) == [(0, 3), (1, 4)]
    log.write_table()
    assert [row["gap"] for row in table(tmp_path)] == ["3.0", "4.0"]


@pytest.mark.parametrize(("lost", "kept"), [(1, [(0, 3), (1, 4)]), (2, [(0, 3)]), (200, [(0, 3)])])
def test_a_kill_within_a_line_costs_no_other_line(tmp_path, lost, kept):
    written(tmp_path, [(0, 3), (1, 4)])
    (tmp_path / "log.jsonl").write_bytes((tmp_path / "log.jsonl").read_bytes()[:-lost])
    assert gaps(written(tmp_path, [(2, 5)])) == [*kept, (2, 5)]


def test_reading_holds_much_less_than_the_file(tmp_path):
    log = written(tmp_path, ((run, 1) for run in range(2000)))
    tracemalloc.start()
    try:
        assert sum(line.grade.gap for line in log.lines()) == 2000
        assert tracemalloc.get_traced_memory()[1] < (tmp_path / "log.jsonl").stat().st_size / 2
    finally:
        tracemalloc.stop()
