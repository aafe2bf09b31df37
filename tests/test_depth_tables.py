import gzip

import numpy as np
import pytest
from conftest import amber
from helpers import contigs_of, random_dna, table
from hypothesis import given
from hypothesis import strategies as st

from amber.errors import AmberError
from amber.formats.depth_tables import read_depths
from amber.workflow import bin_assembly

CONTIGS = contigs_of({"007 flag=1": random_dna(600), "b": random_dna(700), "short": random_dna(100)})
METABAT = "contigName\tcontigLen\ttotalAvgDepth\t"
FORMS = {
    "metabat": METABAT
    + "s 1\ts 1-var\ts2\ts2-var\nb\t700\t7\t3\t9\t4\t9\n007 flag=1\t600\t3.5\t1.5\t9\t2\t9\n",
    "no variances": METABAT + "s 1\ts2\t\n007\t600\t3.5\t1.5\t2\t\nb\t700\t7\t3\t4\t\nother\t9\t2\t1\t1\t\n",
    "retyped": "Contig Name,Contig Len,Total Avg Depth,s 1,s2\n007,600,3.5,1.5,2\nb,700,7,3,4\n",
    "no totals": "contigName\ts 1\ts2\n007\t1.5\t2\nb\t3\t4e0\nshort\t1\t1\n",
    "coverm": "Contig\ts 1 Mean\ts2 Mean\n007\t1.5\t2\nb\t3\t4\n",
    "coverm's methods": "Contig\ts 1 Trimmed Mean\ts 1 Mean\ts 1 Length"
    "\ts2 RPKM\ts2 Mean\ts2 Covered Fraction\n"
    "007\t9\t1.5\t600\t9\t2\t1\nb\t9\t3\t700\t9\t4\t1\n",
    "coverm sparse": "Sample\tContig\tMean\ns 1\t007\t1.5\ns 1\tb\t3\ns2\t007\t2\ns2\tb\t4\n",
    "spreadsheet": "\ufeffDepths;;\r\ncontigName;s 1;s2\r\n007;1,5;2\r\n;;\r\nb;3;4\r\n",
}


def read(folder, text, name="depth.tsv", contigs=CONTIGS):
    (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return read_depths([folder / name], contigs, 500)


@pytest.mark.parametrize("name", ["depth.tsv", "depth.txt.gz"])
@pytest.mark.parametrize("form", FORMS)
def test_each_tools_table_gives_the_same_depths(tmp_path, form, name):
    found = read(tmp_path, FORMS[form], name)
    assert (found.names, found.depth.tolist()) == (["s 1", "s2"], [[1.5, 3], [2, 4]])
    assert (found.variance == 9).all() if form == "metabat" else np.isnan(found.variance).all()


@given(st.lists(st.floats(0, 2**17, width=32), min_size=4, max_size=4))
def test_strobealigns_files_are_one_library_each(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("aemb")
    for name, (first, second) in {"s.1": values[:2], "s2": values[2:]}.items():
        (folder / f"{name}.tsv").write_text(f"007\t{first!r}\nb\t{second!r}\n")
    found = read_depths([folder], CONTIGS, 500)
    assert (found.names, found.depth.ravel().tolist()) == (["s.1", "s2"], values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a depth table"),
        (">007\nACGT\n", "not a depth table"),
        ("007\t600\t1\nb\t700\t2\n", "not a depth table"),
        ("x\t1\ny\t2\n", "no contig in common"),
        (METABAT + "s\n007\t601\t1\t1\n", "601 bp, but 600"),
        ("007\t1\nx\t2\n", "it lacks b"),
        ("007\t1\nb\t2\nb\t3\n", "has 2 rows"),
        ("007\t1\nb\t-2\n", "line 2"),
        (METABAT + "s\n007\t600\t1\t1\nb\t700\t1", "line 3"),
        ("Contig\ts RPKM\n007\t1\nb\t2\n", "mean depth"),
    ],
)
def test_other_files_are_refused(tmp_path, text, cause):
    with pytest.raises(AmberError, match=cause):
        read(tmp_path, text)


def test_another_assembly_with_the_same_names_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    genome = np.arange(400) % 3
    chances = [np.array([1 - gc, gc, gc, 1 - gc]) / 2 for gc in (0.3, 0.5, 0.7)]
    contigs = contigs_of(
        {f"k_{n}": "".join(rng.choice(list("ACGT"), 900, p=chances[g])) for n, g in enumerate(genome)}
    )
    own, other = (
        "".join(f"k_{n}\t{4**g}\n" for n, g in enumerate(each)) for each in (genome, rng.permutation(genome))
    )
    assert read(tmp_path, own, contigs=contigs).depth.shape == (1, 400)
    with pytest.raises(AmberError, match="other contigs"):
        read(tmp_path, other, contigs=contigs)


def test_binning_from_a_table_gives_genomes_and_no_verdict(community, run, tmp_path):
    given = "--contigs", community / "contigs.fa"
    bins = bin_assembly(given[1], [], tmp_path / "run", threads=2, depths=[run / "depth.tsv"])
    assert bins["tier"].to_list() == ["high"] * 6
    assert set(bins["damage_class"]) == {"undetermined"}
    for path in run.glob("*.tsv"):
        if path.stem not in ("features", "contig_bins"):
            assert table(tmp_path / "run" / path.name).columns == table(path).columns
    damage = table(tmp_path / "run/damage_per_bin.tsv")
    assert "depth table" in damage["reason"][0]
    assert not any(damage.drop("bin", "damage_class", "reason").count().row(0))
    assert "Damage was not measured" in (tmp_path / "run/report.html").read_text()

    stages = {path.name.split("-")[0]: path for path in (tmp_path / "run/.amber/stages").glob("*-0.npz")}
    amber("reads", *given, "--depth", run / "depth.tsv", "--output", tmp_path / "reads.npz")
    given += "--markers", stages["markers"]
    clusters, binning = ("--clusters", stages["cluster"]), tmp_path / "binning.npz"
    amber("refine", *given, "--reads", tmp_path / "reads.npz", *clusters, "--output", binning)
    others = "--features", stages["features"], "--embedding", stages["embed"], "--binning", binning
    amber("export", *given, "--depth", run / "depth.tsv", *others, "--output", tmp_path / "staged")
    assert table(tmp_path / "staged/bin_confidence.tsv").equals(table(tmp_path / "run/bin_confidence.tsv"))


def test_reads_and_a_table_are_not_both_taken(community, run, tmp_path):
    for bams, depths in (([], []), ([community / "lib1.bam"], [run / "depth.tsv"])):
        with pytest.raises(AmberError, match="either --bam"):
            bin_assembly(community / "contigs.fa", bams, tmp_path / "run", depths=depths)
