import dataclasses
import math
import pickle
from typing import Literal

import numpy as np
import pytest

from valuelab import QLearning
from valuelab.errors import ValuelabError
from valuelab.settings import Settings, setting


class Recipe(Settings):
    gamma: float = setting(0.9, "Discount.", low=0, high=1)
    rate: float = setting(0.1, "Step size.", above=0)
    steps: int | None = setting(None, "How long.", low=1)
    hidden: tuple[int, ...] = setting((16, 16), "Widths.", low=1)
    loss: Literal["huber", "squared"] = setting("huber", "Loss.")
    double: bool = setting(False, "Two estimators.")


class Patient(Recipe):
    gamma: float = 0.99


def test_values_become_their_declared_types():
    recipe = Recipe(gamma=1, rate=np.float64(0.5), steps=1e3, hidden=[np.int64(8), 4])
    assert repr([*recipe.as_dict().values()]) == "[1.0, 0.5, 1000, (8, 4), 'huber', False]"
    assert Recipe(hidden=32).hidden == (32,)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gamma": 1.5}, "gamma must be a number from 0 to 1, not 1.5."),
        ({"gamma": math.nan}, "gamma must be a number from 0 to 1, not nan."),
        ({"gamma": None}, "gamma must be a number from 0 to 1, not None."),
        ({"gamma": True}, "gamma must be a number from 0 to 1, not True."),
        ({"rate": 0}, "rate must be a number that is above 0, not 0."),
        ({"rate": math.inf}, "rate must be a number that is above 0, not inf."),
        ({"steps": 2.5}, "steps must be a whole number that is at least 1, not 2.5."),
        ({"hidden": (8, 0)}, "hidden must be a whole number that is at least 1, not 0."),
        ({"double": "yes"}, "double must be true or false, not 'yes'."),
        ({"loss": "hubber"}, "Unknown loss choice 'hubber'. Did you mean 'huber'?"),
        ({"loss": "x"}, "Unknown loss choice 'x'. Choose from: huber, squared."),
        ({"gama": 0.5}, "Unknown setting 'gama'. Did you mean 'gamma'?"),
    ],
)
def test_bad_values_get_one_clear_message(values, message):
    for build in (Recipe, Recipe().replace):
        with pytest.raises(ValuelabError) as caught:
            build(**values)
        assert str(caught.value) == message


def test_settings_are_frozen_values():
    recipe = Recipe(steps=5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        recipe.steps = 6
    assert recipe.replace(steps=None) == Recipe() != recipe == pickle.loads(pickle.dumps(recipe))


def test_a_subclass_changes_a_default_and_keeps_its_help_and_bounds():
    declared = Patient.declared()["gamma"]
    assert (Patient().gamma, declared.default, declared.help) == (0.99, 0.99, "Discount.")
    with pytest.raises(ValuelabError, match="from 0 to 1"):
        Patient(gamma=2)


@pytest.mark.parametrize("name", ["cls", "self"])
def test_a_name_that_python_uses_is_merely_unknown(name):
    with pytest.raises(ValuelabError, match="Unknown setting"):
        QLearning.classic(**{name: 1})


def test_an_array_is_no_choice():
    with pytest.raises(ValuelabError, match="Unknown observe choice"):
        QLearning(observe=np.zeros(2))


def test_choices_need_not_be_text():
    class Ordered(Settings):
        order: Literal[1, 2] = 1

    assert (Ordered().order, Ordered(order=2).order) == (1, 2)
    for wrong in (3, np.array([1, 2])):
        with pytest.raises(ValuelabError, match="Choose from: 1, 2"):
            Ordered(order=wrong)
