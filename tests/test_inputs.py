"""Input as users bring it, through every command that reads it."""

import gzip
import lzma
import os
import random
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pysam
import pytest
from conftest import BRIEFLY, ROOT, shared
from helpers import contigs_of, random_dna, table, write_alignments, write_fasta

from amber.assess import assess_bins
from amber.chimera.workflow import clean_chimeras
from amber.clustering.resolve import resolve_runs
from amber.damage.workflow import assess_damage
from amber.deconvolve.workflow import correct_genomes, deconvolve
from amber.errors import AmberError
from amber.markers.seed_contigs import find_seeds
from amber.qc.summary import ReadSummary
from amber.reads import layout
from amber.reads.alignments import Alignments
from amber.reads.evidence import ReadEvidence
from amber.sequence.contigs import Contigs
from amber.settings import Settings
from amber.workflow import bin_assembly

COMMANDS = {
    "bin": lambda contigs, bam, bins, out: bin_assembly(contigs, [bam], out, Settings(**BRIEFLY)),
    "damage": lambda contigs, bam, bins, out: assess_damage(contigs, [bam], out, bins),
    "deconvolve": lambda contigs, bam, bins, out: deconvolve(contigs, [bam], out, bins),
    "chimera": lambda contigs, bam, bins, out: clean_chimeras(contigs, [bam], out, bins, min_confidence=0.01),
    "resolve": lambda contigs, bam, bins, out: resolve_runs(contigs, [bins], out, [bam]),
    "assess": lambda contigs, bam, bins, out: assess_bins(contigs, bins, out, [bam]),
    "correct": lambda contigs, bam, bins, out: correct_genomes(contigs, [bam], bins, out),
    "seeds": lambda contigs, bam, bins, out: find_seeds(contigs, out, bins),
}


