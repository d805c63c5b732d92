"""A user's environment, compiled by itself and called by its address.

One loop then serves every such environment and comes from the cache, while the user's code never does.
"""

import functools
import threading
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from valuelab import jit
from valuelab.arrays import Floats, Ints
from valuelab.callback import call_back, handle_for
from valuelab.envs.compiled.env import Env
from valuelab.envs.compiled.simulator import EnvSimulator, Stepper, move_in_python
from valuelab.envs.crash import uncompilable
from valuelab.envs.indexer import Indexer
from valuelab.state import Transient
from valuelab.uniforms import Uniforms

_PARAMETERS = types.CPointer(types.float64), types.intp, types.intp, types.CPointer(types.uint64)
_WORDS = 4  # In the state of `Uniforms`.
_ADVICE = (
    "Use numbers, tuples and NumPy arrays, and change nothing in self: what changes belongs in the state. "
    "A helper is another method, or a function under @numba.njit."
)


@intrinsic
def _call(_typing: Any, address: Any, frame: Any, turn: Any, action: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        frame_data, word_data = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in ((frame, values[1]), (words, values[4]))
        )
        convention, arguments = context.call_conv, (frame_data, values[2], values[3], word_data)
        callee = builder.inttoptr(
            values[0], convention.get_function_type(types.none, _PARAMETERS).as_pointer()
        )
        status, _ = convention.call_function(builder, callee, types.none, _PARAMETERS, arguments)
        return status.is_error

    return types.boolean(types.intp, frame, types.intp, types.intp, words), generate


@jit.compiles_to(lambda address, frame, turn, action, words: _call(address, frame, turn, action, words), True)
def _fails_compiled(address: int, frame: Floats, turn: int, action: int, words: Any) -> bool:
    """Take the step, and say whether it raised an exception. A loop in plain Python cannot take it."""
    return True


@jit.compiled
class LinkedStepper(NamedTuple):
    """A step that fails is taken again in Python, with the same draws, to show where and why."""

    address: Transient[int]
    in_python: Transient[Ints]
    earlier: Transient[Any]  # The generator's state before the step.

    def move(self, frame: Floats, turn: int, action: int, rng: Uniforms) -> None:
        for at in range(_WORDS):
            self.earlier[at] = rng.state[at]
        if jit.rarely(_fails_compiled(self.address, frame, turn, action, rng.state)):
            call_back(self.in_python, action)


class CompiledCode:
    """One environment's `Stepper.move`, compiled on first use, with its attributes as constants."""

    def __init__(self, env: Env, stepper: Stepper) -> None:
        self._env, self._stepper, self._lock = env, stepper, threading.Lock()
        self._width = int(np.prod(env.observation_space.shape or ()))

    def simulator(self, rng: np.random.Generator, indexer: Indexer) -> EnvSimulator:
        plain = EnvSimulator.of(self._stepper, self._width, rng, indexer)
        earlier = plain.rng.state.copy()

        def in_python(action: int) -> None:
            plain.rng.state[:] = earlier
            move_in_python(self._env, self._stepper, plain.frame, plain.turn(), action, plain.rng)

        with self._lock:
            address = 0 if numba.config.DISABLE_JIT else self._address
        return plain._replace(stepper=LinkedStepper(address, handle_for(in_python), earlier))

    @functools.cached_property
    def _address(self) -> int:
        stepper, shape = self._stepper, (2, self._stepper.first_observed + self._width)

        def move(frame: Any, turn: int, action: int, words: Any) -> None:
            rng = Uniforms(numba.carray(words, _WORDS))
            stepper.move(numba.carray(frame, shape), jit.index(turn), action, rng)

        try:
            self._compiled = jit.compiled_apart(move, types.none(*_PARAMETERS))
        except Exception as error:  # Numba's refusals have no common base.
            raise uncompilable(type(self._env).__name__, error, _ADVICE) from error
        return int(self._compiled.library.get_pointer_to_function(self._compiled.fndesc.llvm_func_name))
