import gzip
from dataclasses import replace

import numpy as np
import pysam
import pytest
from conftest import shared
from helpers import contigs_of, evidence_of, molecules, random_dna, reverse_complement, sam, write_alignments
from hypothesis import given
from hypothesis import strategies as st

from amber.damage.curve import deamination
from amber.damage.library import LibraryDamage
from amber.errors import AmberError
from amber.reads import layout
from amber.reads.evidence import ReadEvidence, fragment_lengths
from amber.sequence.contigs import Contigs
from amber.settings import Settings

SEQUENCES = {"one": random_dna(900, 1), "two": random_dna(300, 2) + "NNRY" + random_dna(396, 3).lower()}
ONE = SEQUENCES["one"]
TABLES = "substitution_counts", "classes", "totals", "windows", "probes"


def assert_same(first, second):
    for name in TABLES:
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)


@st.composite
def alignments(draw):
    """A read of any CIGAR shape, flag and pairing."""
    middle = draw(st.lists(st.tuples(st.sampled_from("M=XIDNP"), st.integers(1, 9)), max_size=5))
    clips = [draw(st.sampled_from([0, 0, 1, 4, 15])) for _ in range(4)]
    operations = [("H", clips[0]), ("S", clips[1]), ("M", draw(st.integers(1, 14))), *middle]
    operations += [("M", draw(st.integers(1, 14))), ("S", clips[2]), ("H", clips[3])]
    length = sum(size for kind, size in operations if kind in "M=XIS")
    bases = draw(st.text("ACGTACGTN=", min_size=length, max_size=length))
    flag = draw(st.sampled_from([0, 16, 99, 147, 83, 163, 73, 137, 65, 4, 256, 512, 1024, 2048]))
    start, gap = draw(st.integers(0, 620)), draw(st.integers(0, 60))
    mate = max(0, start - gap) if flag & 16 else start + gap
    cigar = "".join(f"{size}{kind}" for kind, size in operations if size)
    return sam(
        draw(st.sampled_from(list(SEQUENCES))),
        start,
        bases,
        flag,
        cigar,
        mate,
        (gap + 40) * (-1 if flag & 16 else 1),
    )


def slow_counts(path):
    """Depth and terminal substitution_counts, from pysam's view of each read."""
    depth = [np.zeros(len(sequence), int) for sequence in SEQUENCES.values()]
    substitution_counts = np.zeros((2, 2, layout.POSITIONS, layout.SUBSTITUTION_COLUMNS), int)
    kinds = {"CT": layout.C_T, "GA": layout.G_A, "TC": layout.T_C}
    for read in pysam.AlignmentFile(str(path)):
        if (
            read.is_unmapped
            or read.is_secondary
            or read.is_qcfail
            or read.is_duplicate
            or read.is_supplementary
        ):
            continue
        read.cigartuples = [(kind, size) for kind, size in read.cigartuples if kind != pysam.CPAD]
        reference, bases = SEQUENCES[read.reference_name].upper(), read.query_sequence
        site_of = dict(read.get_aligned_pairs(matches_only=True))
        first_of_pair = read.is_paired and read.mate_is_mapped and read.is_forward and read.mate_is_reverse
        for site in site_of.values():
            if site < len(reference) and not (first_of_pair and site >= read.next_reference_start):
                depth[read.reference_id][site] += 1
        first, last = min(site_of), max(site_of)
        site_of |= {base: site_of[first] - first + base for base in range(first) if first <= 10}
        tail = range(last + 1, len(bases))
        site_of |= {base: site_of[last] + base - last for base in tail if len(tail) <= 10}
        flipped = read.is_reverse != read.is_read2
        for right, soft in ((False, first), (True, len(bases) - 1 - last)):
            if soft > 10 or (read.is_paired and right != read.is_reverse):
                continue
            kind, size = read.cigartuples[-1 if right else 0]
            hard = size if kind == pysam.CHARD_CLIP else 0
            for base, site in site_of.items():
                position = hard + (len(bases) - 1 - base if right else base)
                if position < layout.POSITIONS and 0 <= site < len(reference):
                    pair = reference[site] + bases[base].replace("=", reference[site])
                    if set(pair) <= set("ACGT"):
                        pair = reverse_complement(pair)[::-1] if flipped else pair
                        counts = substitution_counts[read.reference_id, int(right != flipped), position]
                        counts["ACGT".index(pair[0])] += 1
                        counts[kinds.get(pair, layout.OTHER)] += pair[0] != pair[1]
                        counts[layout.TO_T] += pair in ("AT", "GT")
                        counts[layout.TO_A] += pair in ("CA", "TA")
    return depth, substitution_counts


