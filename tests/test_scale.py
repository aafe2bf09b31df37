"""Packed counts, and pools of libraries."""

import numpy as np
import pytest
from conftest import BRIEFLY
from helpers import table
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from amber.core import packed
from amber.core.packed import PackedRows
from amber.damage import pools
from amber.formats.depths import LibraryDepth
from amber.reads.evidence import TABLES, ReadEvidence
from amber.sequence.contigs import Contigs
from amber.settings import Settings
from amber.simulate.community import simulate_community
from amber.simulate.recipe import Recipe
from amber.workflow import bin_assembly

COUNTS = arrays(
    np.int64, st.tuples(st.integers(0, 30), st.just(2), st.just(3)), elements=st.integers(0, 2**40)
)


@given(COUNTS, st.sampled_from([256, 2**16, 2**41]), st.integers(0, 33), st.integers(0, 33), st.data())
def test_packed_rows_are_the_tables_own(counts, limit, start, stop, data):
    counts = counts % limit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "CELLS_PER_BLOCK", 25)
        found = PackedRows.of(counts)
        rows = np.array(data.draw(st.lists(st.sampled_from(range(len(counts))))) if len(counts) else [], int)
        for wanted in (slice(None), slice(start, stop), rows):
            np.testing.assert_array_equal(found[wanted], counts[wanted])
        np.testing.assert_array_equal(found.total, counts.sum(axis=0))
        np.testing.assert_array_equal(PackedRows.sum_of([found] * 3)[:], 3 * counts)


def test_columns_of_depth_are_pooled_with_their_likes():
    rng, lengths = np.random.default_rng(0), np.full(200, 3000)
    depths = rng.poisson(rng.lognormal(3, 1, (20, 200)).repeat(3, axis=0))
    libraries = [LibraryDepth("", lengths, depth, depth) for depth in depths]
    assert [len(set(members // 3)) for members in pools.group_libraries(libraries, [])] == [1] * 24
    np.testing.assert_array_equal(
        sum(each.depth for each in pools.pooled(libraries, Settings())), sum(depths)
    )


@pytest.mark.slow
def test_many_libraries_are_pooled_with_their_likes_and_still_reported_one_by_one(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "MAX_POOLS", 3)
    simulate_community(tmp_path / "data", 2, libraries=6, depth=20, recipe=Recipe(kinds=["ds", "ss"]))
    fasta, bams = tmp_path / "data/contigs.fa", sorted(tmp_path.glob("data/*.bam"))
    bins = bin_assembly(fasta, bams, out := tmp_path / "out", Settings(**BRIEFLY))
    assert bins.select("tier", "damage_class").rows() == [("high", "ancient")] * 2
    libraries = table(out / "damage_per_library.tsv")
    assert libraries["kind"].to_list() == ["ds", "ss"] * 3
    assert libraries["pool"].n_unique() == libraries.select("pool", "kind").n_unique() == 3
    assert (table(out / "depth.tsv").width, len(table(out / "damage_per_bin_library.tsv"))) == (15, 12)
    assert "lambda5_pool3" in table(out / "features.tsv").columns

    contigs, settings = Contigs.from_fasta(fasta), Settings()
    counted = [ReadEvidence.from_file(bam, contigs, settings) for bam in bams]
    for name in TABLES:
        ours, theirs = (
            sum(getattr(each, name)[:].astype(int) for each in some)
            for some in (pools.pooled(counted, settings), counted)
        )
        np.testing.assert_array_equal(ours, theirs)
