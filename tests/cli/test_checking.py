import json
from pathlib import Path

from valuelab.cli import main

FAULTS = Path(__file__).parents[1] / "cases" / "faults"


def skipped(env, capsys):
    main(["check", env, "--json"])
    return {check["code"]: check["reason"] for check in json.loads(capsys.readouterr().out)["skipped"]}


def test_it_says_what_was_not_checked_and_why(capsys):
    reasons = skipped("CartPole-v1", capsys)
    assert "continuous" in reasons["hidden-state"]
    assert "continuous" in reasons["reward-loop"]
    main(["check", "CartPole-v1"])
    printed = " ".join(capsys.readouterr().out.split())
    assert all(words in printed for words in ("Not checked", *reasons, "its observations are continuous"))


def test_goals_go_unchecked_where_none_is_known(capsys):
    reasons = skipped("Blackjack-v1", capsys)
    assert "unreachable-goal" in reasons
    assert "hidden-state" not in reasons


def test_nothing_is_skipped_on_a_known_model(capsys):
    assert skipped("FrozenLake-v1", capsys) == {}


def test_a_finding_prints_before_training(tmp_path, capsys):
    main(
        [
            "train",
            "q-learning",
            f"{FAULTS / 'hopeless_lake.py'}:make",
            "--steps",
            "100",
            "--no-plots",
            "--out",
            str(tmp_path),
        ]
    )
    assert "unlikely-goal" in "".join(capsys.readouterr())