@given(st.lists(alignments(), max_size=15), st.integers(1, 3))
def test_counts_equal_pysams_view(tmp_path_factory, lines, threads):
    folder = tmp_path_factory.mktemp("reads")
    found = evidence_of(folder, SEQUENCES, lines, threads)
    depth, substitution_counts = slow_counts(folder / "reads.bam")
    np.testing.assert_array_equal(found.substitution_counts, substitution_counts)
    np.testing.assert_allclose(found.depth, [contig.mean() for contig in depth])
    np.testing.assert_allclose(
        found.depth_variance, [c[:: layout.PROBE].var(ddof=1) for c in depth], atol=1e-9
    )


def test_a_pair_counts_as_the_merged_read_does(tmp_path):
    start = next(i for i in range(100, 800) if ONE[i] == "C" and ONE[i + 79] == "G")
    molecule = "T" + ONE[start + 1 : start + 79] + "A"
    merged = evidence_of(tmp_path, SEQUENCES, [sam("one", start, molecule)])
    mates = [
        sam("one", start, molecule[:50], 99, mate=start + 30, insert=80),
        sam("one", start + 30, molecule[30:], 147, mate=start, insert=-80),
    ]
    pair = evidence_of(tmp_path, SEQUENCES, mates)
    for name in ("substitution_counts", "probes"):
        np.testing.assert_array_equal(getattr(pair, name), getattr(merged, name))
    np.testing.assert_array_equal(pair.totals[:][:, : layout.RECORDS], merged.totals[:][:, : layout.RECORDS])
    assert (
        pair.substitution_counts[:][0, layout.FIVE_PRIME, 0, layout.C_T]
        == pair.substitution_counts[:][0, layout.THREE_PRIME, 0, layout.G_A]
        == 1
    )
    assert (pair.molecules[0], fragment_lengths(pair.classes[:], pair.totals[:])[0][0]) == (1, 80)


def test_reads_cut_off_by_the_run_have_no_three_prime_end(tmp_path):
    cut = [sam("one", start, ONE[start : start + 75], 16 * (start % 2)) for start in range(200)]
    found = evidence_of(tmp_path, SEQUENCES, [*cut, sam("one", 5, ONE[5:55])])
    assert found.cycles == [75]
    assert found.substitution_counts[:][0, :, 0, layout.SITES].sum(axis=1).tolist() == [201, 1]


def test_cut_off_reads_late_in_a_file_are_noticed(tmp_path, monkeypatch):
    whole = molecules("one", ONE, 3000, length=45)
    cut = [sam("one", start, ONE[start : start + 150]) for start in range(300)]
    early = evidence_of(tmp_path, SEQUENCES, cut + whole)
    monkeypatch.setattr("amber.formats.bgzf.BLOCKS_PER_BATCH", 1)
    assert_same(evidence_of(tmp_path, SEQUENCES, whole + cut), early)
    assert early.cycles == [150]


def test_mapping_quality(tmp_path):
    lines = [sam("one", 0, ONE[:45], mapq=mapq) for mapq in (0, 19, 20)]
    assert [evidence_of(tmp_path, SEQUENCES, lines, min_mapq=least).molecules[0] for least in (0, 20)] == [
        3,
        1,
    ]


@pytest.mark.parametrize("suffix", ["sam", "bam", "cram"])
def test_any_format_order_and_subset_of_contigs(tmp_path, suffix):
    extra = random_dna(600, 9)
    lines = molecules("one", ONE, 300, five=0.3, three=0.3)
    expected = evidence_of(tmp_path, SEQUENCES, lines)
    other = {"extra": extra, "one": ONE}
    path = write_alignments(tmp_path / f"é x.{suffix}", other, lines[::-1] + molecules("extra", extra, 50))
    assert_same(ReadEvidence.from_file(path, contigs_of(SEQUENCES), Settings()), expected)


