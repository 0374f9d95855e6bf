"""A score as a C function, `int64 f(void *state, int64 child)`, that a compiled search can call.

Through a pointer, one compiled search serves every score, even one in Python. This uses Numba's
documented `cfunc` and `intrinsic`.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from whyfore.core.compiling import c_function, entry
from whyfore.core.references import Reference

Kernel = Callable[[Any, int], int]

_WORDS_PER_FIELD = 16  # an array of five dimensions takes 15


class Callback(NamedTuple):
    """It can be called only while this, and so all that it has `kept`, is alive."""

    function: int
    state: int
    kept: Any
    errors: Sequence[BaseException] = ()  # which cannot pass through C


def compiled_callback(function: Kernel, state: tuple[Any, ...]) -> Callback:
    """`function(state, child)`, a `separate` kernel. The state is a named tuple of named tuples.

    Their fields are numbers, not booleans, and arrays. Only a `kernel` that it calls may allocate.
    """
    return compiled_callbacks([function], state)[0]


def compiled_callbacks(functions: Sequence[Kernel], state: tuple[Any, ...]) -> list[Callback]:
    """Several that share one state."""
    signature = numba.int64(Reference(numba.typeof(state)), numba.int64)
    memory = np.empty(_WORDS_PER_FIELD * sum(map(len, state)), np.int64)
    _keep(memory.ctypes.data, state)
    addresses = (c_function(function, signature).address for function in functions)
    return [Callback(address, memory.ctypes.data, (state, memory)) for address in addresses]


def python_callback(function: Callable[[int], int]) -> Callback:
    errors = []

    def guarded(_: int, child: int) -> int:
        try:
            return function(child)
        except BaseException as error:
            errors.append(error)
            return 0

    pointer = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)(guarded)
    return Callback(ctypes.cast(pointer, ctypes.c_void_p).value or 0, 0, pointer, errors)


def _call(_: Any, function: Any, state: Any, child: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, pointer = ir.IntType(64), ir.IntType(8).as_pointer()
        target = builder.inttoptr(values[0], ir.FunctionType(word, [pointer, word]).as_pointer())
        convert = builder.bitcast if isinstance(state, Reference) else builder.inttoptr
        return builder.call(target, [convert(values[1], pointer), values[2]])

    return numba.int64(numba.int64, state, numba.int64), emit


def _cast(_: Any, address: Any, example: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], values[1].type.as_pointer())

    return numba.types.CPointer(example)(address, example), emit


call: Any = intrinsic(_call)
_pointer_to: Any = intrinsic(_cast)


@entry
def _keep(address: int, state: Any) -> None:
    """Only safe without reference counts: the stored arrays borrow memory that Python owns."""
    _pointer_to(address, state)[0] = state
