"""A community of ancient, modern and mixed genomes, cut into contigs and sequenced."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from amber.arrays import Bytes
from amber.contigs import BASE_CODE, UNKNOWN, Contigs
from amber.errors import AmberError
from amber.markers.profiles import MarkerProfiles
from amber.output.folder import OutputFolder
from amber.output.tables import write_table
from amber.simulate.genomes import generate_genome, reverse_complement
from amber.simulate.reads import TEXT, Population, sam_records

FILES = ("contigs.fa", "ancient.fa", "modern.fa", "truth.tsv", "genomes.tsv", "lib*.bam", "lib*.bam.bai")
# Each genome in turn gets one of these shares of modern depth.
MODERN_SHARES = (0.0, 0.0, 0.4, 1.0, 0.0, 0.0)
SHORTEST_CONTIG, MEAN_CONTIG = 500, 4500
STRAIN_DIVERGENCE = 0.005


class Piece(NamedTuple):
    genome: int
    ancient: Bytes
    modern: Bytes


def simulate_community(
    output: Path, genomes: Sequence[Path] | int = 6, libraries: int = 1, depth: float = 12, seed: int = 1
) -> None:
    """`genomes` is their FASTA files, or how many to generate."""
    count = genomes if isinstance(genomes, int) else len(genomes)
    for flag, value, low, high in (
        ("generate", count, 1, 1000),
        ("libraries", libraries, 1, 1000),
        ("depth", depth, 0.01, 10_000),
        ("seed", seed, 0, 2**63),
    ):
        if not low <= value <= high:
            raise AmberError(f"--{flag} is {value}; it must be from {low} to {high}")
    folder, rng = OutputFolder(output, "simulate", FILES), np.random.default_rng(seed)
    folder.check(() if isinstance(genomes, int) else genomes)
    sequences = dict(_generated(genomes, rng) if isinstance(genomes, int) else _given(genomes))
    shares = [share for share, _ in zip(cycle(MODERN_SHARES), sequences)]
    pieces = [
        Piece(genome, codes, _diverged(codes, rng) if 0 < shares[genome] < 1 else codes)
        for genome, replicons in enumerate(sequences.values())
        for codes in _cut(replicons, rng)
    ]
    if not pieces:
        raise AmberError(f"the genomes have no sequence of {SHORTEST_CONTIG} bp")
    named = {
        f"contig_{number + 1}": pieces[piece] for number, piece in enumerate(rng.permutation(len(pieces)))
    }
    depths, traits = depth * rng.lognormal(0, 0.4, count), rng.lognormal(0, (0.1, 0.1, 0.2), (count, 3))

    rows = []
    with folder.claimed() as staging:
        for library, split in enumerate(rng.dirichlet(np.full(libraries, 2), count).T, 1):
            populations = [
                (
                    Population(total * (1 - share), 60 * short, 0.22 * damage, 0.4),
                    Population(total * share, 160 * long),
                )
                for total, share, (short, long, damage) in zip(depths * split, shares, traits, strict=True)
            ]
            _write_bam(staging / f"lib{library}.bam", named, populations, rng)
            for (name, replicons), share, (old, new) in zip(
                sequences.items(), shares, populations, strict=True
            ):
                state = {0.0: "ancient", 1.0: "modern"}.get(share, "mixed")
                rows.append(
                    (
                        name,
                        sum(map(len, replicons)),
                        state,
                        f"lib{library}",
                        old.depth,
                        new.depth,
                        old.amplitude,
                        0,
                    )
                )
        columns = "genome", "length", "state", "library", "ancient_depth", "modern_depth", "amplitude", "rare"
        write_table(staging / "genomes.tsv", dict(zip(columns, zip(*rows, strict=True), strict=True)))
        _write_contigs(staging, named, list(sequences))


def _generated(count: int, rng: np.random.Generator) -> Iterator[tuple[str, list[Bytes]]]:
    profiles = MarkerProfiles.load()
    for number, gc in enumerate(rng.permutation(np.linspace(0.36, 0.64, count)), 1):
        yield f"genome_{number}", [generate_genome(profiles, gc, rng)]


def _given(paths: Sequence[Path]) -> Iterator[tuple[str, list[Bytes]]]:
    for number, path in enumerate(paths, 1):
        replicons = Contigs.from_fasta(path)
        codes = [BASE_CODE[np.frombuffer(replicons.sequence(i), np.uint8)] for i in range(len(replicons))]
        yield f"{number}_{'_'.join(path.stem.split())}", codes


def _cut(replicons: list[Bytes], rng: np.random.Generator) -> Iterator[Bytes]:
    for codes in replicons:
        ends = np.cumsum(SHORTEST_CONTIG + rng.geometric(1 / MEAN_CONTIG, len(codes) // SHORTEST_CONTIG))
        for piece in np.split(codes, ends[ends < len(codes)]):
            if len(piece) >= SHORTEST_CONTIG:
                yield reverse_complement(piece) if rng.random() < 0.5 else piece


def _diverged(codes: Bytes, rng: np.random.Generator) -> Bytes:
    changed = (rng.random(len(codes)) < STRAIN_DIVERGENCE) & (codes != UNKNOWN)
    return np.where(changed, (codes + rng.integers(1, 4, len(codes), np.uint8)) % 4, codes)


def _write_bam(
    path: Path,
    pieces: dict[str, Piece],
    populations: list[tuple[Population, Population]],
    rng: np.random.Generator,
) -> None:
    sam = path.with_suffix(".sam")
    with open(sam, "w") as handle:
        handle.writelines(f"@SQ\tSN:{name}\tLN:{len(piece.ancient)}\n" for name, piece in pieces.items())
        for name, piece in pieces.items():
            ancient, modern = populations[piece.genome]
            handle.writelines(sam_records(name, piece.ancient, ancient, "ancient", rng))
            handle.writelines(sam_records(name, piece.modern, modern, "modern", rng))
    pysam.samtools.sort("--no-PG", "-l", "1", "-o", str(path.absolute()), str(sam.absolute()))
    pysam.samtools.index(str(path.absolute()))
    sam.unlink()


def _write_contigs(folder: Path, pieces: dict[str, Piece], genomes: list[str]) -> None:
    for file, strain in (("contigs.fa", "ancient"), ("ancient.fa", "ancient"), ("modern.fa", "modern")):
        records = ((name, TEXT[getattr(piece, strain)].tobytes()) for name, piece in pieces.items())
        Contigs.from_records(records).write_fasta(folder / file)
    truth = {
        "contig": list(pieces),
        "genome": [genomes[piece.genome] for piece in pieces.values()],
        "length": [len(piece.ancient) for piece in pieces.values()],
        "accessory": [0] * len(pieces),
    }
    write_table(folder / "truth.tsv", truth)
