"""Write nextflow_schema.json and conf/settings.config from the settings: `python tools/write_schema.py`."""

import json
import re
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_args

from amber.chimera.cleaning import ACTIONS
from amber.settings import EVERYDAY, PER_LIBRARY, PRESETS, Settings

SCHEMA = Path(__file__).parent.parent / "nextflow_schema.json"
CONFIG = SCHEMA.parent / "conf/settings.config"
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
UNSET = {name: "--preset" for preset in PRESETS.values() for name in preset} | {
    "false_alarm_rate": "--qc_model"
}


def parameter(description: str, default: Any = None, **more: Any) -> dict[str, Any]:
    about = {
        "type": TYPES.get(type(default), "string"),
        "default": default,
        "description": description,
    } | more
    # As nf-core has it, a switch that is off has no default.
    return {key: value for key, value in about.items() if value is not None and value is not False}


def existing(description: str, **more: Any) -> dict[str, Any]:
    return parameter(description, format="file-path", exists=True, **more)


OWN = {
    "Input/output options": {
        "input": existing("The samplesheet.", schema="assets/schema_input.json", mimetype="text/csv"),
        "outdir": parameter("Folder for the results.", format="directory-path"),
        "contigs": parameter("In place of --input, one assembly: FASTA, plain or gzip.", format="file-path"),
        "bam": parameter("Its BAM, CRAM or SAM files, one per library: commas and globs."),
        "mag": parameter("In place of --input, nf-core/mag's output folder.", format="directory-path"),
        "hmm": existing("CheckM's checkm.hmm."),
        "qc_model": existing("From amber qc train. Without it, the samples are compared with each other."),
    },
    "Steps": {
        "runs": parameter("Binning runs to take the consensus of.", 1, minimum=1),
        "damage": parameter("Write the damage tables again, with contigs too short to bin.", False),
        "deconvolve": parameter("Separate ancient from modern reads.", False),
        "chimera": parameter("Look for joins between genomes.", False),
        "chimera_action": parameter("What to do at a join.", "split", enum=list(ACTIONS)),
        "skip_binning": parameter("Describe the sheet's bins as they are, and bin nothing.", False),
        "skip_correction": parameter("Do not correct the genomes for damage.", False),
        "skip_catalogue": parameter("Do not cluster the genomes into species.", False),
        "skip_qc": parameter("Do not look for anomalous samples.", False),
        "simulate": parameter("Run on simulated data, as the test profile does.", False, hidden=True),
    },
    "Catalogue": {
        "ani": parameter("Identity, in percent, of one species.", 95, type="number", minimum=85, maximum=100),
        "references": parameter("A folder of known genomes to compare with.", format="directory-path"),
        "checkm": parameter("CheckM 1 or 2's tables of this study's genomes: commas and globs."),
        "gunc": parameter("GUNC's tables of them."),
        "gtdbtk": parameter("GTDB-Tk's tables of them."),
    },
    "Libraries": {
        name: parameter(f"For rows that leave their {name} empty.", "auto", enum=list(choices))
        for name, choices in PER_LIBRARY.items()
    },
    "Execution": {
        "container_registry": parameter("Where the images were pushed, as in example.org/lab."),
        "sif_dir": parameter("Where the SIF files are, if not in containers/sif.", format="directory-path"),
        "queue": parameter("The Slurm partition, or the AWS Batch job queue."),
        "aws_region": parameter("The AWS region."),
        "aws_cli_path": parameter("The aws command on the AWS Batch machines."),
        "google_project": parameter("The Google Cloud project's ID."),
        "google_location": parameter("The Google Cloud region.", "us-central1"),
        "google_disk": parameter("Gigabytes of disk for a task's first attempt.", 200, minimum=30),
        "google_spot": parameter("Use Google's spot machines.", False),
        "marker_chunk_size": parameter(
            "Megabytes of contigs per marker search.", 150, type="number", minimum=0.1
        ),
        "trace_report_suffix": parameter("Ends the names in pipeline_info.", hidden=True),
        "help": parameter("List the parameters.", False),
        "help_all": parameter("List the hidden ones too.", False),
    },
}


def schema() -> dict[str, Any]:
    preset = parameter("A set of defaults.", "default", enum=list(PRESETS))
    groups: dict[str, dict[str, Any]] = {**OWN, "Preset": {"preset": preset}}
    for setting in fields(Settings):
        text, low, high = (setting.metadata[key] for key in ("help", "low", "high"))
        choices = list(get_args(setting.type)) or None
        if setting.name not in PER_LIBRARY:
            about = parameter(text, setting.default, enum=choices, minimum=low, maximum=high)
            about |= {} if setting.name in EVERYDAY else {"hidden": True}
            if setting.name in UNSET:
                # A launch form submits every default, which would overrule the preset or the model. A
                # switch must show its default, and parameters.nf sees to it that it does not.
                default = json.dumps(setting.default)
                about["description"] += f" Unless {UNSET[setting.name]} sets it: {default}."
                if setting.type is not bool:
                    about.pop("default", None)
            groups.setdefault(setting.metadata["group"], {})[setting.name] = about
    definitions: dict[str, dict[str, Any]] = {
        re.sub(r"\W", "_", title.lower()): {"title": title, "type": "object", "properties": members}
        for title, members in groups.items()
    }
    definitions["input_output_options"]["required"] = ["outdir"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        # Not an address to fetch: nf-core's linter wants this form of the pipeline's name.
        "$id": "https://raw.githubusercontent.com/amber/main/nextflow_schema.json",
        "title": "amber pipeline parameters",
        "description": "A genome binner for ancient DNA",
        "type": "object",
        "$defs": definitions,
        "allOf": [{"$ref": f"#/$defs/{name}"} for name in definitions],
    }


def config() -> str:
    defaults = {"preset": "default"} | asdict(Settings())
    defaults |= {name: None for name in UNSET if defaults[name] is not True}
    values = {name: json.dumps(value).replace('"', "'") for name, value in defaults.items()}
    lines = (f"    {name:20} = {value}\n" for name, value in values.items())
    note = "// The settings of the amber command. Written by tools/write_schema.py."
    return f"{note}\nparams {{\n{''.join(lines)}}}\n"


if __name__ == "__main__":
    CONFIG.write_text(config())
    SCHEMA.write_text(json.dumps(schema(), indent=2, ensure_ascii=False) + "\n")
