import runpy
import uuid

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl

ORDERS = {"go left": 0, "go right": 1, "go right now": 1}


class Errand(gym.Env):
    """Only the order says which action pays."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        at=gym.spaces.Discrete(2), order=gym.spaces.Text(20), title=gym.spaces.Text(20)
    )

    def __init__(self, title=lambda at: "Errand"):
        self.title = title

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.order = list(ORDERS)[self.np_random.integers(3)]
        return self.seen(0), {}

    def step(self, action):
        return self.seen(1), float(action == ORDERS[self.order]), True, False, {}

    def seen(self, at):
        return {"at": at, "order": self.order, "title": self.title(at)}


def observation(order, title="Errand"):
    return {"at": 0, "order": order, "title": title}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return vl.train(Errand, steps=500, out=tmp_path_factory.mktemp("run"), plots=False)


def test_constant_text_is_left_out_and_other_text_is_learned_from(run):
    notes = " ".join(run.task.notes)
    assert "observation['title'] is left out: it is text, and was always 'Errand'" in notes
    assert "observation['order'] is text that changes" in notes
    assert run.spaces.high.tolist() == [1, 4, 4, 4]
    assert run.grade.mean_return == 1
    assert {order: vl.load(run.path).act(observation(order)) for order in ORDERS} == ORDERS
    assert vl.load(run.path, env=Errand).make_env().reset()[0]["order"] in ORDERS
    assert vl.check(Errand) == []


def test_a_function_and_an_export_are_given_the_text_itself(run, tmp_path, monkeypatch):
    assert vl.grade(Errand, lambda seen: ORDERS[seen["order"]] * (seen["title"] == "Errand")).mean_return == 1
    monkeypatch.chdir(tmp_path)
    act = runpy.run_path(f"{run.export('numpy', tmp_path)}.py")["act"]
    assert {order: act(observation(order)) for order in ORDERS} == ORDERS


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (observation("go up"), r"observation\['order'\] is now 'go up'"),
        (observation("go go go go"), r"observation\['order'\] is now 'go go go go'"),
        (observation("go left", "Another"), r"observation\['title'\] is now 'Another'"),
    ],
)
def test_text_that_a_run_never_saw_is_refused_by_name(run, seen, words):
    with pytest.raises(vl.ValuelabError, match=words):
        run.act(seen)


def test_text_that_changes_only_in_training_stops_it():
    class Late(Errand):
        episodes = 0

        def reset(self, *, seed=None, options=None):
            self.episodes += 1
            self.title = lambda at: "Errand" if self.episodes < 2000 else "Later"
            return super().reset(seed=seed)

    with pytest.raises(vl.EnvCrashed, match=r"observation\['title'\] is now 'Later'"):
        vl.train(Late, steps=3000)


@pytest.mark.parametrize(
    ("title", "words"),
    [
        (lambda at: f"#{uuid.uuid4()}", r"observation\['title'\] is text that changes.*over 200 different"),
        (lambda at: np.array(["a", "b"]), r"as observation\['title'\].*made of numbers"),
    ],
)
def test_text_that_cannot_be_numbered_is_refused_by_name(title, words):
    with pytest.raises(vl.ValuelabError, match=words):
        vl.train(Errand, env_args={"title": title}, steps=10)
