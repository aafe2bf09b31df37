"""Time and memory of a co-assembly: `python -m benchmarks.scale FOLDER --libraries 200 --genomes 1000`.

Each made-up genome has 200 contigs. Each library has `--reads` per genome, very unevenly shared. Records
are written as arrays, since `amber simulate` would take hours for so many.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl

from amber.core.arrays import Bytes, Ints
from amber.core.parallel import gather
from amber.core.tables import write_table
from amber.formats import bgzf
from amber.formats.alignment_header import Header
from amber.markers.profiles import MarkerProfiles
from amber.sequence.contigs import TEXT, A, C, Contigs, G, T
from amber.simulate.genomes import generate_genome
from benchmarks import binners
from benchmarks.scoring import Truth, read_bins

CONTIGS_PER_GENOME, SHORTEST = 200, 600
READ_LENGTHS = range(36, 100)
DAMAGE, ABUNDANCE_SPREAD, THREADS = 0.25 * np.exp(-0.4 * np.arange(8)), 2.0, 2


def assembly(genomes: int, rng: np.random.Generator) -> tuple[Bytes, Contigs]:
    profiles = MarkerProfiles.load()
    codes = [generate_genome(profiles, gc, rng) for gc in rng.uniform(0.3, 0.7, genomes)]
    records = []
    for number, genome in enumerate(codes):
        spare = len(genome) - SHORTEST * CONTIGS_PER_GENOME
        sizes = SHORTEST + rng.multinomial(spare, rng.dirichlet(np.full(CONTIGS_PER_GENOME, 0.5)))
        pieces = np.split(TEXT[genome], np.cumsum(sizes)[:-1])
        records += [(f"c{number}_{at}", piece.tobytes()) for at, piece in enumerate(pieces)]
    return np.concatenate(codes), Contigs.from_records(records)


def records(codes: Bytes, contigs: Contigs, on: Ints, length: int, rng: np.random.Generator) -> bytes:
    """A damaged read of one length on each of the contigs `on`."""
    left = rng.integers(0, contigs.lengths[on] - length)
    bases = np.lib.stride_tricks.sliding_window_view(codes, length)[contigs.starts[on] + left]
    for end, before, after in ((bases[:, : len(DAMAGE)], C, T), (bases[:, : -len(DAMAGE) - 1 : -1], G, A)):
        end[(end == before) & (rng.random(end.shape, np.float32) < DAMAGE)] = after
    kinds = f"<i4,<i4,<i4,u1,u1,<u2,<u2,<u2,<i4,<i4,<i4,<i4,S2,<u4,({(length + 1) // 2},)u1,S{length}"
    table = np.zeros(len(on), kinds)
    fields = table.itemsize - 4, on, left, 2, 40, 0, 1, 16 * rng.integers(0, 2, len(on)), length, -1, -1, 0
    bases = np.pad(bases, ((0, 0), (0, length % 2)))
    packed = 16 << bases[:, ::2] | 1 << bases[:, 1::2]
    for name, value in zip(
        table.dtype.names or (), (*fields, b"r", length << 4, packed, b"%" * length), strict=True
    ):
        table[name] = value
    return table.tobytes()


def build(folder: Path, libraries: int, genomes: int, reads: int) -> None:
    codes, contigs = assembly(genomes, np.random.default_rng(2))
    contigs.write_fasta(folder / "contigs.fa")
    header = Header("BAM", "", contigs.names, contigs.lengths.tolist(), []).as_bam()
    genome = np.arange(len(contigs)) // CONTIGS_PER_GENOME

    def write_library(number: int) -> None:
        rng = np.random.default_rng(number)
        weights = rng.lognormal(0, ABUNDANCE_SPREAD, genomes)[genome] * contigs.lengths
        on = np.repeat(np.arange(len(contigs)), rng.multinomial(reads * genomes, weights / weights.sum()))
        lengths = rng.choice(READ_LENGTHS, len(on))
        # Unsorted, and in an order that shows every length early, as a real file does.
        parts = [
            records(codes, contigs, some[sizes == length], length, rng)
            for some, sizes in zip(np.array_split(on, 8), np.array_split(lengths, 8), strict=True)
            for length in READ_LENGTHS
        ]
        bgzf.write(folder / f"lib{number:03}.bam", [header, *parts])

    gather(write_library, range(libraries), THREADS)
    truth = pl.DataFrame(
        {"contig": contigs.names, "genome": genome, "length": contigs.lengths, "accessory": 0}
    )
    write_table(folder / "genomes.tsv", truth.group_by("genome").agg(pl.sum("length"), rare=0))
    write_table(folder / "truth.tsv", truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--libraries", type=int, default=200)
    parser.add_argument("--genomes", type=int, default=1000)
    parser.add_argument("--reads", type=int, default=250)
    given = parser.parse_args()
    if not (given.folder / "truth.tsv").exists():
        given.folder.mkdir(parents=True, exist_ok=True)
        build(given.folder, given.libraries, given.genomes, given.reads)
    binners.run(binners.OURS["amber"], given.folder, result := given.folder / "result", THREADS)
    print(json.loads((result / "usage.json").read_text()))
    print(Truth.read(given.folder).score(read_bins(result / "contig_bins.tsv")))


if __name__ == "__main__":
    main()
