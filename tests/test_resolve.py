import numpy as np
import pytest
from conftest import amber
from helpers import markers_of, table
from hypothesis import given
from hypothesis import strategies as st

from amber.clustering.resolve import affinity, consensus
from amber.core.arrays import groups
from amber.markers.seed_contigs import seed_contigs
from amber.settings import Settings
from benchmarks.scoring import read_bins

LABELS = st.lists(st.integers(-1, 2), min_size=4, max_size=4)


@given(LABELS, LABELS)
def test_affinity(first, second):
    together = sum(a == b != -1 for a, b in zip(first, second, strict=True))
    fewer = min(4 - first.count(-1), 4 - second.count(-1))
    assert affinity(np.array([first, second]), [0], [1])[0] == (together / fewer if fewer else 0)


def resolved(runs, carried=None):
    runs = np.array(runs).T
    markers = markers_of(carried or [[]] * len(runs), 6)
    return sorted(
        found.tolist() for found in groups(consensus(runs, np.full(len(runs), 60_000), markers, Settings()))
    )


def test_the_majority_decides():
    runs = [0, 0, 0, 1, 1, 1, -1], [5, 5, 5, 2, 2, -1, -1], [0, 0, 0, 0, 0, 0, 0], [0, 0, 1, 2, 2, 2, -1]
    assert resolved(runs) == [[0, 1, 2], [3, 4, 5]]


def test_markers_decide_a_tie():
    runs = [0, 0, 0, 0], [0, 0, 1, 1]
    assert resolved(runs, [[0, 1], [2], [3, 4], [5]]) == [[0, 1, 2, 3]]
    assert resolved(runs, [[0, 1, 2], [3, 4, 5]] * 2) == [[0, 1], [2, 3]]


def test_binners_that_take_no_short_contigs_do_not_vote_them_out():
    lengths = np.array([100_000, 100_000, 100_000, 600])
    runs = np.array([[0, 0, 0, 0], [0, 0, -1, -1], [0, 0, -1, -1]]).T
    assert consensus(runs, lengths, markers_of([[]] * 4, 1), Settings()).tolist() == [0, 0, -1, 0]


def test_a_huge_bin_is_resolved_without_its_pairs():
    runs = np.zeros((200_000, 4), int)
    runs[:, 3] = np.arange(200_000) // 100
    assert set(consensus(runs, np.full(200_000, 1000), markers_of([[]] * 200_000, 1), Settings())) == {0}


def test_the_command_takes_every_kind_of_run(community, run, tmp_path):
    bins = read_bins(run / "contig_bins.tsv")
    (tmp_path / "fused.csv").write_text(
        "".join(f"{c},{name.replace('2', '1')}\n" for c, name in bins.items())
    )
    runs = run / "run.abin", run / "bins", tmp_path / "fused.csv"
    amber("resolve", "--runs", *runs, "--contigs", community / "contigs.fa", "--output", tmp_path / "out")
    assert read_bins(tmp_path / "out/contig_bins.tsv") == bins
    statistics = table(tmp_path / "out/bin_stats.tsv")
    assert statistics["stability"].to_list() == pytest.approx([2.5 / 3] * 2 + [1] * 4, abs=0.01)
    # Refinement's probabilities, which only the run had, narrow the estimate.
    own = table(run / "bin_stats.tsv")["completeness"].to_list()
    assert statistics["completeness"].to_list() == pytest.approx(own, abs=2)


def test_seeds_carry_the_marker_of_median_count():
    assert seed_contigs(markers_of([[0, 1, 2], [2], [1, 2], [2]], 9)).tolist() == [0, 2]
    assert seed_contigs(markers_of([[]], 9)).tolist() == []


def test_seeds_are_one_per_genome(community, run, tmp_path):
    amber("seeds", "--contigs", community / "contigs.fa", "--bins", run, "--output", tmp_path)
    assert len((tmp_path / "seeds.txt").read_text().split()) == 6
    assert table(tmp_path / "seeds_per_bin.tsv")["seeds"].to_list() == [1] * 6
