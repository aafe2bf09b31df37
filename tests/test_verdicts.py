"""What happens between the sequencer and the BAM must not change a verdict into a wrong one."""

import json
from functools import cache

import numpy as np
import pytest
from conftest import ROOT, amber, shared
from helpers import (
    contigs_of,
    molecules,
    random_dna,
    reverse_complement,
    sam,
    table,
    write_alignments,
    write_fasta,
)

from amber.damage.library import LibraryDamage
from amber.damage.tables import write_damage
from amber.damage.workflow import assess_damage
from amber.deconvolve.workflow import deconvolve
from amber.reads.evidence import ReadEvidence
from amber.reads.libraries import load_libraries
from amber.sequence.bins import Bins
from amber.settings import Settings

GENOME = {"c": random_dna(40_000)}
ADAPTER = "AGATCGGAAGAGC"


@cache
def library(damage, length=65, count=20_000, single_stranded=False, seed=0):
    """Molecules as (start, reverse, bases from their own 5′ end)."""
    lines = molecules(
        "c", GENOME["c"], count, length, damage, damage, single_stranded=single_stranded, seed=seed
    )
    rows = ((int(row[3]) - 1, row[1] == "16", row[9]) for row in (line.split("\t") for line in lines))
    return [
        (start, reverse, reverse_complement(bases) if reverse else bases) for start, reverse, bases in rows
    ]


def first(molecule, size):
    start, reverse, bases = molecule
    return start + max(0, len(bases) - size) * reverse, reverse, bases[:size]


def other_strand(molecule):
    return molecule[0], not molecule[1], reverse_complement(molecule[2])


def as_sam(reads, tag=""):
    return [
        sam("c", start, reverse_complement(bases) if reverse else bases, 16 * reverse, name=f"r{number}")
        + tag
        for number, (start, reverse, bases) in enumerate(reads)
    ]


def judged(folder, *libraries, read_groups=()):
    bams = [
        write_alignments(folder / f"{n}.bam", GENOME, lines, read_groups) for n, lines in enumerate(libraries)
    ]
    (folder / "bins.tsv").write_text("c\tgenome\n")
    rows = assess_damage(write_fasta(folder / "c.fa", GENOME), bams, folder / "out", folder / "bins.tsv")
    return rows.row(0, named=True) | {"kinds": table(folder / "out/damage_per_library.tsv")["kind"].to_list()}


def adapter_trimmed(reads):
    for read in reads:
        end = read[2][:50]
        yield first(read, 50 - (len(end) == 50) * max(n for n in range(13) if end.endswith(ADAPTER[:n])))


def identity_filtered(reads):
    for start, reverse, bases in reads:
        true = GENOME["c"][start : start + len(bases)]
        if sum(map(str.__ne__, reverse_complement(bases) if reverse else bases, true)) <= 0.03 * len(bases):
            yield start, reverse, bases


STEPS = {
    "adapter trimmer": adapter_trimmed,
    "quality trimmer": lambda reads: (
        first(r, len(r[2]) - n % 7 * (len(r[2]) > 60)) for n, r in enumerate(reads)
    ),
    "terminal A removed": lambda reads: (first(read, len(read[2].rstrip("A"))) for read in reads),
    "mates mapped singly": lambda reads: (
        first(mate, 75) for read in reads for mate in (read, other_strand(read))
    ),
    "identity filter": identity_filtered,
    "length filter": lambda reads: (read for read in reads if len(read[2]) >= 55),
    "duplicates": lambda reads: (read for n, read in enumerate(reads[:4000]) for _ in range(1 + n % 9)),
}


