import errno
import os

import pytest

import valuelab as vl
from valuelab.atomic import exclusive

fcntl = pytest.importorskip("fcntl")


def fail_to_lock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def test_it_trains_and_resumes_where_the_file_system_has_no_locks(number, tmp_path, monkeypatch):
    fail_to_lock(monkeypatch, number)
    vl.compare("S.G", ["q-learning"], seeds=1, steps=500, out=tmp_path / "study", plots=False)
    assert [run.steps for run in vl.resume(tmp_path / "study", plots=False).runs] == [500]


def test_another_failure_to_lock_is_not_hidden(tmp_path, monkeypatch):
    fail_to_lock(monkeypatch, errno.EIO)
    with pytest.raises(OSError, match="Input/output"), exclusive(tmp_path):
        pass
