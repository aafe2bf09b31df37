"""Numba, as every kernel uses it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

from amber.core.sources import PACKAGE, digest_of, with_imports

Function = TypeVar("Function", bound=Callable[..., object])
SHIPPED = "kernels-are-compiled"  # a file in the package that says so


@cache
def _stamp(source: str) -> str:
    return digest_of(with_imports([Path(source)]))


class _Stamped:
    """A kernel holds helpers and constants from other files, where Numba would not notice a change."""

    _py_file: str

    def get_source_stamp(self) -> str:
        return _stamp(self._py_file)


class _Shipped(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Kernels that were compiled into an image, which need only be read."""

    def ensure_cache_path(self) -> None:
        if not (PACKAGE / SHIPPED).exists():
            super().ensure_cache_path()


class _Places(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = tuple(
        type(place.__name__, (_Stamped, place), {})
        for place in (caching.UserProvidedCacheLocator, _Shipped, caching.UserWideCacheLocator)
    )


class _SpareCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a file that one cut short must not stop a run."""

    _impl_class = _Places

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
