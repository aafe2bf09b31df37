import pytest
from conftest import amber, inputs_of
from helpers import contigs_of, evidence_of, random_dna, table

from amber.chimera.cleaning import cleaned
from amber.chimera.joins import find_joins
from amber.chimera.workflow import clean_chimeras
from amber.sequence.contigs import Contigs
from benchmarks.chimeras import plant_joins


@pytest.fixture(scope="module")
def planted(community, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return folder, plant_joins(community, folder)


def test_planted_joins_are_split_without_losing_a_base(planted, tmp_path):
    folder, joins = planted
    (tmp_path / "bins.tsv").write_text("".join(f"{name}\ta/b\n" for name in joins))
    amber("chimera", *inputs_of(folder), "--bins", tmp_path / "bins.tsv", "--output", tmp_path / "out")
    found = table(tmp_path / "out/chimeras.tsv")
    right = [
        name
        for name, at in found.select("contig_id", "position").rows()
        if abs(at - joins.get(name, -9999)) <= 500
    ]
    assert len(right) >= 0.7 * len(joins) > 8
    assert len(found) - len(right) <= 2
    before, after = (
        Contigs.from_fasta(path) for path in (folder / "contigs.fa", tmp_path / "out/cleaned.fa")
    )
    assert (len(after), after.text.tobytes()) == (len(before) + len(found), before.text.tobytes())
    assert len(Contigs.from_fasta(tmp_path / "out/cleaned_bins/a%2Fb.fa")) == len(joins)


@pytest.mark.parametrize("action", ["remove", "keep"])
def test_other_actions(planted, tmp_path, action):
    folder, _ = planted
    found = clean_chimeras(folder / "contigs.fa", sorted(folder.glob("*.bam")), tmp_path, action=action)
    before, after = (
        set(Contigs.from_fasta(path).names) for path in (folder / "contigs.fa", tmp_path / "cleaned.fa")
    )
    assert before - after == (set(found["contig_id"]) if action == "remove" else set())


def test_pieces_get_unused_names():
    pieces, _, longest = cleaned(contigs_of({"a x": "AACCC", "a_1-2": "G"}), {"a": [2]}, "split")
    assert (pieces.names, longest.tolist()) == (["a_1-2_", "a_3-5", "a_1-2"], [0, 1, 1])


@pytest.mark.parametrize("count", [3, 30])
def test_no_reads_and_no_differences_give_no_join(tmp_path, count):
    sequences = {str(n): random_dna(5000, n) for n in range(count)}
    assert find_joins(contigs_of(sequences), [evidence_of(tmp_path, sequences, [])]) == []
