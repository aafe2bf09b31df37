"""Write the pipeline's nextflow_schema.json from the settings: `python tools/write_schema.py`."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from amber.chimera.workflow import ACTIONS
from amber.settings import PRESETS, Settings

SCHEMA = Path(__file__).parent.parent / "nextflow_schema.json"
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
FILES = {
    "contigs": {
        "type": "string",
        "format": "file-path",
        "description": "The assembly: FASTA, plain or gzip.",
    },
    "bam": {"type": "string", "description": "BAM, CRAM or SAM files, one per library: commas and globs."},
    "outdir": {"type": "string", "format": "directory-path", "description": "Folder for the results."},
    "hmm": {"type": "string", "format": "file-path", "description": "CheckM's checkm.hmm."},
    "help": {"type": "boolean", "description": "List the parameters."},
}
STEPS = {
    "runs": {
        "type": "integer",
        "default": 1,
        "minimum": 1,
        "description": "Binning runs to take the consensus of.",
    },
    "deconvolve": {"type": "boolean", "default": False, "description": "Separate ancient from modern reads."},
    "chimera": {"type": "boolean", "default": False, "description": "Look for joins between genomes."},
    "chimera_action": {
        "type": "string",
        "default": "split",
        "enum": list(ACTIONS),
        "description": "What to do at a join.",
    },
}


def schema() -> dict[str, Any]:
    preset = {
        "type": "string",
        "enum": list(PRESETS),
        "default": "default",
        "description": "A set of defaults.",
    }
    groups: dict[str, dict[str, Any]] = {"Files": FILES, "Steps": STEPS, "Preset": {"preset": preset}}
    for setting in fields(Settings):
        about = {
            "type": TYPES[type(setting.default)],
            "default": setting.default,
            "description": setting.metadata["help"],
            "enum": list(get_args(setting.type)) or None,
            "minimum": setting.metadata["low"],
            "maximum": setting.metadata["high"],
        }
        known = {key: value for key, value in about.items() if value is not None}
        groups.setdefault(setting.metadata["group"], {})[setting.name] = known
    definitions: dict[str, dict[str, Any]] = {
        title.lower(): {"title": title, "type": "object", "properties": members}
        for title, members in groups.items()
    }
    definitions["files"]["required"] = ["contigs", "bam", "outdir"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "AMBER pipeline parameters",
        "description": "A genome binner for ancient DNA",
        "type": "object",
        "$defs": definitions,
        "allOf": [{"$ref": f"#/$defs/{name}"} for name in definitions],
    }


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(schema(), indent=2, ensure_ascii=False) + "\n")
