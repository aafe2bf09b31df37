import csv
import gzip
import io
import subprocess
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from conftest import program, shared
from helpers import random_dna, reverse_complement, sam, write_alignments, write_fasta
from hypothesis import given
from hypothesis import strategies as st

from amber.errors import AmberError
from amber.formats.spreadsheets import split_rows
from amber.qc import sketch
from amber.qc.axes import DamageAxes
from amber.qc.profiles import read_merged, read_profile
from amber.qc.reference import Cells, Reference
from amber.qc.samples import Sample, read_samples
from amber.qc.summary import ReadSummary
from amber.sequence.kmers import canonical_kmers

GENOME = random_dna(40_000)
READS = [GENOME[start : start + 40 + start % 50] for start in range(0, 39_000, 37)]


def fastq(reads):
    return "".join(f"@r{n}\n{read}\n+\n{'@' * len(read)}\n" for n, read in enumerate(reads))


def summary_of(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return ReadSummary.from_files([path])


def assert_same(first, second):
    for name in ("trimers", "tetramers", "ends", "fragments"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)
    for name in ("hashes", "tails", "sizes", "trimers"):
        np.testing.assert_array_equal(getattr(first.sketch, name), getattr(second.sketch, name), name)


@given(
    st.lists(st.text("ACGTacgtN", max_size=30), max_size=8), st.booleans(), st.sampled_from(["\n", "\r\n"])
)
def test_kmer_counts_equal_a_plain_count(tmp_path_factory, reads, is_fastq, newline):
    text = fastq(reads) if is_fastq else "".join(f">read\n{read[:7]}\n{read[7:]}\n" for read in reads)
    found = summary_of(tmp_path_factory.mktemp("reads") / "reads", text.replace("\n", newline))
    for k, counts in ((3, found.trimers), (4, found.tetramers)):
        words = (read.upper()[at : at + k] for read in reads for at in range(len(read) - k + 1))
        plain = Counter(min(word, reverse_complement(word)) for word in words)
        assert counts.tolist() == [plain[word] for word in canonical_kmers(k)]
    assert found.reads == len(reads)


@pytest.mark.parametrize("k", [3, 4])
def test_kmer_counts_equal_jellyfishs(tmp_path, k):
    found = summary_of(tmp_path / "r.fq", fastq([*READS, "ACGNNacgtRA"]))
    subprocess.run([program("jellyfish"), "count", f"-m{k}", "-s1k", "-C", "r.fq"], cwd=tmp_path, check=True)
    words = subprocess.check_output(
        ["jellyfish", "dump", "-c", "mer_counts.jf"], cwd=tmp_path, text=True
    ).split()
    counts = found.trimers if k == 3 else found.tetramers
    assert dict(zip(canonical_kmers(k), map(str, counts), strict=True)) == dict(
        zip(words[::2], words[1::2], strict=True)
    )


@pytest.mark.parametrize("suffix", [".bam", ".sam", ".cram"])
def test_alignments_read_like_their_fastq(tmp_path, suffix):
    lines = [sam("c", GENOME.index(read), read, (0, 16, 4)[n % 3]) for n, read in enumerate(READS)] + [
        sam("c", 0, GENOME[:50], flag) for flag in (256, 2048)
    ]
    as_sequenced = [reverse_complement(read) if n % 3 == 1 else read for n, read in enumerate(READS)]
    path = write_alignments(tmp_path / f"r{suffix}", {"c": GENOME}, lines)
    found = ReadSummary.from_files([path], write_fasta(tmp_path / "c.fa", {"c": GENOME}), threads=2)
    assert_same(found, summary_of(tmp_path / "r.fq.gz", fastq(as_sequenced[::-1]) + "\n"))


def test_the_sketch_is_bounded_and_does_not_depend_on_order(tmp_path, monkeypatch):
    monkeypatch.setattr(sketch, "MOST_HASHES", 300)
    whole = summary_of(tmp_path / "all.fq", fastq(READS))
    parts = [tmp_path / f"{n}.fq" for n in range(5)]
    for n, path in enumerate(parts):
        path.write_text(fastq(READS[n::5]))
    assert_same(whole, ReadSummary.from_files(parts, threads=2))
    assert 280 < len(whole.sketch.hashes) <= 300


def test_both_strands_have_the_same_hashes(tmp_path):
    forward = summary_of(tmp_path / "a.fq", fastq(READS))
    backward = summary_of(tmp_path / "b.fq", fastq(map(reverse_complement, READS)))
    assert sorted(forward.sketch.hashes) == sorted(backward.sketch.hashes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (fastq(READS)[:-9].encode(), "truncated"),
        (gzip.compress(fastq(READS).encode())[:-30], "truncated"),
        (gzip.compress(fastq(READS).encode())[:900] + bytes(900), "truncated"),
        (b">protein\nMKLEEQ\n", "not FASTQ or FASTA of DNA"),
        (b"a table\tof things\n", "not reads"),
        (b"@SQ\tSN:c\tLN:9\nr\t0\tc\t1\t9\t4M\t*\t0\t0\t=A==\t*\n", "stores matching bases as ="),
    ],
    ids=range(6),
)
def test_bad_reads_are_refused(tmp_path, content, cause):
    (tmp_path / "reads").write_bytes(content)
    with pytest.raises(AmberError, match=f"reads: .*{cause}"):
        ReadSummary.from_files([tmp_path / "reads"])


