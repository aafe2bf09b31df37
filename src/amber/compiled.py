"""Numba, as every kernel uses it."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, and run without the GIL so that threads scale."""
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # Neither the installation nor the home folder is writable.
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))


def inlined(function: Function) -> Function:
    """A kernel's helper. Inlining spares the reference counting of its array arguments."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))
