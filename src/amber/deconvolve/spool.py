"""Scratch files that keep memory from growing with the reads, and spare the input any sorting."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from amber.core.arrays import SCRAMBLE, Ints, Numbers, groups
from amber.deconvolve.segments import SEGMENT, RecordEvidence
from amber.reads import layout
from amber.reads.evidence import ReadEvidence, first_cells
from amber.sequence.contigs import Contigs

MOLECULES_PER_REGION = 60_000
MOST_SEGMENTS_PER_WINDOW, SEGMENTS_AT_ONCE = 100_000, 1 << 19
BASES_PER_MOLECULE = 20  # so that a region without reads is not endless either
# `odds` is the log odds of being ancient if the contigs are true, and `alleles` corrects that.
MOLECULE = np.dtype([("contig", "i4"), ("odds", "f4"), ("alleles", "f4")])


@dataclass(frozen=True)
class Spool:
    """Segments, in one file per region of the contigs' buffer, and a row per molecule."""

    folder: Path
    bounds: Ints

    @classmethod
    def create(cls, folder: Path, contigs: Contigs, libraries: list[ReadEvidence]) -> Self:
        first = first_cells(contigs.lengths, layout.WINDOW)
        window_sites = np.repeat(
            contigs.starts - layout.WINDOW * first[:-1], np.diff(first)
        ) + layout.WINDOW * np.arange(first[-1])
        load = (
            sum(library.windows[:][:, layout.WINDOW_HALF_FRAGMENTS] / 2 for library in libraries)
            + layout.WINDOW / BASES_PER_MOLECULE
        )
        changes = np.flatnonzero(np.diff(np.cumsum(load) // MOLECULES_PER_REGION)) + 1
        (folder / "molecules").touch()
        return cls(folder, np.concatenate([[0], window_sites[changes], [len(contigs.text)]]))

    def add_segments(self, segments: Numbers) -> None:
        """A segment that crosses a bound goes to both regions."""
        region, ends = np.searchsorted(self.bounds, segments["site"], "right") - 1, self.bounds[1:]
        while len(segments):
            lowest = region.min()
            for number, rows in enumerate(groups(region - lowest), lowest):
                if len(rows):
                    with open(self.folder / str(number), "ab") as handle:
                        handle.write(segments.take(rows).data)
            crossing = np.flatnonzero(segments["site"] + segments["length"] > ends[region])
            segments, region = segments.take(crossing), region[crossing] + 1

    def take_segments(self, region: int) -> Numbers:
        """All of a region's, but of a pile of reads only a sample of the molecules."""
        path = self.folder / str(region)
        path.touch()
        count = path.stat().st_size // SEGMENT.itemsize
        found = (
            np.fromfile(path, SEGMENT) if count <= SEGMENTS_AT_ONCE else self._thinned(path, region, count)
        )
        path.unlink()
        return found

    def _thinned(self, path: Path, region: int, count: int) -> Numbers:
        start = self.bounds[region]

        def parts() -> Iterator[tuple[Numbers, Ints]]:
            for first in range(0, count, SEGMENTS_AT_ONCE):
                segments = np.fromfile(path, SEGMENT, SEGMENTS_AT_ONCE, offset=first * SEGMENT.itemsize)
                yield segments, (segments["site"] - start).clip(0) // layout.WINDOW

        windows = (self.bounds[region + 1] - start) // layout.WINDOW + 1
        load = np.sum([np.bincount(window, minlength=windows) for _, window in parts()], axis=0)
        # Segments start in one window and may reach the next, so both are thinned alike.
        kept = MOST_SEGMENTS_PER_WINDOW / maximum_filter1d(load, 3).clip(1)
        thinned = (
            segments[(segments["molecule"] * SCRAMBLE >> 40) % 2**20 < kept[window] * 2**20]
            for segments, window in parts()
        )
        return np.concatenate(list(thinned))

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
