"""A genome for the European Nucleotide Archive: NAME.fa.gz, NAME.manifest and NAME.vcf."""

import re
import zlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from amber import __version__
from amber.core.arrays import Bytes, Floats, Ints
from amber.formats import bgzf
from amber.formats.spreadsheets import read_text
from amber.sequence.contigs import Contigs

SEQUENCE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_#.-]{0,31}")
LONGEST_ASSEMBLY_NAME, SHORTEST_SEQUENCE = 50, 20
SOURCE_LINE = "##uncorrected_sha256="
PROGRAM = f"AMBER {__version__}"


class Changes(NamedTuple):
    """Bases to replace, in the order of their sites."""

    site: Ints  # in the contigs' buffer
    base: Bytes  # a letter
    probability: Floats  # that the ancient genome has it

    def take(self, rows: Ints) -> "Changes":
        return Changes(self.site[rows], self.base[rows], self.probability[rows])


def identity_of(genome: Contigs) -> str:
    """Its digest, whatever the order of its contigs."""
    return genome.take(np.argsort(genome.names)).digest


def legal_names(names: list[str]) -> list[str]:
    """Their own, if ENA takes them all, and else numbers."""
    is_legal = all(map(SEQUENCE_NAME.fullmatch, names))
    return names if is_legal else [f"contig_{number + 1}" for number in range(len(names))]


def write_sequences(path: Path, genome: Contigs) -> None:
    """In capitals, without gaps, terminal Ns or very short contigs. An old name stays as a note."""
    records = []
    for number, (name, legal) in enumerate(zip(genome.names, legal_names(genome.names), strict=True)):
        bases = genome.sequence(number).upper().replace(b"X", b"N").translate(None, b"-.*").strip(b"N")
        if len(bases) >= SHORTEST_SEQUENCE:
            records.append((name if name == legal else f"{legal} {name}", bases))
    bgzf.write(path, [b"".join(Contigs.from_records(records).fasta_records())])


def write_changes(path: Path, genome: Contigs, changes: Changes) -> None:
    """As VCF, against the contigs as they were assembled. They must lie in the order of their buffer."""
    lines = ["##fileformat=VCFv4.2", f"##source={PROGRAM}", SOURCE_LINE + identity_of(genome)]
    lines += [
        f"##contig=<ID={name},length={size}>" for name, size in zip(genome.names, genome.lengths, strict=True)
    ]
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
    qualities = 10 * np.log10(1 / (1 - changes.probability).clip(1e-6))
    for contig, site, base, quality in zip(
        genome.contig_at(changes.site), *changes[:2], qualities, strict=True
    ):
        place, old = (
            f"{genome.names[contig]}\t{site - genome.starts[contig] + 1}",
            chr(genome.text[site]).upper(),
        )
        lines.append(f"{place}\t.\t{old}\t{chr(base)}\t{quality:.0f}\tPASS\t.")
    path.write_text("\n".join([*lines, ""]), "utf-8")


def read_changes(path: Path) -> tuple[str | None, int]:
    """The identity of the genome that a file of `write_changes` applies to, and its number of changes."""
    lines = read_text(path).splitlines()
    sources = (line.removeprefix(SOURCE_LINE) for line in lines if line.startswith(SOURCE_LINE))
    return next(sources, None), sum(not line.startswith("##") for line in lines) - 1


def write_manifest(folder: Path, stem: str, depth: float | None, description: str, program: str) -> None:
    """For Webin-CLI, which names the fields that are still empty."""
    name = unquote(stem)
    legal = re.sub(r"^[^A-Za-z0-9]+|[^A-Za-z0-9 _#.-]", "", name)
    if legal != name or len(legal) > LONGEST_ASSEMBLY_NAME:
        legal = f"{legal[: LONGEST_ASSEMBLY_NAME - 9] or 'genome'}_{zlib.crc32(name.encode()):08x}"
    entries = {
        "STUDY": "",
        "SAMPLE": "",
        "ASSEMBLYNAME": legal,
        "ASSEMBLY_TYPE": "Metagenome-Assembled Genome (MAG)",
        "COVERAGE": f"{depth:.2f}" if depth else "",
        "PROGRAM": program,
        "PLATFORM": "",
        "MOLECULETYPE": "genomic DNA",
        "DESCRIPTION": description,
        "FASTA": f"{stem}.fa.gz",
    }
    text = "".join(f"{key}\t{value}\n" for key, value in entries.items())
    (folder / f"{stem}.manifest").write_text(text, "utf-8")


def correction_note(changes: int) -> str:
    return f"{changes} bases were corrected for damage or for a modern strain, with {PROGRAM}."