def test_descriptions_in_the_header(tmp_path):
    lines = [sam("one flag=1", 3, ONE[3:48])]
    path = write_alignments(tmp_path / "r.bam", {"one flag=1": ONE}, lines)
    assert ReadEvidence.from_file(path, contigs_of({"one other": ONE}), Settings()).depth[0] == 45 / 900


@pytest.mark.parametrize(
    ("suffix", "spoil", "cause"),
    [
        ("bam", lambda data: b"", "not BAM"),
        ("bam", lambda data: data[:-28], "truncated"),
        ("bam", lambda data: data[:-500] + data[-28:], "corrupt"),
        ("bam", lambda data: data[:-200] + b"\xff" * 8 + data[-192:], "corrupt"),
        ("bam", lambda data: gzip.compress(gzip.decompress(data)), "truncated"),
        ("cram", lambda data: data[:-38], "truncated"),
        ("cram", lambda data: data[:-500], "truncated"),
        ("sam", lambda data: data[data.index(b"r0_0") :], "no contig in its header"),
        ("sam", lambda data: data[:-30], "corrupt"),
        ("sam", lambda data: data.replace(b"LN:900", b"LN:901"), "one has 901 bp, but 900"),
        ("sam", lambda data: data.replace(b"one", b"x").replace(b"two", b"y"), "no contig in common"),
    ],
)
def test_refusals(tmp_path, suffix, spoil, cause):
    path = write_alignments(tmp_path / f"reads.{suffix}", SEQUENCES, molecules("one", ONE, 300))
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(AmberError, match=f"reads.{suffix}: .*{cause}"):
        ReadEvidence.from_file(path, contigs_of(SEQUENCES), Settings())


def test_cram_of_another_sequence_is_refused(tmp_path):
    path = write_alignments(tmp_path / "reads.cram", SEQUENCES, molecules("one", ONE, 10))
    with pytest.raises(AmberError, match="another sequence of one"):
        ReadEvidence.from_file(path, contigs_of({"one": ONE[::-1]}), Settings())


def real(fasta, alignments):
    contigs = Contigs.from_fasta(shared(f"real/{fasta}"))
    return ReadEvidence.from_file(shared(f"real/{alignments}"), contigs, Settings())


def test_sima_de_los_huesos():
    found = real("authentict/derived.sima.pseudo.fa", "authentict/derived.sima.pseudo.bam")
    assert LibraryDamage.of(found).kind == "ss"
    rates = deamination(found.substitution_counts.total, single_stranded=True).rate[:, :3]
    np.testing.assert_allclose(rates, [[0.113, 0.049, 0.025], [0.137, 0.084, 0.045]], atol=0.001)


@pytest.mark.parametrize("file", ["aligned.bam", "derived.NZ_JHCB02000018.1.bam"])
def test_pydamage_rates(file):
    found = real("pydamage/NZ_JHCB02000018.1.fa", f"pydamage/{file}")
    assert found.molecules[0] == 3016
    rates = deamination(found.substitution_counts[:][0], single_stranded=False).rate[layout.FIVE_PRIME, :3]
    np.testing.assert_allclose(rates, [0.042, 0.028, 0.029], atol=0.001)


@pytest.mark.parametrize(
    ("fasta", "first", "second"),
    [
        ("semibin/input.fasta.gz", "semibin/input.sorted.bam", "semibin/input.cram"),
        ("mapdamage/fake1.fasta", "mapdamage/test.bam", "mapdamage/test.rescaled.correct.sam"),
    ],
)
def test_real_files_agree(fasta, first, second):
    found = real(fasta, first)
    assert found.molecules.sum() > 0
    other = real(fasta, second)
    # The later totals depend on base qualities, which rescaling lowers.
    assert_same(
        *(replace(each, totals=each.totals[:][:, : layout.FAINT_DAMAGED_ENDS]) for each in (found, other))
    )