KRAKEN = """ 10.00\t100\t100\tU\t0\tunclassified
 90.00\t900\t0\tR\t1\troot
 90.00\t900\t100\tG\t9\t    Rothia
 60.00\t600\t550\tS\t10\t      Rothia aeria
  5.00\t50\t50\tS1\t11\t        Rothia aeria F0184
 20.00\t200\t200\tS\t12\t      Rothia sp. 'x', y
"""
BRACKEN = """name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\t\
fraction_total_reads
Rothia aeria\t10\tS\t500\t100\t600\t0.75
Rothia sp. 'x', y\t12\tS\t100\t100\t200\t0.25
"""
METAPHLAN = """#mpa_vJan21
#SampleID\tMetaphlan_Analysis
#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species
UNCLASSIFIED\t-1\t20.0\t
k__Bacteria|g__Rothia\t2|9\t80.0\t
k__Bacteria|g__Rothia|s__Rothia_aeria\t2|9|10\t60.0\t
k__Bacteria|g__Rothia|s__Rothia_aeria|t__SGB1\t2|9|10|\t60.0\t
k__Bacteria|g__Rothia|s__Rothia_other\t2|9|12\t20.0\t
"""


@pytest.mark.parametrize(
    ("text", "source", "reads"),
    [
        (KRAKEN, "Kraken", 800),
        (
            "".join(
                line.replace("\t", "\t\0", 3).replace("\0", "", 2).replace("\0", "7\t5\t")
                for line in KRAKEN.splitlines(True)
            ),
            "Kraken",
            800,
        ),
        (BRACKEN, "Bracken", 800),
        (
            "\ufeffMy table\r\n\r\n" + BRACKEN.replace("\t", ";").replace("\n", "\r\n").replace("0.", "0,"),
            "Bracken",
            800,
        ),
        (
            BRACKEN.replace("\t600", "\t6.000").replace("\t200", "\t2,000") + "Total\t\t\t\t\t8000",
            "Bracken",
            8000,
        ),
        (METAPHLAN, "MetaPhlAn", 0),
        ("#SampleID\tMetaphlan2_Analysis\nk__B|s__Rothia_aeria\t37,5\nk__B|s__other\t12,5\n", "MetaPhlAn", 0),
    ],
    ids=range(7),
)
def test_profiles(tmp_path, text, source, reads):
    (tmp_path / "profile").write_text(text)
    found = read_profile(tmp_path / "profile")
    assert (found.source, found.reads) == (source, reads)
    assert found.shares[found.taxa.index("species:Rothia aeria")] == 0.75


def test_pangia_reports():
    found = read_profile(shared("real/pangia/test.report.tsv"))
    share = found.shares[found.taxa.index("RNR:Escherichia coli at species level")]
    assert share == pytest.approx(172244 / (148804 + 172244 + 12))
    assert read_profile(shared("real/pangia/blank.tsv")).taxa == []


def test_a_merged_table(tmp_path):
    (tmp_path / "t.csv").write_text("taxon;007;1e5;unused\nA;30;0,5;x\nB;10;1,5;x\n")
    found = read_merged(tmp_path / "t.csv", ["1e5", "007", "absent"])
    assert {name: each.shares.tolist() for name, each in found.items()} == {
        "007": [0.75, 0.25],
        "1e5": [0.25, 0.75],
    }
    (tmp_path / "t.csv").write_text("taxon;007\nA;1,234\n")
    with pytest.raises(AmberError, match="line 2: 1,234 is ambiguous"):
        read_merged(tmp_path / "t.csv", ["007"])


@pytest.mark.parametrize(
    "text",
    [
        '"a"\t"b"\t"c"\n"X"\t1\t3\t9\n"Y"\t1\t1\t9\n',
        "ID,b\nk__B|f__X,3\nk__B|f__Y,1\n",
        "#OTU ID\tb\nk__B; g__X; s__\t3\nk__B; g__Y; s__\t1\n",
    ],
)
def test_merged_tables_of_other_tools(tmp_path, text):
    (tmp_path / "table").write_text(text)
    assert read_merged(tmp_path / "table", ["b"])["b"].shares.tolist() == [0.75, 0.25]


