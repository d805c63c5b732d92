"""Actions in several parts, binned actions and options for reset, from training to export."""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

import valuelab as vl
from valuelab.cli import main
from valuelab.experiments.summary.command import reproduction

ME = f"{__file__}:Targets"
SPACES = {
    "parts": (MultiDiscrete([[2, 3]], start=[[4, -1]], dtype=np.int16), [[5, -1], [4, 1], [5, 0]]),
    "flags": (MultiBinary(2), [[0, 1], [1, 1], [1, 0]]),
    "force": (Box(-1, 1, (1,)), [[0.5], [-1], [0]]),
}
BINS = {"force": 5}


def distance(one, other):
    return abs(one - other)


class Targets(gym.Env):
    """Three steps, each of which pays 1 less the distance from its target. It takes only its own actions."""

    observation_space = Discrete(4)

    def __init__(self, kind="parts"):
        self.action_space, self.targets = SPACES[kind]

    def reset(self, *, seed=None, options=None):
        self.at = (options or {}).pop("start", 0)
        return self.at, {}

    def step(self, action):
        assert (action.dtype, action.shape) == (self.action_space.dtype, self.action_space.shape)
        reward = 1.0 - sum(map(distance, action.ravel().tolist(), self.targets[self.at]))
        action[...] = 99  # It is the environment's to spoil.
        self.at += 1
        return self.at, reward, self.at == 3, False, {}


class Masked(Targets):
    def action_masks(self):
        return [True, True, False, True, True]  # The second part may not be −1.

    def step(self, action):
        assert action[0, 1] != -1
        return super().step(action)


def played(env, act, **options):
    (observation, _), total, is_over = env.reset(**options), 0, False
    while not is_over:
        action = act(observation)
        assert action in env.action_space
        observation, reward, is_over, _, _ = env.step(action)
        total += reward
    return total


@pytest.fixture(scope="module", params=SPACES)
def trained(request, tmp_path_factory):
    kind, out = request.param, tmp_path_factory.mktemp("run")
    run = vl.train(ME, env_args={"kind": kind}, action_bins=BINS.get(kind), steps=2000, out=out, plots=False)
    return kind, run


def test_a_run_answers_in_the_environments_own_form(trained):
    kind, run = trained
    assert run.grade.mean_return == run.grade.optimal_return == played(Targets(kind), run.act) == 3
    loaded = vl.load(run.path, env=ME)
    assert loaded.make_env().action_space == SPACES[kind][0]
    assert played(loaded.make_env(), vl.load(run.path).act) == 3


@pytest.mark.parametrize("format", ["numpy", "torch", "onnx"])
def test_an_export_answers_in_that_form_too(trained, format, tmp_path, monkeypatch):
    pytest.importorskip(format)
    monkeypatch.chdir(tmp_path)
    kind, run = trained
    script = runpy.run_path(f"{run.export(format, tmp_path)}.py")
    assert played(Targets(kind), script["act"]) == 3
    if format == "onnx":

        def act(at):
            return script["model"].run(["action"], {"observation": np.float32([[at]])})[0][0]

        assert played(Targets(kind), act) == 3


def test_a_function_is_graded_on_its_answers_in_that_form(trained):
    kind, run = trained
    space, (first, *_) = SPACES[kind]
    action = np.array(first, space.dtype).reshape(space.shape)
    assert (
        vl.grade(run.task, lambda _: action).mean_return == played(Targets(kind), lambda _: action.copy()) < 3
    )
    with pytest.raises(vl.ValuelabError, match=r"Return one of the actions \[.*action values"):
        vl.grade(run.task, lambda _: 0.25)


def test_a_solution_shows_actions_in_that_form(trained):
    kind, run = trained
    first = {"parts": "[[5, -1]]", "flags": "[0, 1]", "force": "[0.5]"}[kind]
    assert first in vl.solve(run.task).as_text().splitlines()[1]


