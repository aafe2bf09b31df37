"""One pass over the genomes' sequences, for all that each says by itself or beside the others."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from amber.catalogue.ani import AniIndex
from amber.catalogue.genomes import Genome, together
from amber.catalogue.quality import INTERVALS
from amber.catalogue.rna import GENES, find_rna
from amber.core.publishing import check_finished
from amber.errors import AmberError
from amber.formats import ena
from amber.markers.domains import ARCHAEA, EUKARYOTE
from amber.markers.profiles import MarkerProfiles
from amber.markers.search import find_markers
from amber.output.bins import bin_statistics
from amber.report.study import Run
from amber.sequence.contigs import Contigs
from amber.settings import Settings

# Those that a run of format 1 may lack, too.
STATISTICS: dict[str, Any] = {
    "domain": pl.String,
    **dict.fromkeys(("completeness", "contamination", *INTERVALS), pl.Float64),
    "reduced": pl.Boolean,
    **dict.fromkeys(("total_bp", "contigs", "n50"), pl.Int64),
    **dict.fromkeys(("mean_gc", "mean_coverage"), pl.Float64),
    "damage_class": pl.String,
    **dict.fromkeys(("p_ancient", "amplitude_5p", "fragment_mean", "control_depth"), pl.Float64),
}
RNA = dict.fromkeys(GENES, pl.Float64) | {"trna_types": pl.Int64}


@dataclass
class Survey:
    genomes: list[Genome]
    runs: Sequence[Run]
    profiles: MarkerProfiles
    settings: Settings
    threads: int
    index: AniIndex = field(default_factory=AniIndex)

    @cached_property
    def _of_runs(self) -> dict[str, dict[str, Any]]:
        return {row["bin"]: row for run in self.runs for row in run.bins(set()).iter_rows(named=True)}

    def statistics(self, batch: dict[int, Contigs]) -> pl.DataFrame:
        """A run's genomes have theirs already, from more evidence than a FASTA file holds."""
        genomes = {self.genomes[number]: contigs for number, contigs in batch.items()}
        known = self._of_runs
        if others := {each.name: contigs for each, contigs in genomes.items() if not each.run}:
            bins = together(others)
            markers = find_markers(bins.contigs, self.settings, self.threads, self.profiles)
            found = pl.DataFrame(bin_statistics(bins, markers, np.full(len(bins.contigs), np.nan))).fill_nan(
                None
            )
            known = known | {row["bin"]: row for row in found.iter_rows(named=True)}
        rows = [
            {"genome": each.name, "assembly": each.run and each.run.name} | known[each.name]
            for each in genomes
        ]
        return pl.DataFrame(rows, {"genome": pl.String, "assembly": pl.String} | STATISTICS)

    def pairs(self, batch: dict[int, Contigs]) -> pl.DataFrame:
        """With each other, and with the genomes of the batches before. All must be in the index."""
        return self.index.matches(batch, self.threads).filter(pl.col("first") < pl.col("second"))

    def rna(self, batch: dict[int, Contigs], domains: pl.Series) -> pl.DataFrame:
        prokaryotes = {
            number: (contigs, domain == ARCHAEA)
            for (number, contigs), domain in zip(batch.items(), domains, strict=True)
            if domain != EUKARYOTE
        }
        found = dict(zip(prokaryotes, find_rna(list(prokaryotes.values()), self.threads), strict=True))
        return pl.DataFrame([found.get(number, (None,) * len(RNA)) for number in batch], RNA, orient="row")


def list_corrections(folders: Sequence[Path]) -> dict[str, Path]:
    """The VCF files of `amber correct`, by the identity of the genome that each is of."""
    found: dict[str, Path] = {}
    for folder in folders:
        check_finished(folder)
        if not (folder / "genomes").is_dir():
            raise AmberError(f"{folder}: not the results of amber correct")
        found |= {
            source: path
            for path in sorted(folder.glob("genomes/*.vcf"))
            if (source := ena.read_changes(path)[0])
        }
    return found


def copy_genome(folder: Path, genome: Genome, contigs: Contigs, corrections: dict[str, Path]) -> int | None:
    """Write it for ENA, corrected if it can be. Returns the number of corrections."""
    if not (corrections and (changes := corrections.get(ena.identity_of(contigs)))):
        ena.write_sequences(folder / f"{genome.stem}.fa.gz", contigs)
        return None
    shutil.copyfile(changes, folder / f"{genome.stem}.vcf")
    shutil.copyfile(changes.with_suffix(".fa.gz"), folder / f"{genome.stem}.fa.gz")
    return ena.read_changes(changes)[1]
