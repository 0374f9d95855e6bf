"""Hot loops are compiled by Numba once, cached on disk, and run without the GIL.

Only this module and `references` reach past Numba's documented interface, which is why its version
is capped: here to replace the cache (`_Cache`), and for the options of kernels that never allocate.
Nothing is changed for other users of Numba. Importing this imports Numba, so light code imports it
only where needed.
"""

import gc
import inspect
import io
import pickle
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, get_args

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import caching, ccallback, compiler, serialize

from whyfore.core import kernel_cache
from whyfore.core.parallel import can_fork, core_count, parallel_map
from whyfore.core.progress import COMPILING, Task, on_progress, task
from whyfore.core.references import Reference, passed

_CONFIG: Any = numba.config
_SETTINGS = "BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE"
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.none}
_linked: dict[str, tuple[Any, Any]] = {}  # each symbol's function and signature


def kernel(function: Any = None, **options: Any) -> Any:
    """`numba.njit` with the project's settings: `@kernel` or `@kernel(fastmath=True)`."""
    if function is None:
        return lambda function: kernel(function, **options)
    own: Any = {"_nrt": True, "fastmath": False}  # or it inherits these from its first caller
    compiled = numba.njit(function, nogil=True, error_model="numpy", **own | options)
    compiled._cache = _Cache(compiled)
    return compiled


# These kernels allocate nothing, so they do without reference counts. Those that only other kernels
# call need no wrapper for Python. Keeping both slows the order search by about a third.
entry: Any = kernel(_nrt=False, no_cfunc_wrapper=True)
inner: Any = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
inlined: Any = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)


def separate(function: Any = None, **options: Any) -> Any:
    """A kernel that is compiled once, and that other kernels call as a C function.

    Numba optimises a copy of every callee again inside each caller, which in a deep tree of calls
    takes most of the time. This one can neither allocate nor raise. Its named tuples come by
    reference, and its numbers and result in the types of its annotations.
    """
    if function is None:
        return lambda function: separate(function, **options)
    function.targetoptions = {"_nrt": False, "error_model": "numpy", "fastmath": False} | options

    @wraps(function)
    def typer(*kinds: Any) -> Any:
        names = inspect.signature(function).parameters
        wanted = (_SCALARS.get(names[name].annotation, kind) for name, kind in zip(names, kinds))
        return _result_type(function.__annotations__["return"])(*wanted)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = _link(function, signature.return_type(*map(passed, signature.args)))
        values = [*values]
        for at, kind in enumerate(signature.args):
            if passed(kind) != kind:
                with builder.goto_entry_block():
                    room = builder.alloca(values[at].type)
                builder.store(values[at], room)
                values[at] = room
        result, known = context.get_value_type(signature.return_type), builder.module.globals
        shape = ir.FunctionType(result, [value.type for value in values])
        return builder.call(known.get(name) or ir.Function(builder.module, shape, name), values)

    numba.extending.type_callable(function)(lambda _: typer)
    numba.extending.lower_builtin(function, numba.types.VarArg(numba.types.Any))(emit)
    return function


def exported(function: Any) -> Any:
    """A `separate` kernel, for Python to call."""
    return entry(lambda *arguments: function(*arguments))


def _result_type(annotation: Any) -> Any:
    parts = get_args(annotation)
    return numba.types.Tuple([*map(_result_type, parts)]) if parts else _SCALARS[annotation]


def _link(function: Any, signature: Any) -> str:
    """The name by which compiled code finds a function, in this process and in any other."""
    label = function.__module__, function.__qualname__, str(signature)
    name = f"whyfore.{kernel_cache.digest(label)}"
    if name not in _linked:
        binding.add_symbol(name, c_function(function, signature).address)
        _linked[name] = function, signature
    return name


@cache
def c_function(function: Any, signature: Any) -> Any:
    """`numba.cfunc` of a `separate` kernel. Gives an object with the code's `.address`."""
    options = function.targetoptions
    compiled: Any = ccallback.CFunc(function, (signature.args, signature.return_type), {}, options)
    compiled.targetoptions, compiled._cache = options, _Cache(compiled)
    compiled.compile()
    function.compiled_from = compiled.compiled_from
    return compiled


def is_new(function: Any) -> bool:
    """Whether a kernel, as it now reads, has never been compiled here or by an earlier process."""
    store = function._cache
    stored = (entry for at in store.folders for entry in at.glob(f"{store.stem()}-*"))
    return not function.overloads and not any(stored)


def compile_for(function: Any, *example: Any) -> None:
    function.compile(tuple(map(numba.typeof, example)))


def compile_apart(steps: Sequence[Callable[[], Any]], jobs: int | None) -> None:
    """Fill the cache from one process for each step, since Numba compiles under one lock."""

    def run(place: int) -> None:
        gc.freeze()  # collections take a seventh of the time, and this process is short-lived
        gc.set_threshold(100_000)
        with on_progress(None):
            steps[place]()

    if min(core_count(jobs), len(steps)) > 1 and can_fork():
        with task(COMPILING):
            numba.njit(lambda: None)()  # Numba sets itself up here once, and not in every process
            parallel_map(run, range(len(steps)), jobs, "Compiling", fork=True)


class _Cache(caching.NullCache):
    """Puts `kernel_cache` in the place of Numba's cache, for one function.

    An entry is the compiled result, and then each `separate` kernel that must be loaded before it.
    """

    def __init__(self, function: Any) -> None:
        self.function, source = function, function.__wrapped__.__code__.co_filename
        self.folders = kernel_cache.cache_folders(source, _CONFIG.CACHE_DIR)

    def stem(self) -> str:
        was = vars(self.function).pop("compiled_from", None)
        now = kernel_cache.source_digest(self.function)
        # If a constant was changed while the process ran, its compiled code may mix the two.
        self.function.compiled_from = now if was in (None, now) else kernel_cache.digest((was, now))
        versions = numba.__version__, np.__version__, sys.version
        settings = [getattr(_CONFIG, name) for name in _SETTINGS]
        return kernel_cache.digest((self.function.compiled_from, versions, settings))

    def _name(self, signature: Any, context: Any) -> str:
        types = [_layout(one) for one in getattr(signature, "args", signature)]
        target = str(signature), types, context.codegen().magic_tuple()
        return f"{self.stem()}-{kernel_cache.digest(target)}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if stored := kernel_cache.read_entry(self.folders, self._name(signature, context)):
            result = pickle.load(stream := io.BytesIO(stored))
            while stream.tell() < len(stored):
                _link(*pickle.load(stream))
            return compiler.CompileResult._rebuild(context, *result)
        self.work = Task(COMPILING)  # Numba now compiles, and then saves
        self.work.advance(0)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not (result.lifted or result.library.has_dynamic_globals):  # tied to this process
            name = self._name(signature, result.target_context)
            callees = re.findall(r"^declare .*@(whyfore\.\w+)", result.library.get_llvm_str(), re.M)
            parts = result._reduce(), *(_linked[callee] for callee in callees)
            kernel_cache.write_entry(self.folders, name, b"".join(map(serialize.dumps, parts)))
        self.work.finished = True
        self.work.advance(0)


def _layout(kind: Any) -> Any:
    """The classes of the named tuples in a type, as its name leaves out their fields' order."""
    parts = [kind.dtype] if isinstance(kind, Reference) else getattr(kind, "types", ())
    return getattr(kind, "instance_class", None), [_layout(part) for part in parts]
