import json

import numpy as np
import pytest
from scipy import sparse, stats

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.indexer import Indexer
from valuelab.training import trainer


def forest(states=3, fire=0.1):
    """pymdptoolbox's example: wait, and risk a fire, or cut the forest."""
    ages = np.arange(states)
    to_start = sparse.csr_array((np.ones(states), (ages, 0 * ages)), (states, states))
    older = sparse.csr_array((np.ones(states), (ages, np.minimum(ages + 1, states - 1))), (states, states))
    R = np.zeros((states, 2))
    R[1:, 1], R[-1] = 1, (4, 2)
    return [fire * to_start + (1 - fire) * older, to_start], R


P, R = np.array([matrix.toarray() for matrix in forest()[0]]), forest()[1]


def random_mdp(states=12, actions=3):
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.ones(states), (actions, states)), rng.normal(size=(actions, states, states))


@pytest.mark.parametrize("P", [P, P.tolist(), P.astype(np.float32), forest()[0], [P[0], forest()[0][1]]])
def test_the_published_values_of_the_forest(P):
    solution = vl.solve(vl.MDP(P, R), 0.9)
    assert solution.values == pytest.approx([26.244, 29.484, 33.484])
    assert solution.policy.tolist() == [0, 0, 0]
    assert solution.optimal_value == pytest.approx(np.mean([26.244, 29.484, 33.484]))


def test_the_published_small_example_and_a_return_by_hand():
    solution = vl.solve(vl.MDP([[[0.5, 0.5], [0.8, 0.2]], [[0, 1], [0.1, 0.9]]], [[5, 10], [-1, 2]]), 0.9)
    assert solution.values == pytest.approx([42.441860, 36.046512])
    # Waiting twice pays 4, and 4 again unless there is a fire.
    assert vl.solve(vl.MDP(P, R, start=2, max_steps=2)).optimal_return == pytest.approx(7.6)


@pytest.mark.parametrize("form", ["like P", "sparse", "state and action", "state"])
def test_each_form_of_reward_against_plain_value_iteration(form):
    P, full = random_mdp()
    R, full = {
        "like P": (full, full),
        "sparse": (list(map(sparse.csr_matrix, full)), full),
        "state and action": (full[..., 0].T, full[..., :1]),
        "state": (full[0, :, 0], full[:1, :, :1]),
    }[form]
    values, start = np.zeros(12), np.arange(12) / 66
    for _ in range(300):
        values = (P * (full + 0.9 * values)).sum(axis=2).max(axis=0)
    solution = vl.solve(vl.MDP(P, R, start=start), 0.9)
    assert solution.values == pytest.approx(values)
    assert solution.optimal_value == pytest.approx(start @ values)


def test_a_sparse_model_stays_sparse(tmp_path):
    vl.MDP(*forest(200_000), start=0, max_steps=5).save(tmp_path / "large.npz")  # Dense, it would be 640 GB.
    # It waits in state 0 and cuts in state 1: V₀ = 0.5 × (0.1 V₀ + 0.9 × (1 + 0.5 V₀)).
    assert vl.solve(tmp_path / "large.npz", 0.5).optimal_value == pytest.approx(0.45 / 0.725)


def test_a_wide_row_is_sampled_at_its_probabilities():
    P, R = random_mdp(40, 1)
    task = vl.MDP(P, R, start=7)
    env, counts = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), True), np.zeros(40)
    for _ in range(8000):
        env.reset()
        reward, *_ = env.step(0)
        counts[arrival := env.observe().row] += 1
        assert reward == R[0, 7, arrival]
    assert stats.chisquare(counts, 8000 * P[0, 7]).pvalue > 1e-3


def test_a_state_that_nothing_leaves_ends_the_episode():
    task = vl.MDP([[[0, 1], [0, 1]]], [[3], [0]], start=0)
    env = task.make_env()
    env.reset(seed=0)
    assert [env.step(0)[:3] for _ in range(2)] == [(1, 3, False), (1, 0, True)]
    assert vl.solve(task, 1).values.tolist() == [3, 0]


def changed(array, at, value):
    array = array.copy()
    array[at] = value
    return array