@pytest.fixture(scope="module")
def versions(pair, tmp_path_factory):
    """The same contigs, bins and reads: in clean files, and in files with every harmless quirk."""
    clean, awkward = tmp_path_factory.mktemp("clean"), tmp_path_factory.mktemp("awkward é $x")
    contigs, truth = Contigs.from_fasta(pair / "contigs.fa"), table(pair / "truth.tsv")
    renamed = {name: f"00{n}" if n % 2 else f"k|{n}:a=b'" for n, name in enumerate(contigs.names)}
    sequences = {renamed[name]: contigs.sequence(n).decode() for n, name in enumerate(contigs.names)}
    write_fasta(clean / "contigs.fa", sequences)
    records = (
        f">{name} flag=1 len=9\r\n{text[:61].lower()}\r\n\r\n{text[61:]}" for name, text in sequences.items()
    )
    (awkward / "contigs.fa").write_bytes(gzip.compress("\r\n".join(records).encode()))
    rows = [(renamed[contig], genome) for contig, genome in truth.select("contig", "genome").rows()]
    (clean / "bins").write_text("".join(f"{contig}\t{genome}\n" for contig, genome in rows))
    (awkward / "bins").write_text(
        "\ufeffBins\r\nBin;Contig \r\n" + "".join(f'{b};"{c}"\r\n;\r\n' for c, b in rows)
    )

    plain, odd = [], []
    for number, read in enumerate(pysam.AlignmentFile(str(pair / "lib1.bam"))):
        cells = read.to_string().split("\t")
        cells[2] = renamed[cells[2]]
        plain.append("\t".join(cells))
        reference = sequences[cells[2]][read.reference_start : read.reference_end]
        same = [base == other for base, other in zip(cells[9], reference, strict=True)]
        if number % 3 == 0:
            cells[5] = "".join(f"{len(list(run))}{'=' if is_same else 'X'}" for is_same, run in groupby(same))
        if number % 3 == 1:
            cells[9] = "".join("=" if is_same else base for base, is_same in zip(cells[9], same, strict=True))
        odd.append("\t".join([*cells, "NM:i:9", "MD:Z:1A1"]))
        if number % 20 == 0:
            flag = (4, 256, 512, 1024, 2048)[number // 20 % 5]
            odd.append("\t".join([f"other{number}", str(flag), *cells[2:]]))
    random.Random(0).shuffle(odd)
    write_alignments(clean / "r.bam", sequences, plain)
    write_alignments(clean / "r.cram", sequences, plain)
    write_alignments(awkward / "r.bam", dict(reversed(sequences.items())) | {"dropped": "ACGT"}, odd)
    return clean, awkward


@pytest.mark.parametrize("command", COMMANDS)
def test_awkward_files_give_the_clean_result(versions, tmp_path, command):
    clean, awkward = versions
    cases = [
        (clean, clean / "r.bam"),
        (awkward, awkward / "r.bam"),
        (awkward, awkward / "r.sam"),
        (awkward, clean / "r.cram"),
    ]
    results = []
    for number, (folder, bam) in enumerate(cases):
        COMMANDS[command](folder / "contigs.fa", bam, folder / "bins", out := tmp_path / str(number))
        results.append(
            {path.name: path.read_text().replace(bam.name, "") for path in out.glob("*.t[sx][vt]")}
        )
    assert results[0]
    assert results[1:] == results[:1] * 3


SEQUENCES = {"one": random_dna(2000, 1), "two": random_dna(900, 2)}


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


SPOILT_CONTIGS = {
    "no such file": lambda path: path.unlink(),
    "holds no FASTA": lambda path: path.write_text(""),
    "truncated": lambda path: path.write_bytes(gzip.compress(path.read_bytes())[:-200]),
    "FASTQ": lambda path: path.write_text("@one\nACGT\n+\nFFFF\n"),
    "not DNA": lambda path: path.write_text(">one\nMEEQLP\n"),
    "occurs 2 times": lambda path: path.write_text(path.read_text() * 2),
}
SPOILT_ALIGNMENTS = [
    ("no such file", lambda path: path.unlink()),
    ("truncated", lambda path: cut(path, 0)),
    ("truncated", lambda path: cut(path, -28)),
    (
        "truncated",
        lambda path: cut(shutil.copy(write_alignments(path.with_suffix(".cram"), SEQUENCES, []), path), -38),
    ),
    ("@SQ", lambda path: path.write_text("r\t0\tone\t1\t9\t4M\t*\t0\t0\tACGT\t*\n")),
    ("has 5 bp", lambda path: write_alignments(path, {"one": "ACGTA"}, [])),
    ("no contig in common", lambda path: write_alignments(path, {"other": "ACGTA"}, [])),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_files_are_refused_and_leave_nothing(tmp_path, command):
    cases = [("c.fa", *case) for case in SPOILT_CONTIGS.items()]
    cases += [("r.bam", *case) for case in SPOILT_ALIGNMENTS if command != "seeds"]
    (tmp_path / "bins").write_text("one\tbin\n")
    for name, cause, spoil in cases:
        contigs, bam = (
            write_fasta(tmp_path / "c.fa", SEQUENCES),
            write_alignments(tmp_path / "r.bam", SEQUENCES, []),
        )
        spoil(tmp_path / name)
        with pytest.raises(AmberError, match=f"{name}: .*{cause}"):
            COMMANDS[command](contigs, bam, tmp_path / "bins", tmp_path / "out")
        assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_unknown_bases_and_no_reads(tmp_path, command):
    sequences = {"one": SEQUENCES["one"] + "NNRYnn" * 200 + SEQUENCES["two"], "unknown": "N" * 4000}
    (tmp_path / "bins").write_text("one\tbin\nunknown\tother\n")
    bam = write_alignments(tmp_path / "r.bam", sequences, [])
    COMMANDS[command](
        write_fasta(tmp_path / "c.fa", sequences), bam, tmp_path / "bins", out := tmp_path / "out"
    )
    assert (out / "run.json").exists()
    assert not any("nan" in path.read_text().lower().split() for path in out.glob("*.tsv"))
    copies = ["bins/bin.fa"] if command == "assess" else ["unbinned.fa", "cleaned.fa"]
    for path in filter(Path.exists, map(out.joinpath, copies)):
        assert Contigs.from_fasta(path).sequence(0).decode() == sequences["one"]


@pytest.mark.parametrize(
    "limit", ["amber.sequence.contigs.MAX_CONTIGS", "amber.reads.alignments.MAX_LIBRARIES"]
)
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limit, 1)
    bams = [write_alignments(tmp_path / name, SEQUENCES, []) for name in ("a.bam", "b.bam")]
    with pytest.raises(AmberError, match=r"more than 1 contigs|from 1 to 1"):
        assess_damage(write_fasta(tmp_path / "c.fa", SEQUENCES), bams, tmp_path / "out")


@pytest.mark.slow
def test_every_valid_file_of_the_sam_and_cram_specifications_is_read():
    folder = shared("real/hts-specs")
    worm, paths = Contigs.from_fasta(folder / "ce.fa"), sorted(folder.glob("*am"))
    assert len(paths) > 25
    for path in paths:
        with pysam.AlignmentFile(
            str(path.with_suffix(".sam")) if path.with_suffix(".sam").exists() else str(path), check_sq=False
        ) as file:
            known = {name: "A" * length for name, length in zip(file.references, file.lengths, strict=True)}
            halves = sum(
                2 - read.is_paired
                for read in (file if known else ())
                if not read.flag & 0xF04
                and read.reference_length
                and 0 <= read.reference_start < len(known[read.reference_name])
                and any(kind in (0, 2, 3, 7, 8) and size for kind, size in read.cigartuples)
            )
        if (
            path.name == "0302_unmapped.cram"
        ):  # Its one reference is not given, so it can serve only as reads.
            assert ReadSummary.from_files([path]).reads == 3
            continue
        contigs = worm if path.name[0].isdigit() and "chr1" not in known else contigs_of(known)
        assert (
            ReadEvidence.from_file(path, contigs, Settings()).classes.total[:, layout.HALF_FRAGMENTS].sum()
            == halves
        ), path.name


@pytest.mark.slow
def test_corrupt_records_never_crash_hang_or_read_out_of_bounds(tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "tests/fuzz_alignments.py", tmp_path, "150"],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    read, refused = map(int, done.stdout.split())
    assert min(read, refused) > 10


@pytest.mark.parametrize(
    ("kind", "cause"), [("fastq", "FASTQ"), ("xz", "compressed with xz"), ("pipe", "a pipe")]
)
def test_what_cannot_be_read_as_alignments_is_named(tmp_path, kind, cause):
    path = tmp_path / "reads"
    if kind == "pipe":
        os.mkfifo(path)
    else:
        path.write_bytes(b"@r\nACGT\n+\nIIII\n" if kind == "fastq" else lzma.compress(b"@SQ\tSN:c\tLN:4\n"))
    with pytest.raises(AmberError, match=cause):
        Alignments.open(path, contigs_of({"c": "ACGT"}))
