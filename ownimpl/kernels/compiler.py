"""How a function becomes machine code: on its first call, cached on disk, free of the interpreter lock."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., object])

# numba's cache watches only a kernel's own file. With this digest in the cache's name, an edit to any file here
# recompiles the kernels that may call into it.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))
# There are no fast-math flags: infinities and the order of rounding are kept.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    """numba's own sets up the whole compiler before it loads anything, which is half of a new process's wait."""

    def load_overload(self, signature: object, context: Any) -> object:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


def _cached(function: Function, **options: Any) -> Function:
    function.__qualname__ += f"_{_SOURCES:08x}"
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # Neither the install folder nor the user's cache folder can be written.
        compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It must not return a tuple with an array in it: Ctrl-C is lost there."""
    return _cached(function)


def loop_kernel(function: Function) -> Function:
    """Compile a function that Python calls and that allocates nothing, so it need not count references to arrays."""
    return _cached(function, _nrt=False)


def _inner(function: Function, **options: Any) -> Function:
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    # numba would compile it again for each constant that it is called with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a small function that only kernels call. It must not allocate, or return an array."""
    return _inner(function, forceinline=True, _nrt=False)


def stage(function: Function) -> Function:
    """The same for a long one, of which the machine code is not repeated."""
    return _inner(function, _nrt=False)


def builder(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates."""
    return _inner(function)
