"""Numba, as every kernel uses it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, and run without the GIL so that threads scale."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # Neither the installation nor the home folder is writable.
        return cast(Function, numba.njit(function, **options))


def summing_kernel(function: Function) -> Function:
    """A kernel that may add floats in any order, which lets it use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """A kernel's helper. Inlining spares the reference counting of its array arguments."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))
