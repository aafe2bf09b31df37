"""Every parameter, with its default, range and help. The command line follows from this class."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from amber.errors import AmberError

# Settings that take one of these values for all libraries, or one per library with commas between.
PER_LIBRARY = {"library_type": ("auto", "ds", "ss"), "udg": ("auto", "none", "half", "full")}
# The settings that users choose between. The others are the published method's, and switches for ablation.
EVERYDAY = {
    *("min_length", "anchor_length", "min_mapq", "library_type", "udg", "encoder_seed", "device"),
    *("random_seed", "min_confidence", "min_short_confidence", "min_bin_size", "min_bin_n50"),
    *("min_baseq", "min_ancient_depth", "min_modern_depth", "min_base_probability", "false_alarm_rate"),
}
MAX_SEED = 2**31 - 1
MAX_LIBRARIES = 1000
SPECIES_ANI = 95.0


def _setting(default: Any, group: str, text: str, low: float | None = None, high: float | None = None) -> Any:
    return field(default=default, metadata={"group": group, "help": text, "low": low, "high": high})


@dataclass(frozen=True)
class Settings:
    min_length: int = _setting(500, "Contigs", "Shortest contig that may be binned.", 200)
    anchor_length: int = _setting(
        1500, "Contigs", "Shortest contig that is embedded and clustered; refinement places the rest.", 500
    )

    min_mapq: int = _setting(0, "Reads", "Lowest mapping quality that counts.", 0, 255)
    library_type: str = _setting(
        "auto", "Reads", "Double-stranded (ds), single-stranded (ss) or auto. One for all, or a list: ds,ss."
    )
    udg: str = _setting("auto", "Reads", "UDG treatment: none, half, full or auto. One for all, or a list.")
    damage_positions: int = _setting(5, "Reads", "Terminal positions in the damage features.", 1, 10)

    marker_search: Literal["fast", "full"] = _setting(
        "fast", "Markers", "Search seeded reading frames (fast), or all of Prodigal's genes (full)."
    )
    join_broken_genes: bool = _setting(
        True,
        "Markers",
        "Count a gene's start and end on two contigs of a bin as one copy; CheckM counts two.",
    )

    views: Literal["pieces", "whole"] = _setting(
        "pieces", "Encoder", "Train on pieces of contigs, or on whole contigs."
    )
    decay_inputs: bool = _setting(True, "Encoder", "Give the encoder fragment length and damage.")
    epochs: int = _setting(0, "Encoder", "Passes over the data; 0 sets the steps by its size.", 0)
    batch_size: int = _setting(128, "Encoder", "Contigs per step, with six views each.", 2, 8192)
    lr: float = _setting(3e-3, "Encoder", "Learning rate.", 1e-6, 1)
    temperature: float = _setting(0.1, "Encoder", "InfoNCE temperature.", 0.02, 10)
    hidden_dim: int = _setting(256, "Encoder", "Width of the hidden layers.", 8, 16384)
    hidden_layers: int = _setting(1, "Encoder", "Number of hidden layers.", 1, 16)
    dropout: float = _setting(0.0, "Encoder", "Dropout rate.", 0, 0.9)
    scg_infonce: bool = _setting(True, "Encoder", "Contigs that share a marker are hard negatives.")
    scg_boost: float = _setting(2.0, "Encoder", "Weight of those negatives.", 1, 100)
    damage_infonce: bool = _setting(False, "Encoder", "Weigh other negatives by their damage.")
    encoder_restarts: int = _setting(2, "Encoder", "Encoders trained from different seeds.", 1, 100)
    encoder_seed: int = _setting(42, "Encoder", "Seed of the views and the encoders.", 0, MAX_SEED)
    device: Literal["auto", "cpu", "cuda"] = _setting(
        "auto", "Encoder", "Where to train and find neighbours; auto takes a GPU if there is one."
    )

    damage_features: bool = _setting(True, "Graph", "Add the damage values to the embedding.")
    chaos_features: bool = _setting(False, "Graph", "Add the chaos-game values to the embedding.")
    k: int = _setting(20, "Graph", "Neighbours per contig.", 1, 1000)
    bandwidth: float = _setting(0.2, "Graph", "An edge weighs exp(-distance / bandwidth).", 0.01, 10)
    partgraph_ratio: float = _setting(100.0, "Graph", "Percentage of edges kept, shortest first.", 1, 100)

    resolution: float = _setting(0.0, "Clustering", "Leiden resolution; 0 sweeps a range.", 0)
    scale_resolution: bool = _setting(
        True, "Clustering", "Scale the sweep to the number of genomes, in place of 0.5 to 5."
    )
    leiden: Literal["igraph", "leidenalg"] = _setting(
        "igraph", "Clustering", "The library that optimises the RBER objective; igraph is faster."
    )
    coarsen: bool = _setting(True, "Clustering", "Sweep over small clusters found once, not over contigs.")
    leiden_restarts: int = _setting(1, "Clustering", "Seeds per resolution.", 1, 1000)
    marker_penalty: float = _setting(
        0.0, "Clustering", "Edges are multiplied by exp(-penalty × shared markers).", 0, 100
    )
    pool_partitions: bool = _setting(
        True, "Clustering", "Take the best bins of all partitions, in place of the best partition."
    )
    split: bool = _setting(False, "Clustering", "Cluster bins with duplicated markers again.")
    rescue: bool = _setting(False, "Clustering", "Nearly complete bins take neighbours with missing markers.")
    random_seed: int = _setting(1006, "Clustering", "Seed of clustering and refinement.", 0, MAX_SEED)

    refine: bool = _setting(True, "Refinement", "Fit a model per bin, and place every contig by it.")
    regroup: bool = _setting(True, "Refinement", "Split and merge bins, guided by markers.")
    strains: bool = _setting(
        True, "Refinement", "Let a mixed bin keep contigs of only its ancient or its modern strain."
    )
    drift: bool = _setting(True, "Refinement", "Allow for the ways in which composition varies in a genome.")
    links: bool = _setting(True, "Refinement", "Use overlaps, mates and shared genes between contigs.")
    background: bool = _setting(True, "Refinement", "Model the contigs that belong to no bin.")
    min_confidence: float = _setting(0.5, "Refinement", "Lowest probability that bins a contig.", 0, 1)
    min_short_confidence: float = _setting(
        0.6, "Refinement", "The same for contigs that are not embedded.", 0, 1
    )

    min_bin_size: int = _setting(200_000, "Bins", "Smallest bin reported, in base pairs.", 0)
    min_bin_n50: int = _setting(1000, "Bins", "Lowest N50 of a bin whose markers do not show one genome.", 0)

    min_baseq: int = _setting(0, "Consensus", "Lowest base quality that counts toward a consensus.", 0, 93)
    em_iterations: int = _setting(5, "Consensus", "Rounds between reads' ages and strains' alleles.", 1, 100)
    min_ancient_depth: float = _setting(2.0, "Consensus", "Ancient reads that a called base needs.", 0.5)
    min_modern_depth: float = _setting(1.0, "Consensus", "Modern reads that a called base needs.", 0.5)
    min_base_probability: float = _setting(0.9, "Consensus", "Probability that a called base needs.", 0.5, 1)

    false_alarm_rate: float = _setting(0.05, "QC", "Share of normal samples that may be flagged.", 1e-4, 0.5)
    autoencoder: Literal["search", "on", "off"] = _setting(
        "search", "QC", "Whether DeepSVDD also learns to rebuild its input; search tries both."
    )
    qc_seed: int = _setting(0, "QC", "Seed of DeepSVDD.", 0, MAX_SEED)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, flag = getattr(self, setting.name), "--" + setting.name.replace("_", "-")
            low, high = setting.metadata["low"], setting.metadata["high"]
            if get_origin(setting.type) is Literal:
                if value not in (choices := get_args(setting.type)):
                    raise AmberError(f"{flag} is {value}; it must be one of {', '.join(choices)}")
            elif type(value) is not setting.type and (type(value), setting.type) != (int, float):
                raise AmberError(f"{flag} is {value!r}; it must be of type {type(setting.default).__name__}")
            if low is not None and not low <= value <= (high or 1e15):
                allowed = f"from {low} to {high}" if high else f"at least {low}"
                raise AmberError(f"{flag} is {value}; it must be {allowed}")
        for name, choices in PER_LIBRARY.items():
            if unknown := set(getattr(self, name).split(",")) - set(choices):
                raise AmberError(
                    f"--{name.replace('_', '-')} is {min(unknown)}; it must be one of {', '.join(choices)}"
                )

    def preparations(self, libraries: int) -> list[tuple[str, ...]]:
        """Each library's type and UDG treatment."""
        columns = {name: getattr(self, name).split(",") for name in PER_LIBRARY}
        for name, values in columns.items():
            if len(values) not in (1, libraries):
                raise AmberError(
                    f"--{name.replace('_', '-')} has {len(values)} values for {libraries} libraries"
                )
        return list(zip(*(values * (libraries // len(values)) for values in columns.values()), strict=True))

    @classmethod
    def of(cls, preset: str = "default", **changes: Any) -> Self:
        """A preset's values, with some changed."""
        if preset not in PRESETS:
            raise AmberError(f"--preset is {preset}; it must be one of {', '.join(PRESETS)}")
        return cls(**(PRESETS[preset] | changes))

    @classmethod
    def load(cls, path: Path, **changes: Any) -> Self:
        """From a JSON object of settings, which may name a "preset" for the rest."""
        try:
            return cls.of(**json.loads(path.read_bytes()) | changes)
        except (ValueError, TypeError) as error:
            raise AmberError(f"{path}: not a settings file ({error})") from error

    def of_groups(self, groups: tuple[str, ...]) -> dict[str, Any]:
        return {
            each.name: getattr(self, each.name) for each in fields(self) if each.metadata["group"] in groups
        }

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)


BIN_GROUPS = "Contigs", "Reads", "Markers", "Encoder", "Graph", "Clustering", "Refinement", "Bins"
STAGE_GROUPS = {
    "reads": ("Contigs", "Reads"),
    "markers": ("Contigs", "Markers"),
    "features": ("Contigs", "Reads", "Encoder"),
    "embed": ("Encoder",),
    "graph": ("Encoder", "Graph"),
    "cluster": ("Contigs", "Clustering", "Bins"),
    "refine": ("Contigs", "Reads", "Clustering", "Refinement", "Bins"),
    "export": ("Contigs", "Reads", "Bins"),
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "published": {
        "min_length": 1001,
        "anchor_length": 1001,
        "marker_search": "full",
        "join_broken_genes": False,
        "views": "whole",
        "decay_inputs": False,
        "epochs": 100,
        "batch_size": 1024,
        "lr": 1e-3,
        "temperature": 0.1,
        "hidden_dim": 2048,
        "hidden_layers": 3,
        "dropout": 0.2,
        "scg_infonce": True,
        "damage_infonce": True,
        "encoder_restarts": 3,
        "damage_features": True,
        "chaos_features": True,
        "k": 100,
        "partgraph_ratio": 50.0,
        "scale_resolution": False,
        "leiden": "leidenalg",
        "coarsen": False,
        "leiden_restarts": 25,
        "marker_penalty": 3.0,
        "pool_partitions": False,
        "split": True,
        "rescue": True,
        "refine": False,
        "min_bin_n50": 0,
        "min_ancient_depth": 3.0,
        "min_modern_depth": 2.0,
    },
}
