import _thread
import threading

import pytest

from valuelab.mdp.interrupt import interruptibly


def test_ctrl_c_does_not_wait_for_the_work():
    release, finished = threading.Event(), threading.Event()

    def work():
        _thread.interrupt_main()
        release.wait(60)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        interruptibly(work)
    assert not finished.is_set()
    release.set()


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        interruptibly(divmod, 1, 0)
