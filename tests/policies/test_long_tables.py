import pytest

from valuelab.envs.resolve import open_task
from valuelab.errors import ValuelabError
from valuelab.policies.readers.tables import check_length


def test_a_text_far_too_long_for_the_environment_is_refused_unread():
    views = [open_task("forest").observed("full", tabular=False)]
    check_length(("-1.234567890123456789e+01," * 4 + "\n") * 6400, views, "q.csv")
    with pytest.raises(ValuelabError, match=r"q\.csv holds 48 MB of text, but forest needs action values in"):
        check_length("1,2,3,0\n" * 6_000_000, views, "q.csv")


def test_flags_too_many_for_any_table_do_not_raise_the_bound():
    task = open_task("S" + "B" * 30 + "G")
    views = [task.observed(observe, tabular=False) for observe in ("position", "full")]
    with pytest.raises(ValuelabError, match="holds 2 MB of text"):
        check_length("1\n" * 1_000_000, views, "q.csv")
