import gzip

import numpy as np
import pytest
from helpers import contigs_of, evidence_of, random_dna, reverse_complement, sam
from hypothesis import given
from hypothesis import strategies as st

from amber.errors import AmberError
from amber.formats.assembly_graph import read_assembly_graph
from amber.sequence.codons import CODON_BASES, RESIDUE, codon_usage
from amber.sequence.contigs import LETTERS
from amber.sequence.orthologues import gene_keys, orthologues
from amber.sequence.overlaps import end_overlaps
from amber.sequence.tokens import tokenise


def turned(sequence, reverse):
    return reverse_complement(sequence) if reverse else sequence


@given(st.integers(15, 255), st.booleans(), st.booleans(), st.booleans())
def test_an_exact_overlap_of_21_bases_is_a_link(size, first_reversed, second_reversed, has_mismatch):
    text = random_dna(2000)
    first, second = text[: 1000 + size], text[1000:]
    if has_mismatch:
        second = second[: size // 2] + reverse_complement(second[size // 2]) + second[size // 2 + 1 :]
    sequences = {
        "a": turned(first, first_reversed),
        "n": "N" * 600,
        "b": turned(second, second_reversed).lower(),
    }
    overlaps, branches = end_overlaps(contigs_of(sequences))
    assert overlaps.tolist() == [[0, 2]] * (size >= 21 and not has_mismatch)
    assert not len(branches)


@pytest.mark.parametrize(("copies", "links"), [(3, 3), (20, 0)])
def test_contigs_that_end_alike_are_linked_unless_the_repeat_is_common(copies, links):
    sequences = {str(n): turned(random_dna(600, n + 1) + random_dna(55), n % 2) for n in range(copies)}
    assert len(end_overlaps(contigs_of(sequences))[1]) == links


def test_diverged_copies_of_a_gene_are_orthologues_and_identical_ones_are_not():
    rng, usage = np.random.default_rng(0), codon_usage(0.5)
    first, repeat = rng.choice(64, (2, 600), p=usage)
    synonyms = [rng.choice(np.flatnonzero((RESIDUE[:64] == RESIDUE[codon]) & (usage > 0))) for codon in first]
    a, b, c = (
        LETTERS[CODON_BASES[codons].ravel()].tobytes().decode() for codons in (first, synonyms, repeat)
    )
    contigs = contigs_of({"a": a, "b": reverse_complement(b), "c": c, "d": reverse_complement(c)})
    assert orthologues([gene_keys(tokenise(contigs), 0)], 4)[0].tolist() == [[0, 1]]


def test_orthologues_do_not_depend_on_how_many_words_are_compared_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    proteins = rng.choice(64, (3, 600), p=codon_usage(0.5))
    synonyms = [
        np.flatnonzero((RESIDUE[:64] == RESIDUE[codon]) & (codon_usage(0.5) > 0)) for codon in range(64)
    ]
    genes = [[rng.choice(synonyms[codon]) for codon in proteins[n % 3]] for n in range(9)]
    texts = {
        str(n): LETTERS[CODON_BASES[codons].ravel()].tobytes().decode() for n, codons in enumerate(genes)
    }
    pairs, words = orthologues(keys := [gene_keys(tokenise(contigs_of(texts)), 0)], 9)
    assert pairs.tolist() == [[a, b] for a in range(9) for b in range(a + 3, 9, 3)]
    monkeypatch.setattr("amber.sequence.orthologues.KEYS_AT_ONCE", 7)
    np.testing.assert_equal(orthologues(keys, 9), (pairs, words))


def test_mates_that_face_two_contigs_ends_link_them(tmp_path):
    sequences = {name: random_dna(5000, seed) for seed, name in enumerate("abc")}

    def read(contig, start, flag, other, there, mapq=30):
        line = sam(contig, start, sequences[contig][start : start + 50], flag, mate=there, mapq=mapq)
        return line.replace("\t=\t", f"\t{other}\t")

    lines = [
        *[read("a", 4900, 1 + 32 + 64, "b", 20), read("b", 20, 1 + 16 + 128, "a", 4900)] * 2,
        read("a", 2500, 1 + 32, "c", 20),  # far from an end
        read("a", 4900, 1 + 16 + 32, "c", 20),  # facing away from it
        read("a", 4900, 1 + 32, "c", 20, mapq=1),
        read("a", 4900, 1 + 32 + 1024, "c", 20),
    ]
    assert evidence_of(tmp_path, sequences, lines).mates.tolist() == [[0, 1, 4]]


SEGMENTS = {name: random_dna(80 if name == "x" else 600, seed) for seed, name in enumerate("abcdx")}
GFA = "".join(f"S\t{name}\t{bases}\n" for name, bases in SEGMENTS.items())
GFA += "L\ta\t+\tx\t+\t0M\nL\tx\t+\tb\t-\t0M\nL\tc\t-\tb\t+\t0M\n"
FASTG = "".join(
    f">{header};\n{turned(SEGMENTS[header[0]], header[1:2] == chr(39))}\n"
    for header in ("a:x", "a'", "x:b'", "x':a'", "b:x'", "b':c", "c", "c':b", "d", "d'")
)


@pytest.mark.parametrize("text", [GFA, FASTG, GFA.replace("\n", "\r\n")])
def test_a_graph_is_matched_to_the_contigs_by_sequence(tmp_path, text):
    (path := tmp_path / "graph.gz").write_bytes(gzip.compress(text.encode()))
    contigs = contigs_of({f"NODE_{n}": turned(SEGMENTS[name], n % 2) for n, name in enumerate("abcd")})
    assert read_assembly_graph(path, contigs).tolist() == [[0, 1], [1, 2]]
    with pytest.raises(AmberError, match="another assembly"):
        read_assembly_graph(path, contigs_of({"a": random_dna(600, 99)}))


def test_a_fasta_file_is_no_graph(tmp_path):
    (path := tmp_path / "contigs.fa").write_text(f">a\n{SEGMENTS['a']}\n")
    with pytest.raises(AmberError, match="not an assembly graph"):
        read_assembly_graph(path, contigs_of({"a": SEGMENTS["a"]}))
