from pathlib import Path

import valuelab as vl
from valuelab.mdp.verdict import verdict
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.saved_runs import SavedRuns
from valuelab.studio.training.live_run import LiveRun

FORMAT_1 = Path(__file__).parents[1] / "cases" / "format-1"


def test_a_run_of_format_1_is_listed_with_its_verdict():
    listed = {entry["name"]: entry["verdict"] for entry in SavedRuns(FORMAT_1).listing()}
    assert listed["q-learning"] == verdict(vl.load(FORMAT_1 / "q-learning").grade)


def test_a_run_that_counts_no_visits_is_shown():
    run = vl.train("S.G", "value-iteration")
    live = LiveRun.showing(run, run.agent, SolvedMaze(run.task.maze, run.agent.gamma))
    frame = live.frame(live.moment(None), None, is_fast=False)
    assert (frame["route"], frame["optimal"], frame["epsilon"]) == ([0, 1, 2], True, 0)
