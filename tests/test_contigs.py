import gzip
import lzma

import numpy as np
import pysam
import pytest
from helpers import random_dna
from hypothesis import given
from hypothesis import strategies as st

from amber.errors import AmberError
from amber.sequence.contigs import Contigs, n50

CLEAN = b">k141_7 flag=1 len=12\nACGTNRACGTAA\n>a|b:c='1'\nGGGC\n>007\nAT\n"


def read(tmp_path, content):
    path = tmp_path / "contigs é.fa"
    path.write_bytes(content)
    return Contigs.from_fasta(path)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN),
        lzma.compress(CLEAN),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.replace(b"ACGTNR", b"acgt\nnr"),
        CLEAN.rstrip(),
        b"\xef\xbb\xbf" + CLEAN,
    ],
    ids=["gzip", "xz", "crlf", "blank lines", "case and width", "no last newline", "byte-order mark"],
)
def test_ordinary_files_read_like_the_clean_one(tmp_path, content):
    clean, found = read(tmp_path, CLEAN), read(tmp_path, content)
    assert found.names == ["k141_7", "a|b:c='1'", "007"]
    assert (found.headers, found.digest) == (clean.headers, clean.digest)
    assert found.gc.tolist() == [0.4, 1, 0]


def test_bgzip(tmp_path):
    clean = read(tmp_path, CLEAN)
    pysam.tabix_compress(str(tmp_path / "contigs é.fa"), str(tmp_path / "c.gz"))
    assert Contigs.from_fasta(tmp_path / "c.gz").digest == clean.digest


def test_headers_and_sequences_are_written_as_given(tmp_path):
    content = CLEAN.replace(b"GGGC", b"gGnC")
    read(tmp_path, content).write_fasta(tmp_path / "copy.fa")
    assert (tmp_path / "copy.fa").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no FASTA"),
        (b"@r\nACGT\n+\nIIII\n", "FASTQ"),
        (b">p\nMKLEEFQ\n", "not DNA"),
        (b">a x\nAC\n>a y\nGT\n", "a occurs 2 times"),
        (gzip.compress(b">a\n" + random_dna(200_000).encode())[:-9000], "truncated"),
    ],
    ids=["empty", "fastq", "protein", "duplicate", "truncated"],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(AmberError, match=f"contigs é.fa: .*{cause}"):
        read(tmp_path, content)


def test_digest_follows_the_sequence(tmp_path):
    assert read(tmp_path, CLEAN).digest != read(tmp_path, CLEAN.replace(b"GGGC", b"GGCC")).digest


@given(st.lists(st.integers(1, 1000), min_size=1))
def test_n50(lengths):
    holding_half = [n for n in lengths if 2 * sum(other for other in lengths if other >= n) >= sum(lengths)]
    assert n50(np.array(lengths)) == max(holding_half)


@given(
    st.lists(st.integers(0, 200), min_size=1, max_size=6), st.integers(1, 90), st.sampled_from(["", "é\n"])
)
def test_blocks_of_any_size_read_and_write_alike(tmp_path_factory, lengths, block, preamble):
    sequences = [random_dna(length, length) for length in (*lengths, 80)]
    lines = [
        line
        for number, text in enumerate(sequences)
        for line in (f">{number} a>é", *(text[at : at + 80] for at in range(0, len(text), 80)))
    ]
    path, text = tmp_path_factory.getbasetemp() / "blocks.fa", "\n".join([*lines, ""])
    path.write_text(preamble + text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("amber.sequence.contigs.BYTES_AT_ONCE", block)
        Contigs.from_fasta(path).write_fasta(path)
    assert path.read_text() == text
