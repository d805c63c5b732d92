import msgspec
import pytest

from valuelab.records import Amount, Count, Size, convert


class Inner(msgspec.Struct):
    steps: Count
    actions: Size = 1
    seconds: Amount = 0


class Outer(msgspec.Struct):
    runs: list[Inner]


def test_a_sound_record_is_read():
    assert convert({"runs": [{"steps": 0, "seconds": 2}]}, Outer) == Outer([Inner(0, 1, 2.0)])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({}, "^Object missing required field runs$"),
        ({"runs": [{}]}, r"^runs\[0\]: Object missing required field steps$"),
        ({"runs": [{"steps": True}]}, r"^runs\[0\].steps: Expected int, got bool$"),
        ({"runs": [{"steps": 2**60}]}, r"^runs\[0\].steps: Expected int <="),
        ({"runs": [{"steps": 1, "actions": 0}]}, r"^runs\[0\].actions: Expected int >= 1$"),
        ({"runs": [{"steps": 1, "seconds": float("nan")}]}, r"^runs\[0\].seconds: Expected float >= 0"),
    ],
)
def test_a_wrong_field_is_named(saved, message):
    with pytest.raises(ValueError, match=message):
        convert(saved, Outer)