def with_a_wide_row(states=20_000):
    matrix = sparse.eye_array(states).tolil()
    matrix[5] = 1 / states
    return [matrix]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"P": changed(P, (1, 2, 0), 0.7)}, r"P\[1\]\[2\] \(action 1, state 2\) sums to 0.7\."),
        ({"P": changed(P, (1, 2), 0)}, "sums to 0. To end the episode"),
        ({"P": P.transpose(0, 2, 1)}, r"transposed: pass P.transpose\(0, 2, 1\)"),
        ({"P": [matrix.T for matrix in forest()[0]]}, "transposed"),
        ({"P": P.transpose(1, 0, 2)}, r"transposed: pass P.transpose\(1, 0, 2\)"),
        ({"P": P.transpose(1, 2, 0)}, r"transposed: pass P.transpose\(2, 0, 1\)"),
        ({"P": changed(P, (0, 1, 2), np.nan)}, r"P\[0\]\[1, 2\] is NaN"),
        ({"P": changed(P, (0, 1), [-0.5, 1.5, 0])}, r"P\[0\]\[1, 0\] is -0.5.*negative"),
        ({"P": P[0]}, r"shape \(3, 3\), but P is \[action, state, next\]"),
        ({"P": forest()[0][0]}, "a matrix for each action"),
        ({"P": [forest()[0][0], forest(4)[0][0]]}, "Make them alike"),
        ({"P": [[[1], [0, 1]]]}, "differ in size"),
        ({"P": {0: {0: [(1, 0, 0, True)]}}}, "real numbers"),
        ({"P": [sparse.coo_array((10**10, 10**10))]}, "10,000,000,000 states, past the limit"),
        ({"P": with_a_wide_row(), "R": np.zeros(20_000)}, r"P\[0\]\[5\] leads to 20,000 states.*limit"),
        ({"R": R.T}, "transposed: pass R.T"),
        ({"R": R[:2]}, r"R has the shape \(2, 2\)"),
        ({"R": np.zeros((3, 2, 3))}, "transposed"),
        ({"R": changed(R, (2, 1), np.nan)}, "R is nan for action 1 in state 2"),
        ({"start": 3}, "start is a state from 0 to 2"),
        ({"start": [0, 1]}, "start is a state"),
        ({"start": [0.5, 0.2, 0.2]}, "start sums to 0.9"),
        ({"start": [2, -1, 0]}, r"start\[1\] is negative"),
        ({"max_steps": 0}, "max_steps is a whole number"),
    ],
)
def test_each_fault_is_named(changes, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.MDP(**{"P": P, "R": R} | changes)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arr_0": P, "arr_1": R}, "needs arrays named P and R, and has arr_0, arr_1"),
        ({"P": np.array(forest()[0], object), "R": R}, "never unpickled"),
        ({"P": P, "R": R.T}, "bad.npz: R has the shape"),
        ({"P": [1], "R": [0], "at": [[0], [0], [10**12]]}, "at must be three rows"),
    ],
)
def test_a_bad_file_is_named(arrays, message, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(vl.ValuelabError, match=message):
        vl.solve(tmp_path / "bad.npz")


def test_a_file_and_its_options_on_the_command_line(tmp_path, capsys):
    np.savez(file := tmp_path / "trees.npz", P=P, R=R, start=1, max_steps=50, gamma=0.5)
    for options, value in ([], 29.484), (["--env-arg", "start=2"], 33.484):
        main(["solve", str(file), "--gamma", "0.9", "--json", *options])
        printed = capsys.readouterr()
        assert json.loads(printed.out)["optimal_value"] == pytest.approx(value)
        assert "not gamma" in printed.err


def test_a_run_folder_holds_its_model(tmp_path):
    run = vl.train(vl.MDP(*forest(), start=[0.1, 0.2, 0.7]), gamma=0.9, steps=50_000)
    folder = run.save(tmp_path / "run", plots=False)
    assert (run.grade.exact, run.grade.optimal, vl.load(folder).act(2)) == (True, True, 0)
    assert vl.grade(vl.load(folder).task, folder, 0.9) == run.grade
    with pytest.raises(vl.ValuelabError, match="where its actions lead"):
        _ = vl.load(folder, env=vl.MDP(*forest(fire=0.2), start=[0.1, 0.2, 0.7])).task
    vl.MDP(P, 2 * R).save(folder / "model.npz")
    with pytest.raises(vl.ValuelabError, match="not the model that was trained on"):
        _ = vl.load(folder).task


def test_a_stopped_run_resumes_to_the_same_end(tmp_path, monkeypatch):
    task, check_health = vl.MDP(*random_mdp()), trainer.Setup.check_health

    def stop_halfway(self):
        if self.tally.steps[0] > 5000:
            raise KeyboardInterrupt
        check_health(self)

    monkeypatch.setattr(trainer.Setup, "check_health", stop_halfway)
    with pytest.raises(KeyboardInterrupt):
        vl.train(task, steps=20_000, out=tmp_path, checkpoint_seconds=0, plots=False)
    monkeypatch.undo()
    assert list(tmp_path.rglob("checkpoint.safetensors"))
    (resumed,) = vl.resume(tmp_path, plots=False).runs
    np.testing.assert_array_equal(resumed.q_table, vl.train(task, steps=20_000).q_table)


def test_a_table_past_the_limit_is_refused_and_the_model_still_solved(monkeypatch):
    monkeypatch.setattr("valuelab.envs.indexer.MAX_TABLE", 5)
    mdp = vl.MDP([np.eye(3)] * 2, np.ones((3, 2)))
    with pytest.raises(vl.ValuelabError, match="would pass the limit"):
        vl.train(mdp, steps=100)
    assert vl.solve(mdp, 0.5).optimal_value == pytest.approx(2)
