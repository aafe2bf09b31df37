"""The damage tables."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from amber.core.arrays import UNBINNED, slices
from amber.core.parallel import stream
from amber.core.tables import append_table, write_table
from amber.damage.contigs import Hypotheses
from amber.damage.curve import Curve, Substitutions, background, deamination
from amber.damage.groups import UNDETERMINED, GroupDamage
from amber.damage.library import UNKNOWN_KIND, LibraryDamage, file_numbers
from amber.damage.pools import pool_numbers, pooled
from amber.reads import layout
from amber.reads.evidence import ReadEvidence, coverage
from amber.reads.libraries import Libraries, aligned, library_names
from amber.sequence.bins import UNBINNED_NAME, Bins
from amber.settings import Settings

DAMAGE_FILES = (
    "damage_per_bin.tsv",
    "damage_per_bin_library.tsv",
    "damage_per_library.tsv",
    "damage_per_contig.tsv",
    "damage_curves.tsv",
    "fragment_lengths.tsv",
)
ONLY_DEPTHS = "a depth table says nothing of damage; give the alignments"
ENDS = "5p", "3p"
CELLS_AT_ONCE, FEWEST_CONTIGS = 2000, 300  # a cell is a contig in a library
PARTS_PER_WRITE = 20


def write_damage(
    folder: Path,
    bins: Bins,
    libraries: list[ReadEvidence],
    settings: Settings,
    threads: int = 1,
    pools: Libraries = (),
) -> pl.DataFrame:
    """Write DAMAGE_FILES, and return the table per bin. The `pools` are made here unless they are given."""
    library_damage, names = LibraryDamage.of_each(libraries, settings, threads), library_names(libraries)
    pools = aligned(pools or pooled(libraries, settings, threads))
    # The unbinned contigs are one more group.
    count, labels = len(bins.names), bins.labels
    labels[labels == UNBINNED] = count
    groups = GroupDamage.of(libraries, library_damage, labels, count + 1, threads)
    group_names = pl.Series("bin", [*bins.names, UNBINNED_NAME])
    per_bin = pl.DataFrame({"bin": group_names, **_judged(groups)}).head(count)

    everything, files, pool_of = groups.pooled(), file_numbers(libraries), pool_numbers(pools, len(libraries))
    sizes = np.bincount(labels, bins.contigs.lengths, count + 1)
    verdicts, per_bin_library, per_library, per_contig, curves, lengths = map(folder.joinpath, DAMAGE_FILES)
    write_table(verdicts, per_bin)
    for number, (name, whole, library) in enumerate(zip(names, library_damage, libraries, strict=True)):
        cycles = ",".join(map(str, library.cycles)) or "NA"
        about = {
            "library": [name],
            "kind": [whole.kind],
            **_judged(everything.in_library(number)),
            "cut_off_at": [cycles],
            "file": [files[number] + 1],
            "pool": [pool_of[number] + 1],
        }
        append_table(per_library, about)
        here, keys = groups.in_library(number), pl.DataFrame({"bin": group_names, "library": name})
        depth, breadth = coverage(here.totals[:, 0], sizes)
        extras = {
            "depth": depth,
            "background": background(here.substitution_counts[:, 0]),
            "breadth": breadth,
        }
        append_table(per_bin_library, keys.hstack(pl.DataFrame(_judged(here) | extras)).head(count))
        append_table(curves, _long(keys, _curves(here)))
        append_table(lengths, _long(keys, _lengths(here)))

    if len(pools) < len(libraries):
        libraries, library_damage = pools, LibraryDamage.of_each(pools, settings, threads)
        groups = GroupDamage.of(pools, library_damage, labels, count + 1, threads)
    hypotheses = Hypotheses.of(groups, library_damage, unbinned=count)

    def of_contigs(rows: slice) -> pl.DataFrame:
        contigs = GroupDamage.of_contigs(libraries, library_damage, rows)
        keys = {
            "contig": pl.Series(bins.contigs.names[rows], dtype=pl.String),
            "bin": group_names.gather(labels[rows]),
        }
        return pl.DataFrame(
            keys | _measured(contigs, contigs.telling_ends.curve, *hypotheses.judge(contigs, labels[rows]))
        )

    parts = slices(len(labels), max(FEWEST_CONTIGS, CELLS_AT_ONCE // len(libraries))) or [slice(0, 0)]
    tables = stream(of_contigs, parts, threads)
    while some := list(islice(tables, PARTS_PER_WRITE)):
        append_table(per_contig, pl.concat(some))
    return per_bin


def write_unknown_damage(folder: Path, bins: Bins, libraries: Libraries) -> pl.DataFrame:
    """As `write_damage`, where there is only a table of depths."""
    nothing, names = GroupDamage.without_reads(), library_names(libraries)
    unknown = pl.DataFrame(_judged(nothing)).clear(1)
    unknown = unknown.with_columns(damage_class=pl.lit(UNDETERMINED), reason=pl.lit(ONLY_DEPTHS))

    def rows(**keys: Any) -> pl.DataFrame:
        return pl.DataFrame(keys, dict.fromkeys(keys, pl.String)).join(
            unknown, how="cross", maintain_order="left"
        )

    per_bin_library = [
        rows(bin=bins.names, library=[name] * len(bins.names)).with_columns(
            depth=pl.Series(bins.mean(library.depth), dtype=pl.Float64), background=None, breadth=None
        )
        for name, library in zip(names, libraries, strict=True)
    ]
    group_names, keys = [*bins.names, UNBINNED_NAME], pl.DataFrame({"bin": [""], "library": [""]})
    tables = (
        per_bin := rows(bin=bins.names),
        pl.concat(per_bin_library),
        rows(library=names, kind=[UNKNOWN_KIND] * len(names)).with_columns(
            cut_off_at=None, file=None, pool=None
        ),
        rows(contig=bins.contigs.names, bin=[group_names[label] for label in bins.labels]).drop("reason"),
        _long(keys, _curves(nothing)).clear(),
        _long(keys, _lengths(nothing)).clear(),
    )
    for file, table in zip(DAMAGE_FILES, tables, strict=True):
        write_table(folder / file, table)
    return per_bin


def _measured(damage: GroupDamage, curve: Curve, verdict: Any, share: Any) -> dict[str, Any]:
    mean, sd = damage.fragment_lengths
    terminal = deamination(damage.substitution_counts.sum(axis=1), single_stranded=False).rate[:, :, 0]
    fitted = {
        "lambda5": "decay",
        "lambda3": "decay",
        "amplitude_5p": "amplitude",
        "amplitude_3p": "amplitude",
    }
    columns = {"p_ancient": share}
    columns |= {name: getattr(curve, field)[:, end % 2] for end, (name, field) in enumerate(fitted.items())}
    columns |= {
        "ct_1p": terminal[:, layout.FIVE_PRIME],
        "ga_1p": terminal[:, layout.THREE_PRIME],
        "damage_class": verdict,
    }
    for end, (name, field) in enumerate(fitted.items()):
        columns |= {
            f"{name}_{side}": getattr(curve, f"{field}_{side}")[:, end % 2] for side in ("low", "high")
        }
    fragments = np.ceil(damage.molecules.sum(axis=(1, 2))).astype(np.int64)
    return columns | {"fragments": fragments, "fragment_mean": mean, "fragment_sd": sd}


def _judged(damage: GroupDamage) -> dict[str, Any]:
    verdict, reason = damage.verdict
    return _measured(damage, damage.curve, verdict, damage.ancient_share) | {"reason": reason}


def _curves(damage: GroupDamage) -> dict[str, Any]:
    """Arrays by group, end and position."""
    substitution_counts = damage.substitution_counts[:, 0]
    c_to_t, g_to_a = (
        Substitutions.of(substitution_counts, layout.C_SITES, layout.C_T),
        Substitutions.of(substitution_counts, layout.G_SITES, layout.G_A),
    )
    sites = {"c_sites": c_to_t.sites.astype(np.int64), "g_sites": g_to_a.sites.astype(np.int64)}
    place = {"end": np.array(ENDS)[:, None], "position": np.arange(1, layout.POSITIONS + 1)}
    return place | {"c_to_t": c_to_t.rate, "g_to_a": g_to_a.rate} | sites


def _lengths(damage: GroupDamage) -> dict[str, Any]:
    """Arrays by group and length class."""
    every, ancient = (table[:, 0, : layout.UNSIZED] for table in (damage.molecules, damage.ancient_molecules))
    ancient = np.where((damage.verdict[0] == UNDETERMINED)[:, None], np.nan, ancient)
    bounds = {
        "shortest": np.r_[1, layout.CLASS_EDGES],
        "longest": np.r_[layout.CLASS_EDGES - 1, layout.LONGEST_FRAGMENT],
    }
    return bounds | {"fragments": every, "ancient": ancient, "modern": every - ancient}


def _long(keys: pl.DataFrame, arrays: dict[str, Any]) -> pl.DataFrame:
    """One row per cell of some arrays, whose first axis follows the rows of `keys`."""
    cells = np.broadcast_arrays(*arrays.values())
    repeated = keys[np.repeat(np.arange(len(keys)), cells[0][0].size)]
    return repeated.hstack(
        pl.DataFrame({name: table.ravel() for name, table in zip(arrays, cells, strict=True)})
    )
