import gzip

import pytest
from helpers import contigs_of, write_fasta

from amber.assignments import read_assignments
from amber.errors import AmberError

SEQUENCES = {"007": "ACGT", "k1|x": "GG", 'q"r': "TTT", "1e5": "A", "left": "CC"}
CONTIGS = contigs_of(SEQUENCES)
CLEAN = '007\t01\nk1|x\tbin.10\nq"r\tbin.9\n1e5\t01\n'
EXPECTED = [("01", [0, 3]), ("bin.9", [2]), ("bin.10", [1])]


def read(path):
    return [(name, members.tolist()) for name, members in read_assignments(path, CONTIGS).items()]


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
