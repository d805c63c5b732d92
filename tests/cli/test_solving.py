import json

from coursework import COURTYARD

from valuelab.cli import main

CHATTY = """
from coursework import Coin
print("loading")

def build():
    print("building")
    return Coin()
"""


def test_check_prints_only_json_whatever_the_environment_prints(tmp_path, capsys):
    (tmp_path / "chatty.py").write_text(CHATTY)
    main(["check", f"{tmp_path / 'chatty.py'}:build", "--json"])
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert finding.keys() == {"code", "message"}
    assert finding["code"] == "hidden-state"


def test_check_says_when_nothing_is_wrong(capsys):
    main(["check", "Taxi-v4", "--gamma", "0.95"])
    assert capsys.readouterr().out == "Nothing wrong was found in Taxi-v4 at γ 0.95.\n"


def test_solve_labels_an_inferred_model(capsys):
    main(["solve", COURTYARD, "--gamma", "0.9"])
    printed = capsys.readouterr().out
    assert "5.314410" in printed
    assert "inferred" in printed
