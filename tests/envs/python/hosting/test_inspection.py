import pytest
from coursework import Clean

import valuelab as vl
from valuelab.envs.python.hosting.inspection import faithful_copy, module_of
from valuelab.envs.resolve import open_task

# A class takes its module from the `__name__` among the globals, and these have none.
NO_MODULE = eval("type('Body', (), {})", {})
NONE_FOR_A_MODULE = type("Body", (), {"__module__": None})


@pytest.mark.parametrize("kind", [NO_MODULE, NONE_FOR_A_MODULE])
def test_an_environment_may_hold_an_object_whose_class_names_no_module(kind):
    class Physical(Clean):
        def __init__(self):
            super().__init__()
            self.body = kind()

        def step(self, action):
            assert self.body
            return super().step(action)

    assert (module_of(kind), module_of(Clean)) == ("", "coursework")
    assert isinstance(faithful_copy(Physical()).body, kind)
    assert vl.solve(open_task(Physical)).optimal_value == vl.solve(Clean).optimal_value
