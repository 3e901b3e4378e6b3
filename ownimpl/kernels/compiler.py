"""How a function becomes machine code: on its first call, cached on disk, free of the interpreter lock."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# numba's cache watches only a kernel's own file. Putting this digest in the cache's name makes an edit to
# shared code recompile the kernels that call it.
_SHARED_CODE = zlib.crc32(
    b"".join(
        path.read_bytes()
        for name in ("compiler", "compensated", "simd")
        for path in Path(__file__).parent.glob(f"{name}.py")
    )
)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. There are no fast-math flags: infinities and rounding are kept."""
    function.__qualname__ += f"_{_SHARED_CODE:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the install folder nor the user's cache folder can be written.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
