"""AMBER, a genome binner for ancient DNA.

Each command is a function here. They load on first use, since the libraries behind them take seconds to.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amber.assess import assess_bins
    from amber.catalogue.workflow import catalogue_genomes
    from amber.chimera.workflow import clean_chimeras
    from amber.clustering.resolve import resolve_runs
    from amber.damage.workflow import assess_damage
    from amber.deconvolve.workflow import correct_genomes
    from amber.deconvolve.workflow import deconvolve as deconvolve_reads
    from amber.errors import AmberError
    from amber.markers.seed_contigs import find_seeds
    from amber.qc.workflow import score as qc_score
    from amber.qc.workflow import screen as qc_screen
    from amber.qc.workflow import train as qc_train
    from amber.qc.workflow import update as qc_update
    from amber.report.workflow import report_study
    from amber.settings import Settings
    from amber.simulate.community import simulate_community
    from amber.simulate.study import simulate_study
    from amber.workflow import bin_assembly

__version__ = "0.1.0"
__all__ = [
    "AmberError",
    "Settings",
    "assess_bins",
    "assess_damage",
    "bin_assembly",
    "catalogue_genomes",
    "clean_chimeras",
    "correct_genomes",
    "deconvolve_reads",
    "find_seeds",
    "qc_score",
    "qc_screen",
    "qc_train",
    "qc_update",
    "report_study",
    "resolve_runs",
    "simulate_community",
    "simulate_study",
]
_HOMES = {
    "AmberError": "errors.AmberError",
    "Settings": "settings.Settings",
    "assess_bins": "assess.assess_bins",
    "catalogue_genomes": "catalogue.workflow.catalogue_genomes",
    "correct_genomes": "deconvolve.workflow.correct_genomes",
    "assess_damage": "damage.workflow.assess_damage",
    "bin_assembly": "workflow.bin_assembly",
    "clean_chimeras": "chimera.workflow.clean_chimeras",
    "deconvolve_reads": "deconvolve.workflow.deconvolve",
    "find_seeds": "markers.seed_contigs.find_seeds",
    "qc_score": "qc.workflow.score",
    "qc_screen": "qc.workflow.screen",
    "qc_train": "qc.workflow.train",
    "qc_update": "qc.workflow.update",
    "report_study": "report.workflow.report_study",
    "resolve_runs": "clustering.resolve.resolve_runs",
    "simulate_study": "simulate.study.simulate_study",
    "simulate_community": "simulate.community.simulate_community",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'amber' has no attribute {name!r}")
    module, _, function = _HOMES[name].rpartition(".")
    return getattr(import_module(f"amber.{module}"), function)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
