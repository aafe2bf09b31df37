"""Several samples that share some species, each with its own assembly, and a blank."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pysam

from amber.core.arrays import Bools
from amber.core.files import StrPath, StrPaths
from amber.core.tables import write_table
from amber.errors import check_range
from amber.simulate.assembly import Piece, assemble, diverged, write_contigs, write_truth
from amber.simulate.community import GenomeReads, populations_of, prepared, write_bam
from amber.simulate.members import Member
from amber.simulate.reads import Population
from amber.simulate.recipe import Recipe

FILES = ("samplesheet*.csv", "abundance.tsv", "sample*/*", "blank.fq.gz")
# Each sample has the next species too, and the one after that too thinly to assemble.
ASSEMBLED, THIN_DEPTH = 2, 1.0
NO_READS = GenomeReads(Population(0, 60), Population(0, 160))
BLANK_READS = GenomeReads(Population(0, 60), Population(0.5, 160))  # of the first species


def simulate_study(
    output: StrPath,
    genomes: StrPaths | int = 4,
    samples: int = 3,
    undamaged: int = 0,
    depth: float = 12,
    seed: int = 1,
    recipe: Recipe | None = None,
) -> None:
    """Write a study and its samplesheets, as `amber simulate --samples` does.

    Args:
        output: The folder for them.
        genomes: FASTA files or folders of them, or how many small genomes to generate.
        samples: How many there are, besides the blank.
        undamaged: How many of the samples, counted from the last, have only modern DNA.
        depth: The median depth of a genome that assembles.
        seed: The same seed gives the same files.
        recipe: The damage, the lengths and the first kind of library are taken from it.
    """
    recipe = recipe or Recipe()
    check_range("samples", samples, 1, 1000)
    check_range("undamaged", undamaged, 0, samples)
    folder, species, rng = prepared(output, FILES, genomes, depth, seed, recipe)
    names, truth = [f"sample{number + 1}" for number in range(samples)], []
    with folder.claimed() as staging:
        for number, name in enumerate(names):
            turn = (np.arange(len(species)) - number) % len(species)
            depths = depth * rng.lognormal(0, recipe.depth_spread, len(species))
            depths = np.select([turn < ASSEMBLED, turn == ASSEMBLED], [depths, THIN_DEPTH], 0)
            share = float(number >= samples - undamaged)
            strains = [
                Member(each.name, [diverged(codes, rng) for codes in each.replicons], share)
                for each in species
            ]
            reads = [
                populations_of(*pair, np.ones(3), recipe.kinds[0], recipe)
                for pair in zip(strains, depths, strict=True)
            ]
            _write_sample(staging / name, strains, reads, turn < ASSEMBLED, recipe, rng)
            truth += [(name, each.name, value) for each, value in zip(strains, depths, strict=True)]
        _write_fastq(staging / "blank.fq.gz", assemble(species[:1], recipe, rng), [BLANK_READS], rng)
        truth += [("blank", each.name, BLANK_READS.modern.depth * (each is species[0])) for each in species]
        write_table(
            staging / "abundance.tsv", pl.DataFrame(truth, ["sample", "genome", "depth"], orient="row")
        )
        for sheet, column, own, blank in (
            ("samplesheet.csv", "fastq_1", "{}/reads.fq.gz", "blank.fq.gz"),
            ("samplesheet_bam.csv", "bam", "{}/reads.bam", "{}/blank.bam"),
        ):
            rows = (
                f"{name},{name}/contigs.fa,{sample},{file.format(name)},{control}\n"
                for name in names
                for sample, file, control in ((name, own, "false"), ("blank", blank, "true"))
            )
            (staging / sheet).write_text(f"assembly,contigs,sample,{column},control\n{''.join(rows)}")


def _write_sample(
    folder: Path,
    strains: list[Member],
    reads: list[GenomeReads],
    is_assembled: Bools,
    recipe: Recipe,
    rng: np.random.Generator,
) -> None:
    folder.mkdir()
    everything = assemble(strains, recipe, rng)
    pieces = {name: piece for name, piece in everything.items() if is_assembled[piece.genome]}
    write_contigs(folder / "contigs.fa", pieces)
    write_truth(folder / "truth.tsv", pieces, strains)
    write_bam(folder / "reads.bam", pieces, reads, rng)
    write_bam(folder / "blank.bam", pieces, [BLANK_READS, *[NO_READS] * (len(strains) - 1)], rng)
    _write_fastq(folder / "reads.fq.gz", everything, reads, rng)


def _write_fastq(
    path: Path, pieces: dict[str, Piece], reads: list[GenomeReads], rng: np.random.Generator
) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        write_bam(aligned := Path(scratch).absolute() / "reads.bam", pieces, reads, rng)
        pysam.samtools.fastq("-0", str(path.absolute()), str(aligned))
