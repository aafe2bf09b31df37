"""What each of a pipeline's tasks depends on, so that a change repeats only those that it bears on."""

import hashlib
import re
from pathlib import Path
from typing import Any

import amber
from amber.settings import BIN_GROUPS, STAGE_GROUPS, Settings

PACKAGE = Path(amber.__file__).parent
IMPORT = re.compile(r"^ *from amber\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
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
            "code": _digest(commands | _files_behind(modules.split())),
        }
        for task, (groups, modules) in TASKS.items()
    }


def _files_behind(modules: list[str]) -> set[Path]:
    """Their sources, those of all that they import, and the data that any of them names."""
    found: set[Path] = set()
    while modules:
        source = PACKAGE.joinpath(*modules.pop().split(".")).with_suffix(".py")
        if source.is_file() and source not in found:
            text = source.read_text("utf-8")
            data = (source.with_name(name) for name in ("data", "page") if f'"{name}"' in text)
            found |= {source, *(file for folder in data for file in folder.glob("*"))}
            for module, names in IMPORT.findall(text):
                modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    return found


def _digest(files: set[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]
