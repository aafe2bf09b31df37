"""What each of a pipeline's tasks depends on, so that a change repeats only those that it bears on."""

from typing import Any

from amber.core.sources import PACKAGE, digest_of, source_of, with_data, with_imports
from amber.settings import BIN_GROUPS, STAGE_GROUPS, Settings

# Each task's groups of settings, and the modules that it starts from.
TASKS = {
    "reads": (STAGE_GROUPS["reads"], "reads.libraries formats.depth_tables"),
    "markers": (STAGE_GROUPS["markers"], "markers.search markers.chunks"),
    "features": (STAGE_GROUPS["features"], "features.extract"),
    "embed": (STAGE_GROUPS["embed"], "embedding.training markers.chunks"),
    "graph": (STAGE_GROUPS["graph"], "embedding.graph"),
    "cluster": (STAGE_GROUPS["cluster"], "clustering.phases markers.chunks formats.bin_tables"),
    "refine": (STAGE_GROUPS["refine"], "refine.rounds markers.chunks"),
    # A run's record, and the methods in its report, hold every setting of binning.
    "export": (BIN_GROUPS, "report.finish markers.chunks"),
    "resolve": (BIN_GROUPS, "clustering.resolve"),
    "assess": (BIN_GROUPS, "assess"),
    "damage": (("Reads",), "damage.workflow"),
    "chimera": (("Reads",), "chimera.workflow"),
    "deconvolve": (("Contigs", "Reads", "Consensus"), "deconvolve.workflow"),
    "catalogue": (("Reads", "Markers"), "catalogue.workflow"),
    "qc": ((), "qc.workflow"),
    "report": ((), "report.workflow"),
}


def task_inputs(settings: Settings) -> dict[str, dict[str, Any]]:
    commands = set(PACKAGE.glob("cli/*.py"))
    return {
        task: {
            "settings": settings.of_groups(groups),
            "code": digest_of(commands | with_data(with_imports(map(source_of, modules.split())))),
        }
        for task, (groups, modules) in TASKS.items()
    }
