"""Packed counts, large tables, and pools of libraries."""

import numpy as np
import polars as pl
import pytest
from conftest import BRIEFLY
from helpers import table
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from amber.core import packed, tables
from amber.core.packed import PackedRows
from amber.damage import pools
from amber.formats import own_tables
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


@given(st.lists(st.sampled_from(["007", "NA", "=x", "'=x", "a b", "é", "#7"]), max_size=9), st.integers(1, 9))
def test_large_tables_are_written_and_read_as_small_ones_are(tmp_path_factory, names, cells):
    whole, in_parts = (tmp_path_factory.getbasetemp() / name for name in ("whole.tsv", "parts.tsv"))
    keys = pl.DataFrame({"bin": names}, {"bin": pl.String})
    values = np.resize([0.5, np.nan, 3], (len(names), 2))
    tables.write_table(whole, keys.with_columns(depth=values[:, 0], breadth=values[:, 1]))
    expected = own_tables.read_table(whole)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "CELLS_AT_ONCE", cells)
        patch.setattr(own_tables, "LARGE", 0)
        tables.write_matrix(in_parts, keys, ["depth", "breadth"], values)
        assert in_parts.read_text() == whole.read_text()
        assert own_tables.read_table(in_parts).equals(expected)
    assert expected["bin"].to_list() == names


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_large_table_that_was_saved_again_keeps_its_rows(tmp_path, monkeypatch, newline):
    lines = ["bin\tlibrary\trate", "a\t\t0.5", "", "bin\tlibrary\trate", "b\tx\t1", "# a remark"]
    (path := tmp_path / "curves.tsv").write_bytes(newline.join(lines).encode())
    monkeypatch.setattr(own_tables, "LARGE", 0)
    assert own_tables.read_table(path).rows() == [("a", "", 0.5), ("b", "x", 1)]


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
