"""How kernels are compiled. With `NUMBA_DISABLE_JIT=1` they run as plain Python, for a debugger."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from nucsift.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function on its first call. It runs without the GIL, so a thread pool scales it."""
    if numba.config.DISABLE_JIT:
        return cast("Function", _interpreted(function))
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast("Function", compiled)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. It is cached as a part of them."""
    return cast("Function", numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def compiled_as(definition: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile a helper as the LLVM instructions of a numba intrinsic. Its own body says what they do."""
    return lambda function: function if numba.config.DISABLE_JIT else intrinsic(definition)


class _Widening(np.ndarray[Any, Any]):
    """An array whose narrow integers are read as wide ones. numba does so; NumPy's would wrap round."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return int(item) if isinstance(item, np.integer) and item.itemsize < 8 else item


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    def widened(value: Any) -> Any:
        if hasattr(value, "_fields"):
            return type(value)(*map(widened, value))
        return value.view(_Widening) if isinstance(value, np.ndarray) else value

    @wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # Hashes overflow on purpose.
            return function(*map(widened, arguments))

    return run