def test_a_sheet_from_a_spreadsheet(tmp_path):
    for name in ("a 1.fq", "é2.fq"):
        (tmp_path / name).write_text(fastq(READS[:5]))
    text = "\ufeffMy samples\r\n;;\r\n Sample ;READS;Control;Notes\r\n"
    text += '007;"a 1.fq";;"two\nlines"\r\n;;\r\n007;é2.fq;NA\r\n#1e5;é2.fq;TRUE\r\n'
    (tmp_path / "sheet.csv").write_text(text)
    found = [(each.name, each.reads.reads, each.is_control) for each in read_samples(tmp_path / "sheet.csv")]
    assert found == [("007", 10, False), ("#1e5", 5, True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,reads\na,r.fq", "needs a header that has sample"),
        ("sample,reads\na,absent.fq", "line 2, column reads: absent.fq: no such file"),
        ("sample,reads\n,r.fq", "line 2, column sample: it is empty"),
        ("sample,reads\na,", "a has neither reads nor a profile"),
        ("sample,reads\na,r.fq\na,./r.fq", "line 3, column reads: .* twice"),
        ("sample,reads,subject\na,r.fq,x\na,,y", "line 3, column subject: it differs"),
        ("sample,reads,control\na,r.fq,maybe", "neither true nor false"),
        ("sample,profile\na,r.fq", "not one sample's PanGIA"),
    ],
)
def test_bad_sheets(tmp_path, text, cause):
    (tmp_path / "r.fq").write_text(fastq(READS[:5]))
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(AmberError, match=cause):
        read_samples(tmp_path / "sheet.csv")


@given(
    st.lists(st.lists(st.text('a7 ,;"é\n', max_size=6), min_size=2, max_size=4), max_size=4),
    st.sampled_from(",;\t"),
)
def test_rows_that_a_spreadsheet_writes_are_read_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    expected = [[cell.replace("\n", " ").strip() for cell in row] for row in rows]
    assert list(split_rows(text.getvalue(), delimiter)) == [*expected, []]


@pytest.mark.parametrize(
    ("text", "source", "taxa"),
    [
        (
            "10\t10\t10\tU\t0\t\n60\t60\t60\tS\t5\t\n30\t30\t30\tS\t6\t\n",
            "Kraken without names",
            "species:taxid ",
        ),
        (
            "90\t90\t0\tR\t1\troot\n60\t60\t60\tR1\t5\t x 5\n30\t30\t30\t-\t6\t x 6\n",
            "Kraken without ranks",
            "taxon:x ",
        ),
        (
            "# KrakenUniq v1\n\n%\treads\ttaxReads\tkmers\tdup\tcov\ttaxID\trank\ttaxName\n"
            "60\t60\t9\t99\t1\tNA\t5\tspecies\t  x 5\n30\t30\t9\t99\t1\tNA\t6\tspecies\t  x 6\n",
            "KrakenUniq",
            "species:x ",
        ),
    ],
)
def test_taxa_go_by_whatever_identifies_them(tmp_path, text, source, taxa):
    (tmp_path / "report").write_text(text)
    profile = read_profile(tmp_path / "report")
    assert (profile.source, profile.taxa, profile.reads) == (source, [f"{taxa}5", f"{taxa}6"], 90)
    assert profile.shares == pytest.approx([2 / 3, 1 / 3])


def test_brackens_merged_table_and_a_sample_named_like_a_comment(tmp_path):
    header = "name\ttaxonomy_id\ttaxonomy_lvl\t#7.bracken_num\t#7.bracken_frac\n"
    (tmp_path / "merged").write_text(header + "x\t5\tS\t300\t0.75\ny\t6\tS\t100\t0.25\n")
    (tmp_path / "sheet").write_text("sample\n# the finds of 2020\n#7\n")
    (sample,) = read_samples(tmp_path / "sheet", tmp_path / "merged")
    assert (sample.name, sample.profile.shares.tolist(), sample.profile.reads) == ("#7", [0.75, 0.25], 400)


@pytest.mark.parametrize("cycles", [75, 999])
def test_a_runs_read_length_is_not_taken_for_fragment_length(tmp_path, cycles):
    sizes = np.random.default_rng(0).lognormal(4.3, 0.3, 1000).astype(int).clip(30, cycles)
    reads = summary_of(
        tmp_path / "reads.fq", fastq(["ACGT" * (size // 4) + "A" * (size % 4) for size in sizes])
    )
    assert DamageAxes.has(Sample("s", "s", False, reads, None)) == (cycles == 999)


def test_a_bad_column_of_a_merged_table_costs_only_its_sample(tmp_path):
    (tmp_path / "merged").write_text("name\ta\tb\nx\t3\t#REF!\ny\t1\t2\n")
    (tmp_path / "sheet").write_text("sample\na\nb\n")
    good, bad = read_samples(tmp_path / "sheet", tmp_path / "merged", faults=(faults := {}))
    assert (good.profile.shares.tolist(), bad.profile, list(faults)) == ([0.75, 0.25], None, ["b"])


def test_hashes_that_match_only_in_their_first_32_bits_are_new(tmp_path):
    ours = summary_of(tmp_path / "a.fq", fastq(READS)).sketch
    reference = Reference([ours, ours], np.arange(2), Cells.of([ours]))

    def new_share(tails):
        return reference.sharing_counts(replace(ours, tails=tails)).shares[-1, 0]

    assert new_share(ours.tails ^ 1) == pytest.approx(1)
    # A sketch of format 1 has no tails, and is compared without them.
    assert new_share(None) == new_share(ours.tails) == 0
