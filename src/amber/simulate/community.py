"""A community of ancient, modern and mixed genomes, cut into contigs and sequenced."""

from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pysam

from amber.core.arrays import Floats
from amber.core.files import StrPath, StrPaths, as_paths
from amber.core.folder import OutputFolder
from amber.core.tables import write_table
from amber.errors import check_range
from amber.sequence.contigs import named_fastas
from amber.settings import MAX_LIBRARIES
from amber.simulate.assembly import Piece, assemble, write_contigs, write_truth
from amber.simulate.members import RARE_DEPTH, Member, choose_members
from amber.simulate.reads import Population, sam_records
from amber.simulate.recipe import LIBRARY_KINDS, Recipe

FILES = ("contigs.fa", "ancient.fa", "modern.fa", "truth.tsv", "genomes.tsv", "lib*.bam", "lib*.bam.bai")


ANCIENT_LENGTH = 60
DECAY_SPREADS = 0.1, 0.1, 0.2  # between genomes, of the logs of ancient length, modern length and damage


class GenomeReads(NamedTuple):
    ancient: Population
    modern: Population


def simulate_community(
    output: StrPath,
    genomes: StrPaths | int = 6,
    libraries: int = 1,
    depth: float = 12,
    seed: int = 1,
    recipe: Recipe | None = None,
) -> None:
    """Write contigs, alignments and their truth, as `amber simulate` does.

    Args:
        output: The folder for them.
        genomes: FASTA files or folders of them, or how many small genomes to generate.
        libraries: How many there are. Each of the recipe's kinds has at least one.
        depth: The median depth of a genome, over all libraries.
        seed: The same seed gives the same files.
        recipe: Relatives, rare genomes, foreign DNA, the kinds of library and more.
    """
    recipe = recipe or Recipe()
    check_range("libraries", libraries, 1, MAX_LIBRARIES)
    folder, members, rng = prepared(output, FILES, genomes, depth, seed, recipe)
    pieces, count = assemble(members, recipe, rng), len(members)
    depths = depth * rng.lognormal(0, recipe.depth_spread, count)
    depths[[member.is_rare for member in members]] = RARE_DEPTH * depth
    decay = rng.lognormal(0, DECAY_SPREADS, (count, 3))
    splits = rng.dirichlet(np.full(max(libraries, len(recipe.kinds)), 2), count).T
    rows = []
    with folder.claimed() as staging:
        for number, (split, kind) in enumerate(zip(splits, cycle(recipe.kinds)), 1):
            each = zip(members, depths * split, decay, strict=True)
            populations = [populations_of(*genome, kind, recipe) for genome in each]
            write_bam(staging / f"lib{number}.bam", pieces, populations, rng)
            rows += [_truth_row(f"lib{number}", *pair) for pair in zip(members, populations, strict=True)]
        write_table(staging / "genomes.tsv", pl.DataFrame(rows))
        write_truth(staging / "truth.tsv", pieces, members)
        for file, strain in (("contigs.fa", "contig"), ("ancient.fa", "ancient"), ("modern.fa", "modern")):
            write_contigs(staging / file, pieces, strain)


def prepared(
    output: StrPath, files: tuple[str, ...], genomes: StrPaths | int, depth: float, seed: int, recipe: Recipe
) -> tuple[OutputFolder, list[Member], np.random.Generator]:
    """Checks a simulation's options, and chooses its genomes."""
    check_range("depth", depth, 0.01, 10_000)
    check_range("seed", seed, 0, 2**63)
    if isinstance(genomes, int):
        check_range("generate", genomes, 1, 1000)
    given = genomes if isinstance(genomes, int) else as_paths(genomes)
    folder, rng = OutputFolder(Path(output), "simulate", files), np.random.default_rng(seed)
    folder.check(named_fastas([*as_paths(recipe.foreign), *([] if isinstance(given, int) else given)]))
    return folder, choose_members(given, recipe, rng), rng


def populations_of(member: Member, depth: float, decay: Floats, kind: str, recipe: Recipe) -> GenomeReads:
    """`decay` has the genome's own factors for ancient length, modern length and damage."""
    (short, long, damage), (single_stranded, kept, fading) = decay, LIBRARY_KINDS[kind]
    old_depth, amplitude = depth * (1 - member.modern_share), recipe.damage * damage * kept
    ancient = Population(old_depth, ANCIENT_LENGTH * short, amplitude, fading, single_stranded)
    return GenomeReads(ancient, Population(depth * member.modern_share, recipe.modern_length * long))


def write_bam(
    path: Path, pieces: dict[str, Piece], populations: list[GenomeReads], rng: np.random.Generator
) -> None:
    sam = path.with_suffix(".sam")
    with open(sam, "w") as handle:
        handle.writelines(f"@SQ\tSN:{name}\tLN:{len(piece.contig)}\n" for name, piece in pieces.items())
        for name, piece in pieces.items():
            ancient, modern = populations[piece.genome]
            handle.writelines(sam_records(name, piece.ancient, ancient, "ancient", rng))
            handle.writelines(sam_records(name, piece.modern, modern, "modern", rng))
    pysam.samtools.sort("--no-PG", "-l", "1", "-o", str(path.absolute()), str(sam.absolute()))
    pysam.samtools.index(str(path.absolute()))
    sam.unlink()


def _truth_row(library: str, member: Member, populations: GenomeReads) -> dict[str, object]:
    return {
        "genome": member.name,
        "length": sum(map(len, member.replicons)),
        "state": member.state,
        "library": library,
        "ancient_depth": populations.ancient.depth,
        "modern_depth": populations.modern.depth,
        "amplitude": populations.ancient.amplitude,
        "rare": int(member.is_rare or member.is_foreign),
    }
