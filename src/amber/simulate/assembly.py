"""Genomes cut into contigs, as an assembler might leave them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes
from amber.core.tables import write_table
from amber.errors import AmberError
from amber.sequence.contigs import TEXT, UNKNOWN, Contigs, reverse_complement
from amber.simulate.members import Member
from amber.simulate.recipe import Recipe

SHORTEST_CONTIG = 500
STRAIN_DIVERGENCE = 0.005
RARE_CONTIG, RARE_SHARE = (
    800,
    0.25,
)  # the mean length of a rare genome's contigs, and how much of it they hold
NOTHING = np.empty(0, np.uint8)


class Piece(NamedTuple):
    """A contig in each strain of its genome. A strain that lacks it has NOTHING."""

    genome: int
    ancient: Bytes
    modern: Bytes

    @property
    def contig(self) -> Bytes:
        return self.ancient if len(self.ancient) else self.modern


def assemble(members: list[Member], recipe: Recipe, rng: np.random.Generator) -> dict[str, Piece]:
    """By contig name, in an order that gives no genome away."""
    pieces = [piece for number, each in enumerate(members) for piece in _pieces(number, each, recipe, rng)]
    if not pieces:
        raise AmberError(f"the genomes have no sequence of {SHORTEST_CONTIG} bp")
    return {f"contig_{n}": pieces[piece] for n, piece in enumerate(rng.permutation(len(pieces)), 1)}


def _pieces(number: int, member: Member, recipe: Recipe, rng: np.random.Generator) -> Iterator[Piece]:
    for codes in _cut(member.replicons, RARE_CONTIG if member.is_rare else recipe.contig_length, rng):
        if member.is_rare and rng.random() > RARE_SHARE:
            continue
        if member.state != "mixed":
            yield Piece(number, codes, codes)
        elif recipe.accessory and rng.random() < recipe.accessory:
            yield Piece(number, codes, NOTHING) if rng.random() < 0.5 else Piece(number, NOTHING, codes)
        else:
            yield Piece(number, codes, diverged(codes, rng))


def _cut(replicons: list[Bytes], mean_length: int, rng: np.random.Generator) -> Iterator[Bytes]:
    for codes in replicons:
        beyond = rng.geometric(1 / (mean_length - SHORTEST_CONTIG), len(codes) // SHORTEST_CONTIG)
        ends = np.cumsum(SHORTEST_CONTIG + beyond)
        for piece in np.split(codes, ends[ends < len(codes)]):
            if len(piece) >= SHORTEST_CONTIG:
                yield reverse_complement(piece) if rng.random() < 0.5 else piece


def diverged(codes: Bytes, rng: np.random.Generator) -> Bytes:
    """The same stretch in another strain."""
    changed = (rng.random(len(codes)) < STRAIN_DIVERGENCE) & (codes != UNKNOWN)
    return np.where(changed, (codes + rng.integers(1, 4, len(codes), np.uint8)) % 4, codes)


def write_contigs(path: Path, pieces: dict[str, Piece], strain: str = "contig") -> None:
    """Where the strain lacks a contig, the other one's stands in."""
    sequences = (codes if len(codes := getattr(piece, strain)) else piece.contig for piece in pieces.values())
    Contigs.from_records(
        zip(pieces, (TEXT[codes].tobytes() for codes in sequences), strict=True)
    ).write_fasta(path)


def write_truth(path: Path, pieces: dict[str, Piece], members: list[Member]) -> None:
    truth = {
        "contig": list(pieces),
        "genome": [members[piece.genome].name for piece in pieces.values()],
        "length": [len(piece.contig) for piece in pieces.values()],
        "accessory": [int(len(piece.ancient) != len(piece.modern)) for piece in pieces.values()],
    }
    write_table(path, truth)
