"""The versions that results may depend on."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from amber import __version__

LIBRARIES = (
    "numpy",
    "numba",
    "scipy",
    "pysam",
    "pyrodigal",
    "pyhmmer",
    "torch",
    "faiss-cpu",
    "faiss-gpu",
    "igraph",
    "leidenalg",
    "pyskani",
    "pybarrnap",
    "pyaragorn",
)


@cache
def installed_versions() -> dict[str, str]:
    versions = {"amber": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
