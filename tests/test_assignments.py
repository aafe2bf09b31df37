import csv
import gzip

import pytest
from helpers import contigs_of, write_fasta

from amber.core.tables import write_table
from amber.errors import AmberError
from amber.formats.bin_tables import read_bin_members
from amber.formats.own_tables import read_table

SEQUENCES = {"007": "ACGT", "k1|x": "GG", 'q"r': "TTT", "1e5": "A", "left": "CC"}
CONTIGS = contigs_of(SEQUENCES)
CLEAN = '007\t01\nk1|x\tbin.10\nq"r\tbin.9\n1e5\t01\n'
EXPECTED = [("01", [0, 3]), ("bin.9", [2]), ("bin.10", [1])]


def read(path):
    return [(name, members.tolist()) for name, members in read_bin_members(path, CONTIGS).items()]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My bins\n# made today\n\n Contig \tBIN\n" + CLEAN + "\t\n\n",
        CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", " "),
        '"007";"01"\n"k1|x";"bin.10"\n"q""r";"bin.9"\n"1e5";"01"\n"left";""\n',
        'clustername\tcontigname\n01\t007\nbin.10\tk1|x\nbin.9\tq"r\n01\t1e5\n',
        'contig\tlength\tbin\n007 flag=1\t4\t01\nk1|x\t2\tbin.10\nq"r\t3\tbin.9\n1e5\t1\t01\n',
        CLEAN + "left\tunbinned\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "bins").write_bytes(text.encode())
    assert read(tmp_path / "bins") == EXPECTED


def test_a_folder_of_bins(tmp_path):
    write_fasta(tmp_path / "01.fa", {"007 x": "ACGT", "1e5": "A"})
    write_fasta(tmp_path / "bin.9.fna", {'q"r': "TTT"})
    (tmp_path / "bin.10.fasta.gz").write_bytes(gzip.compress(b">k1|x\nGG\n"))
    write_fasta(tmp_path / "bin.unbinned.fa", {"left": "CC"})
    (tmp_path / "log.txt").write_text("done")
    assert read(tmp_path) == EXPECTED
    write_fasta(tmp_path / "other.fa", {"left": "CCC"})
    with pytest.raises(AmberError, match="left has 3 bp, but 2"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "stranger\t01\n", "line 5: stranger is not among the contigs"),
        (CLEAN + "007\tbin.9\n", "line 5: 007 is in two bins"),
        ("a\t1\nb\t2\n", "no line has one of the contigs"),
        ("contig\tbin\nstranger\t01\n" + CLEAN, "line 2: stranger is not among the contigs"),
    ],
)
def test_refusals(tmp_path, text, cause):
    (tmp_path / "bins").write_text(text)
    with pytest.raises(AmberError, match=cause):
        read(tmp_path / "bins")


NUMBERED = contigs_of({f"k_{n}": "A" * length for n, length in enumerate([2000, 2000, 2000, 700])})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("k_0\t1\nk_1\t2\nk_2\t0\nk_3\t0\n", {"1": [0], "2": [1]}),
        ("ContigName\tClusterId\nk_0\t1\nk_1\t0\n", {"1": [0]}),
        ("contig_id,cluster_id\nk_0,1\nk_1,0\n", {"0": [1], "1": [0]}),
        ("k_0\t1\nk_1\t0\n", {"0": [1], "1": [0]}),
        ("k_0\t2000\ta\nk_3\t700\tb\n", {"a": [0], "b": [3]}),
        ("@Version:0.9\n@@SEQUENCEID\tTAXID\tBINID\nk_0\t562\ta\n", {"a": [0]}),
        ("k_0\tx\nk_1\tMEGAHIT-DASToolUnbinned-cave\n", {"x": [0]}),
        ("k_0.0,1\nk_0.1,1\nk_3,1\n", "line 1: k_0.0 is a piece"),
        ("k_0.concoct_part_0,1\n", "is a piece"),
        ("k_9\t7\nk_0\t1\n", "line 1: k_9 is not among"),
        ("k_0\t0.9\ta\nk_1\t0.8\tb\n", "columns 2 and 3 could each be the bin"),
        ("contig\tbin\tcluster\nk_0\ta\tb\n", "could each be the bin"),
        ("", "no line has"),
        ("contig\tbin\nk_0\t\n", "no line has"),
        ("contig\tbin\n", "no line has"),
    ],
)
def test_other_tools_tables(tmp_path, text, expected):
    (path := tmp_path / "bins").write_text(text)
    if isinstance(expected, str):
        with pytest.raises(AmberError, match=expected):
            read_bin_members(path, NUMBERED)
    else:
        assert {name: found.tolist() for name, found in read_bin_members(path, NUMBERED).items()} == expected


def test_a_folder_may_hold_other_assemblies_bins(tmp_path):
    write_fasta(tmp_path / "cave.1.fa", {"k_0": "A" * 2000})
    write_fasta(tmp_path / "tooth.1.fa", {"k_1": "A" * 900, "k_2": "A" * 2000, "k_77": "A" * 900})
    assert list(read_bin_members(tmp_path, NUMBERED)) == ["cave.1"]
    with pytest.raises(AmberError, match="not among the contigs"):
        read_bin_members(tmp_path, CONTIGS)


def test_only_a_finished_run_may_have_no_bins(tmp_path):
    with pytest.raises(AmberError, match="holds no"):
        read(tmp_path)
    (tmp_path / "bins").mkdir()
    (tmp_path / ".amber").mkdir()
    (tmp_path / "contig_bins.tsv").touch()
    for name in (".", "bins", "contig_bins.tsv"):
        with pytest.raises(AmberError, match="unfinished run"):
            read(tmp_path / name)
    (tmp_path / "run.json").write_text("{}")
    assert [read(tmp_path / name) for name in (".", "bins", "contig_bins.tsv")] == [[]] * 3
    (tmp_path / "contig_bins.tsv").write_text("a\tbin_1\n")
    with pytest.raises(AmberError, match="holds no"):
        read(tmp_path)


def test_names_that_look_like_formulas_or_quotations_stay_text(tmp_path):
    names, path = ['"a', "=1+1", "'=b", 'c"d'], tmp_path / "bins.tsv"
    write_table(path, {"contig": names, "bin": names})
    with open(path) as handle:
        assert [row for row, _ in csv.reader(handle, delimiter="\t")][1:] == ['"a', "'=1+1", "''=b", 'c"d']
    assert read_table(path)["bin"].to_list() == names
    found = read_bin_members(path, contigs_of(dict.fromkeys(names, "A")))
    assert [found[name].tolist() for name in names] == [[0], [1], [2], [3]]
