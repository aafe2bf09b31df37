"""Numba, as every kernel uses it."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., object])


class _SpareCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a file that one cut short must not stop a run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (OSError, EOFError, UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(sig, data)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, and run without the GIL so that threads scale."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # Neither the installation nor the home folder is writable.
        compiled._cache = _SpareCache(function)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add floats in any order, which lets it use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """A kernel's helper. Inlining spares the reference counting of its array arguments."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))
