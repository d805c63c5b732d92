import gc
import weakref

import pytest

from valuelab.callback import call_back, handle_for
from valuelab.jit import hot_kernel


@hot_kernel
def count_to(handle, end):
    for number in range(end):
        call_back(handle, number)


def test_compiled_code_calls_python_in_order():
    heard = []
    count_to(handle_for(heard.append), 300)
    assert heard == list(range(300))


def test_an_exception_stops_the_kernel_and_reaches_its_caller():
    heard = []
    with pytest.raises(ZeroDivisionError):
        count_to(handle_for(lambda number: heard.append(6 / (2 - number))), 10)
    assert heard == [3, 6]


def test_the_function_lives_exactly_as_long_as_its_handle():
    def function(number):
        pass

    handle, reference = handle_for(function), weakref.ref(function)
    del function
    gc.collect()
    assert reference() is not None
    del handle
    assert reference() is None
