"""Small inputs that tests build."""

import numpy as np
import polars as pl
import pysam

from amber.markers.quality import Markers
from amber.reads.evidence import ReadEvidence
from amber.sequence.contigs import Contigs
from amber.settings import Settings

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def reverse_complement(text):
    return text.translate(COMPLEMENT)[::-1]


def random_dna(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))


def contigs_of(sequences):
    return Contigs.from_records((name, sequence.encode()) for name, sequence in sequences.items())


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in sequences.items()))
    return path


def table(path):
    return pl.read_csv(path, separator="\t", null_values="NA", quote_char=None, infer_schema_length=None)


def sam(contig, start, bases, flag=0, cigar=None, mate=0, insert=0, name="read", mapq=30, quality="*"):
    """One SAM line; positions count from 0."""
    mate_fields = ("=", mate + 1, insert) if flag & 1 else ("*", 0, 0)
    fields = name, flag, contig, start + 1, mapq, cigar or f"{len(bases)}M", *mate_fields, bases, quality
    return "\t".join(map(str, fields))


def write_alignments(path, sequences, lines, read_groups=()):
    """SAM, BAM or CRAM, by the path's suffix."""
    text = path.with_suffix(".sam")
    header = [f"@SQ\tSN:{name}\tLN:{len(sequence)}" for name, sequence in sequences.items()]
    header += [f"@RG\tID:{group}\tLB:{library}" for group, library in read_groups]
    text.write_text("\n".join([*header, *lines, ""]))
    if path.suffix == ".bam":
        pysam.samtools.view("--no-PG", "-b", "-o", str(path), str(text), catch_stdout=False)
    if path.suffix == ".cram":
        reference = write_fasta(path.with_suffix(".written.fa"), sequences)
        pysam.samtools.view("-C", "-T", str(reference), "-o", str(path), str(text), catch_stdout=False)
        reference.unlink()
    return path


def evidence_of(folder, sequences, lines, threads=1, **settings):
    path = write_alignments(folder / "reads.bam", sequences, lines)
    return ReadEvidence.from_file(path, contigs_of(sequences), Settings(**settings), threads)


def molecules(
    contig, sequence, count, length=60, five=0.0, three=0.0, decay=0.4, single_stranded=False, seed=0
):
    """SAM lines of merged reads, deaminated on the molecule's own strand."""
    rng = np.random.default_rng(seed)
    lines = []
    for number in range(count):
        size = int(np.clip(length * rng.lognormal(-0.045, 0.3), 30, len(sequence) // 2))
        start, reverse = int(rng.integers(len(sequence) - size)), rng.random() < 0.5
        bases = sequence[start : start + size]
        bases = list(reverse_complement(bases) if reverse else bases)
        for position, (left, right) in enumerate(
            rng.random((12, 2)) / np.exp(-decay * np.arange(12))[:, None]
        ):
            if left < five and bases[position] == "C":
                bases[position] = "T"
            if right < three and bases[-1 - position] == "GC"[single_stranded]:
                bases[-1 - position] = "AT"[single_stranded]
        bases = "".join(bases)
        lines.append(
            sam(
                contig,
                start,
                reverse_complement(bases) if reverse else bases,
                16 * reverse,
                name=f"r{seed}_{number}",
            )
        )
    return lines


def markers_of(carried, count, parts=None):
    """`carried` lists each contig's markers; every marker is a set of its own."""
    hits = np.array(
        [(contig, marker) for contig, some in enumerate(carried) for marker in some], int
    ).reshape(-1, 2)
    parts = np.zeros(len(hits), int) if parts is None else np.array(parts)
    sets = {"bacteria": [[marker] for marker in range(count)]}
    return Markers("", len(carried), list(map(str, range(count))), sets, *hits.T, parts)