@pytest.mark.parametrize("single_stranded", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_processed_ancient_reads_stay_ancient(tmp_path, step, single_stranded):
    row = judged(tmp_path, as_sam(STEPS[step](library(0.25, single_stranded=single_stranded))))
    assert (row["damage_class"], row["p_ancient"]) == ("ancient", 1)
    if step == "adapter trimmer":
        assert (row["amplitude_5p"], row["amplitude_3p"]) == pytest.approx((0.25, 0.25), abs=0.04)


def test_damage_that_falls_with_length_is_one_population_and_keeps_its_reads(tmp_path):
    classes = (0.35, 0, 45), (0.25, 45, 70), (0.15, 70, 999)
    reads = [read for rate, low, high in classes for read in library(rate) if low <= len(read[2]) < high]
    assert judged(tmp_path, as_sam(reads))["damage_class"] == "ancient"
    found = deconvolve(tmp_path / "c.fa", [tmp_path / "0.bam"], tmp_path / "parted", tmp_path / "bins.tsv")
    assert found["ancient_reads"][0] == len(reads)


@pytest.mark.parametrize("share", [0.03, 0.3])
@pytest.mark.parametrize("remnant", ["T at 5′", "A at 3′", "both"])
def test_a_remnant_of_ligation_is_not_damage(tmp_path, remnant, share):
    def marked(number, start, reverse, bases):
        if number % 100 < 100 * share:
            bases = (
                (bases[0] if remnant == "A at 3′" else "T")
                + bases[1:-1]
                + (bases[-1] if remnant == "T at 5′" else "A")
            )
        return start, reverse, bases

    row = judged(tmp_path, as_sam(marked(number, *read) for number, read in enumerate(library(0, 170))))
    assert (row["damage_class"], row["kinds"], "adapters" in row["reason"]) == (
        "undetermined",
        ["unknown"],
        True,
    )


def test_conversion_all_along_the_reads_is_not_damage(tmp_path):
    reads = [
        (s, r, bases.replace("C", "T") if n % 20 == 0 else bases)
        for n, (s, r, bases) in enumerate(library(0, 170))
    ]
    assert judged(tmp_path, as_sam(reads))["damage_class"] == "undetermined"


def test_copies_of_a_few_molecules_prove_nothing(tmp_path):
    reads = library(0, 170)[:300]
    unlucky = [(start, reverse, "T" + bases[1:]) for start, reverse, bases in reads if bases[0] == "C"][:3]
    assert judged(tmp_path, as_sam((reads + unlucky * 2) * 20))["damage_class"] == "undetermined"


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_deep_udg_library_does_not_dilute_a_shallow_untreated_one(tmp_path, is_merged):
    plain, treated = as_sam(library(0.25)[:3000], "\tRG:Z:a"), as_sam(library(0, seed=1), "\tRG:Z:b")
    treated[::2] = [line[:-1] + "c" for line in treated[::2]]
    groups = ("a", "plain"), ("b", "udg"), ("c", "udg")
    row = (
        judged(tmp_path, treated + plain, read_groups=groups)
        if is_merged
        else judged(tmp_path, plain, treated)
    )
    assert (row["damage_class"], row["kinds"], row["fragments"]) == ("ancient", ["ds", "undamaged"], 23_000)
    assert row["amplitude_5p"] == pytest.approx(0.25, abs=0.04)
    if is_merged:
        amber(
            "reads",
            "--contigs",
            tmp_path / "c.fa",
            "--bam",
            tmp_path / "0.bam",
            "--output",
            tmp_path / "r.npz",
        )
        libraries = load_libraries([tmp_path / "r.npz"], contigs_of(GENOME).digest)
        assert [each.name for each in libraries] == ["0.bam:plain", "0.bam:udg"]
        assert [each.udg for each in LibraryDamage.of_each(libraries * 2, Settings(udg="none,full"))] == [
            *["none"] * 2,
            *["full"] * 2,
        ]


@pytest.mark.parametrize("reads", [library(0.25)[:30], [first(read, 40) for read in library(0.25, 200)]])
def test_a_kind_is_not_guessed(tmp_path, reads):
    assert judged(tmp_path, as_sam(reads))["kinds"] == ["unknown"]


@pytest.mark.parametrize(
    ("fasta", "bam", "verdicts", "kinds"),
    [
        (
            "modern-reads/blobtools_assembly.fa",
            "blobtools_mapping_1.bam",
            "modern undetermined",
            "unknown undamaged",
        ),
        (
            "modern-reads/instrain_scaffold_963.fa",
            "instrain_scaffold_963.bam",
            "modern undetermined",
            "unknown undamaged",
        ),
        ("semibin/input.fasta", "input.sorted.bam", "modern undetermined", "unknown undamaged"),
        ("authentict/derived.sima.pseudo.fa", "derived.sima.pseudo.bam", "ancient", "ss"),
    ],
)
def test_real_reads(tmp_path, fasta, bam, verdicts, kinds):
    contigs = shared(f"real/{fasta}")
    assess_damage(contigs, [contigs.with_name(bam)], tmp_path)
    row = table(tmp_path / "damage_per_library.tsv").row(0, named=True)
    assert row["damage_class"] in verdicts.split()
    assert row["kind"] in kinds.split()
    assert not {"ancient", "mixed"} & set(table(tmp_path / "damage_per_contig.tsv")["damage_class"]) - {
        verdicts
    }


@pytest.mark.parametrize(
    ("damage", "lowered", "is_rescaled"), [(0.25, True, True), (0.25, False, False), (0, True, False)]
)
def test_only_lowered_qualities_at_damaged_bases_show_rescaling(tmp_path, damage, lowered, is_rescaled):
    lines = []
    for number, line in enumerate(as_sam(library(damage)[:5000])):
        fields = line.split("\t")
        true = GENOME["c"][int(fields[3]) - 1 :]
        fields[9] = "ACGT"[number % 4] + fields[9][1:] if number % 25 == 0 else fields[9]
        fields[10] = "".join(
            "#" if lowered and a != b else "I" for a, b in zip(fields[9], true[:300], strict=False)
        )
        lines.append("\t".join(fields))
    found = ReadEvidence.from_file(
        write_alignments(tmp_path / "r.bam", GENOME, lines), contigs_of(GENOME), Settings()
    )
    assert LibraryDamage.of(found).is_rescaled == is_rescaled


def test_counts_of_format_1_give_a_verdict_that_says_what_they_lack(tmp_path):
    path = ROOT / "tests/data/reads-format-1.npz"
    assert json.loads(np.load(path)["header"].tobytes())["version"] == 1
    contigs = contigs_of({"c": random_dna(3000)})
    bins = Bins(contigs, ["bin"], [np.arange(1)])
    row = write_damage(tmp_path, bins, [ReadEvidence.load(path, contigs.digest)], Settings()).row(
        0, named=True
    )
    assert (row["damage_class"], row["fragments"], "format 1" in row["reason"]) == ("ancient", 3000, True)