def test_a_mask_for_each_part_holds_everywhere():
    run = vl.train(Masked, steps=2000)
    assert run.act(0).tolist() == [[5, 0]]
    assert run.act(0, [1, 0, 1, 0, 0]).tolist() == [[4, -1]]
    assert run.grade.mean_return == run.grade.optimal_return == 2
    assert run.make_env().reset()[1]["action_mask"].tolist() == Masked().action_masks()
    with pytest.raises(vl.ValuelabError, match="5 entries, at least one of them 1 for each part"):
        run.act(0, [1, 1, 0, 0, 0])

    def first_allowed(observation, action_masks):
        return [4 + action_masks[:2].argmax(), action_masks[2:].argmax() - 1]

    assert vl.grade(run.task, first_allowed).mean_return == -1 + 0 + 0


def test_messages_name_an_action_as_the_environment_knows_it():
    class Unmasked(Masked):
        action_masks = None

    with pytest.raises(vl.EnvCrashed, match=r"in step\(\[\[[45], -1\]\]\)"):
        vl.train(Unmasked, steps=100)


def test_flags_give_bins_and_reset_options_which_a_run_remembers(tmp_path):
    flags = ["--env-arg", "kind=force", "--action-bins", "3", "--reset-option", "start=1", "--no-plots"]
    assert not main(["train", "q-learning", ME, *flags, "--steps", "500", "--out", str(tmp_path)])
    (folder,) = (file.parent for file in tmp_path.rglob("run.json"))
    run = vl.load(folder, env=ME)
    assert run.grade.mean_return == run.grade.optimal_return == 2
    assert played(Targets("force"), run.act, options={"start": 1}) == played(run.make_env(), run.act) == 2
    assert vl.grade(ME, folder, env_args={"kind": "force"}).mean_return == 2
    assert vl.grade(ME, run, env_args={"kind": "force"}, reset_options={"start": 2}).mean_return == 1
    (command,) = reproduction(vl.gather(folder)).commands
    assert "--action-bins 3" in command
    assert "reset_options=" in command


def test_an_argument_that_cannot_be_saved_is_asked_for_and_the_others_are_kept(tmp_path):
    lost = {"reset_options": {"start": 1, "weights": np.ones(2)}}
    run = vl.train(
        ME, steps=500, env_args={"kind": "force"}, action_bins=3, **lost, out=tmp_path, plots=False
    )
    with pytest.raises(vl.ValuelabError, match="trained with reset_options, which could not be saved"):
        vl.load(run.path, env=ME).make_env()
    with pytest.raises(vl.ValuelabError, match="trained with reset_options, which could not be saved"):
        vl.grade(ME, run.path, env_args={"kind": "force"})
    again = vl.load(run.path, env=ME, env_args=lost)
    assert played(again.make_env(), again.act) == 2
    assert vl.grade(ME, run.path, env_args={"kind": "force"}, **lost).mean_return == 2
    assert not reproduction(vl.gather(run.path)).commands


def test_options_that_reset_cannot_take_are_refused():
    class Old(Targets):
        def reset(self):
            return super().reset()

    with pytest.raises(vl.ValuelabError, match="takes no options"):
        vl.check(Old, reset_options={"start": 1})
    with pytest.raises(vl.ValuelabError, match="reset_options is a dictionary"):
        vl.check(Targets, reset_options=1)


def test_a_sweep_varies_the_bins_and_ranks_by_return(tmp_path):
    """Each number of bins has no gap from its own optimum."""
    text = "seeds = 1\nfresh_seeds = 1\n[env_args]\nkind = 'force'\n[fixed]\nsteps = 2000\n"
    swept = vl.sweep(f"{text}[grid]\naction_bins = [2, 5]", env=ME, out=tmp_path, jobs=1, plots=False)
    assert swept.best == {"action_bins": 5}
    (file,) = Path(swept.path).rglob("run.json")
    assert played(vl.load(file.parent, env=ME).make_env(), vl.load(file.parent).act) == 3
