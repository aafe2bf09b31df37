"""Scratch files that keep memory from growing with the reads, and spare the input any sorting."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from amber.arrays import SCRAMBLE, Ints, Numbers, groups
from amber.contigs import Contigs
from amber.deconvolve.runs import RUN, RecordEvidence
from amber.reads import layout as at
from amber.reads.evidence import ReadEvidence, first_cells

MOLECULES_PER_REGION = 60_000
MOST_RUNS_PER_WINDOW, RUNS_AT_ONCE = 100_000, 1 << 19
BASES_PER_MOLECULE = 20  # so that a region without reads is not endless either
# `odds` is the log odds of being ancient if the contigs are true, and `alleles` corrects that.
MOLECULE = np.dtype([("contig", "i4"), ("odds", "f4"), ("alleles", "f4")])


@dataclass(frozen=True)
class Spool:
    """Runs, in one file per region of the contigs' buffer, and a row per molecule."""

    folder: Path
    bounds: Ints

    @classmethod
    def create(cls, folder: Path, contigs: Contigs, libraries: list[ReadEvidence]) -> Self:
        first = first_cells(contigs.lengths, at.WINDOW)
        window_sites = np.repeat(
            contigs.starts - at.WINDOW * first[:-1], np.diff(first)
        ) + at.WINDOW * np.arange(first[-1])
        load = (
            sum(library.windows[:, at.WINDOW_HALVES] / 2 for library in libraries)
            + at.WINDOW / BASES_PER_MOLECULE
        )
        changes = np.flatnonzero(np.diff(np.cumsum(load) // MOLECULES_PER_REGION)) + 1
        (folder / "molecules").touch()
        return cls(folder, np.concatenate([[0], window_sites[changes], [len(contigs.text)]]))

    def add_runs(self, runs: Numbers) -> None:
        """A run that crosses a bound goes to both regions."""
        first, last = (
            np.searchsorted(self.bounds, site, "right") - 1
            for site in (runs["site"], runs["site"] + runs["length"] - 1)
        )
        for step in range((last - first).max(initial=0) + 1):
            for region, rows in enumerate(groups(np.where(first + step <= last, first + step, -1))):
                if len(rows):
                    with open(self.folder / str(region), "ab") as handle:
                        handle.write(runs.take(rows).data)

    def take_runs(self, region: int) -> Numbers:
        """All of a region's, but of a pile of reads only a sample of the molecules."""
        path = self.folder / str(region)
        path.touch()
        count, start = path.stat().st_size // RUN.itemsize, self.bounds[region]

        def parts() -> Iterator[tuple[Numbers, Ints]]:
            for first in range(0, count or 1, RUNS_AT_ONCE):
                runs = np.fromfile(path, RUN, RUNS_AT_ONCE, offset=first * RUN.itemsize)
                yield runs, (runs["site"] - start).clip(0) // at.WINDOW

        windows = (self.bounds[region + 1] - start) // at.WINDOW + 1
        load = np.sum([np.bincount(window, minlength=windows) for _, window in parts()], axis=0)
        # Runs start in one window and may reach the next, so both are thinned alike.
        kept = MOST_RUNS_PER_WINDOW / maximum_filter1d(load, 3).clip(1)
        found = [
            runs[(runs["molecule"] * SCRAMBLE >> 40) % 2**20 < kept[window] * 2**20]
            for runs, window in parts()
        ]
        path.unlink()
        return np.concatenate(found)

    def add_records(self, records: RecordEvidence) -> None:
        """A molecule's prior counts once, and each mate's bases."""
        molecules, contigs, prior, evidence = records
        count = molecules.max(initial=-1) + 1
        with open(self.folder / "molecules", "ab") as handle:
            handle.write(
                np.array((-1, 0, 0), MOLECULE).tobytes() * (count - handle.tell() // MOLECULE.itemsize)
            )
        if (counted := contigs >= 0).any():
            table, molecules = self.molecules(), molecules[counted]
            new = table["contig"][molecules] < 0
            table["contig"][molecules[new]], table["odds"][molecules[new]] = (
                contigs[counted][new],
                prior[counted][new],
            )
            np.add.at(table["odds"], molecules, evidence[counted].astype(np.float32))

    def molecules(self) -> Numbers:
        """Mapped anew each time, so that pages that were touched do not stay resident."""
        path = self.folder / "molecules"
        return np.asarray(np.memmap(path, MOLECULE, "r+")) if path.stat().st_size else np.empty(0, MOLECULE)
