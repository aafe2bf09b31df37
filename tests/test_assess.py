import json

import numpy as np
import polars as pl
import pytest
from conftest import amber
from helpers import contigs_of, markers_of, table
from hypothesis import given
from hypothesis import strategies as st

from amber.clustering.resolve import best_of
from amber.core.arrays import UNBINNED
from amber.markers.estimates import estimate_quality
from amber.sequence.binning import Binning
from amber.settings import Settings
from benchmarks.scoring import read_bins


def test_another_binners_bins_keep_their_names_and_show_their_strays(community, run, tmp_path):
    truth = table(community / "truth.tsv").select("contig", bin=pl.format("their/{}", "genome"))
    strays = truth.filter(bin="their/genome_2")["contig"][:12]
    mistaken = pl.when(pl.col("contig").is_in(strays.implode())).then(pl.lit("their/genome_1"))
    (theirs := truth.with_columns(bin=mistaken.otherwise("bin"))).write_csv(tmp_path / "bins.csv")
    bams = "--bam", f"tooth={community}/lib1.bam", community / "lib2.bam"
    amber(
        "assess",
        "--contigs",
        community / "contigs.fa",
        "--bins",
        tmp_path / "bins.csv",
        *bams,
        "--output",
        out := tmp_path / "out",
    )
    assert read_bins(out / "contig_bins.tsv") == dict(theirs.rows())
    assert set(table(out / "bin_confidence.tsv").filter(pl.col("confidence") < 0.1)["contig"]) == set(strays)
    found = table(out / "bin_stats.tsv")
    assert (found["tier"] == "high").to_list() == [False] * 2 + [True] * 4
    assert table(out / "damage_per_library.tsv")["library"].to_list() == ["tooth", "lib2.bam"]
    assert (
        (out / "bins.cami")
        .read_text()
        .endswith("@@SEQUENCEID\tBINID\n" + (out / "contig_bins.tsv").read_text())
    )
    amber("report", "--run", out, run, "--output", tmp_path / "study")
    assert (tmp_path / "study/bins/out_their%2Fgenome_1.fa").exists()


def test_given_bins_rescue_a_poor_clustering_and_stages_record_their_settings(community, run, tmp_path):
    stages = {path.name.split("-")[0]: path for path in (run / ".amber/stages").glob("*-0.npz")}
    given = "--contigs", community / "contigs.fa", "--markers", stages["markers"]
    found = []
    for more in ([], ["--start-from", community / "truth.tsv"]):
        amber(
            "cluster",
            *given,
            "--graph",
            stages["graph"],
            "--resolution",
            1e4,
            *more,
            "--output",
            tmp_path / "c",
        )
        found.append(Binning.load(tmp_path / "c").labels.max() + 1)
    assert found[0] < found[1] == 6
    others = "--features", stages["features"], "--embedding", stages["embed"], "--binning", tmp_path / "c"
    amber("export", *given, "--depth", run / "depth.tsv", *others, "--output", tmp_path / "out")
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["settings"]["resolution"], record["settings"]["refine"], record["has_settings"]) == (
        1e4,
        False,
        False,
    )


def test_a_consensus_is_no_worse_than_its_best_run():
    contigs = contigs_of({str(number): "A" * 60_000 for number in range(100)})
    markers = markers_of([[number % 50] for number in range(100)], 50)
    apart, fused = np.arange(100) // 50, np.zeros(100, int)
    first, second = (np.where(apart == genome, 0, UNBINNED) for genome in range(2))
    for runs in ([fused, fused, apart], [fused, first, second]):
        assert (
            best_of(fused, np.array(runs).T, contigs, markers, Settings()).bases.tolist() == [3_000_000] * 2
        )


@given(st.integers(1, 57), st.integers(0, 20), st.sampled_from([None, 0, 1e5]))
def test_estimates_lie_in_their_intervals_and_follow_the_markers(found, doubled, doubtful):
    def estimate(found, doubled):
        carried = [[marker] for marker in [*range(found), *range(min(doubled, found))]]
        markers = markers_of(carried + [[]] * (300 - len(carried)), 60)
        return estimate_quality(markers, np.arange(300), np.arange(1000, 19_000, 60), doubtful)

    one, more = estimate(found, doubled), estimate(found + 3, doubled)
    assert 0 <= one.completeness_low <= one.completeness <= one.completeness_high <= 100
    assert 0 <= one.contamination_low <= one.contamination <= one.contamination_high <= 100
    assert more.completeness > one.completeness
    assert one.completeness == pytest.approx(100 * found / 60, abs=15)
    assert estimate(found, doubled + 3).contamination >= one.contamination
