import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import BRIEFLY, amber, inputs_of
from helpers import molecules, random_dna, table, write_alignments, write_fasta

from amber.formats.abin import read_abin
from amber.sequence.contigs import Contigs, n50
from amber.settings import Settings
from amber.simulate.community import simulate_community
from amber.workflow import bin_assembly
from benchmarks.scoring import Truth, read_bins

TABLES = "bin_stats.tsv", "bin_confidence.tsv", "damage_per_bin.tsv", "depth.tsv", "features.tsv"
USUAL_FILES = {*TABLES, "bins", "unbinned.fa", "contig_bins.tsv", "run.abin", "run.json"}


def test_every_genome_is_recovered(community, run):
    assert Truth.read(community).score(read_bins(run / "contig_bins.tsv"))["HQ"] == 6
    assert sorted(table(run / "damage_per_bin.tsv")["damage_class"]) == sorted(
        ["ancient"] * 4 + ["mixed", "modern"]
    )


def test_files_agree_with_each_other(community, run):
    bins = read_bins(run / "contig_bins.tsv")
    for row in table(run / "bin_stats.tsv").iter_rows(named=True):
        fasta = Contigs.from_fasta(run / "bins" / f"{row['bin']}.fa")
        assert set(fasta.names) == {contig for contig, name in bins.items() if name == row["bin"]}
        assert (row["contigs"], row["total_bp"], row["n50"]) == (
            len(fasta),
            fasta.lengths.sum(),
            n50(fasta.lengths),
        )
        assert row["mean_gc"] == pytest.approx(np.isin(fasta.text, list(b"GC")).mean(), abs=1e-4)
        assert (row["tier"], row["domain"]) == ("high", "bacteria")
    stored = read_abin(run / "run.abin")
    assert {
        name: f"bin_{label + 1}"
        for name, label in zip(stored.names, stored.labels, strict=True)
        if label >= 0
    } == bins
    assert table(run / "bin_confidence.tsv")["confidence"].is_between(0.5, 1).all()


def test_depth_and_feature_tables(community, run):
    depth = table(run / "depth.tsv")
    assert depth.columns == [
        "contigName",
        "contigLen",
        "totalAvgDepth",
        "lib1.bam",
        "lib1.bam-var",
        "lib2.bam",
        "lib2.bam-var",
    ]
    genomes = table(community / "genomes.tsv").filter(library="lib2")
    found = depth.join(table(community / "truth.tsv"), left_on="contigName", right_on="contig")
    found = found.group_by("genome").agg(pl.col("lib2.bam").median()).sort("genome")["lib2.bam"]
    np.testing.assert_allclose(found, genomes["ancient_depth"] + genomes["modern_depth"], rtol=0.1)

    features = table(run / "features.tsv")
    assert features.width == 1 + 157 + 20
    data = (run / "run.abin").read_bytes()
    start = data.index(b"EMBD") + 8
    assert struct.unpack_from("<H", data, start) == (177,)
    stored = np.frombuffer(data, "<f4", 177 * len(depth), start + 2).reshape(-1, 177)
    embedded = depth["contigName"].is_in(features["contig"].implode()).to_numpy()
    np.testing.assert_allclose(stored[embedded], features.drop("contig").fill_null(0), atol=1e-4)


def test_record(run):
    record = json.loads((run / "run.json").read_text())
    assert Settings(**record["settings"]) == Settings()
    assert {"amber", "torch", "pyhmmer"} <= set(record["versions"])
    assert {"reads", "markers", "features", "embed", "graph", "cluster", "refine", "export"} <= set(
        record["seconds"]
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_same_results_at_any_thread_count(community, run, tmp_path, threads):
    bin_assembly(community / "contigs.fa", sorted(community.glob("*.bam")), tmp_path, threads=threads)
    for name in TABLES:
        assert (tmp_path / name).read_bytes() == (run / name).read_bytes(), name


def test_second_run_keeps_every_contig_once_and_no_stale_bin(community, run, tmp_path):
    output = shutil.copytree(run, tmp_path / "out")
    (output / "notes.txt").write_text("mine")
    sizes = [Contigs.from_fasta(path).at_least(700).lengths.sum() for path in run.glob("bins/*")]
    amber(
        "bin",
        *inputs_of(community),
        "--output",
        output,
        *("--epochs", 10, "--encoder-restarts", 1),
        "--min-length",
        700,
        "--min-bin-size",
        sum(sizes) // len(sizes),
    )
    files = list(output.glob("bins/*"))
    assert 0 < len(files) == len(table(output / "bin_stats.tsv")) < 6
    written = "".join(file.read_text() for file in [*files, output / "unbinned.fa"])
    assert sorted(written.split(">")) == sorted((community / "contigs.fa").read_text().split(">"))
    assert (output / "notes.txt").read_text() == "mine"


def test_an_interrupted_run_resumes(community, run, tmp_path, monkeypatch, caplog):
    def interrupt(*_):
        raise KeyboardInterrupt

    def reused(**changes):
        caplog.clear()
        bin_assembly(community / "contigs.fa", bams, tmp_path / "out", Settings(**changes), threads=2)
        return {message.split(":")[0] for message in caplog.messages if "reused" in message}

    bams = [Path(shutil.copy(bam, tmp_path)) for bam in sorted(community.glob("*.bam"))]
    caplog.set_level("INFO", "amber")
    with monkeypatch.context() as patch:
        patch.setattr("amber.workflow.refine", interrupt)
        with pytest.raises(KeyboardInterrupt):
            reused()
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".amber"]
    assert reused() == {"reads", "markers", "features", "embed", "graph", "cluster"}
    assert (tmp_path / "out/bin_confidence.tsv").read_text() == (run / "bin_confidence.tsv").read_text()
    assert reused(k=10) == {"reads", "markers", "features", "embed"}
    for bam in bams:
        bam.touch()
    assert reused(k=10) == {"markers"}


def test_published_preset(community, tmp_path):
    fewer = (
        "--epochs",
        2,
        "--leiden-restarts",
        2,
        "--hidden-layers",
        2,
        "--batch-size",
        256,
        "--encoder-restarts",
        1,
    )
    amber("bin", *inputs_of(community), "--output", tmp_path, "--preset", "published", *fewer, "--cpu")
    settings = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert (settings["hidden_dim"], settings["leiden"], settings["epochs"]) == (2048, "leidenalg", 2)
    assert Settings.of("published").encoder_restarts == 3
    assert Truth.read(community).score(read_bins(tmp_path / "contig_bins.tsv"))["MQ"] >= 4


def test_a_lone_genome_is_one_bin(community, tmp_path):
    simulate_community(tmp_path, genomes=1)
    summary = bin_assembly(
        tmp_path / "contigs.fa", [tmp_path / "lib1.bam"], tmp_path / "out", Settings(**BRIEFLY)
    )
    assert summary["tier"].to_list() == ["high"]
    assert table(tmp_path / "out/features.tsv").width == 1 + 157


def test_a_library_without_reads_leaves_the_other_evidence(community, tmp_path):
    contigs = Contigs.from_fasta(community / "contigs.fa")
    bam = write_alignments(
        tmp_path / "none.bam", {name: contigs.sequence(i) for i, name in enumerate(contigs.names)}, []
    )
    summary = bin_assembly(community / "contigs.fa", [bam], tmp_path / "out", Settings(encoder_restarts=1))
    assert summary["damage_class"].to_list() == ["undetermined"] * 6
    assert table(tmp_path / "out/damage_per_bin.tsv")["p_ancient"].is_null().all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "lengths", [(3000, 2000, 600), (3000,), (600, 700), (100,), (250_000,), (60_000, 100, 900)]
)
def test_tiny_assemblies_give_every_file(tmp_path, lengths, caplog):
    sequences = {f"<b>{n}": random_dna(length, n) for n, length in enumerate(lengths)}
    bam = write_alignments(tmp_path / "r.bam", sequences, molecules("<b>0", sequences["<b>0"], 50))
    summary = bin_assembly(write_fasta(tmp_path / "c.fa", sequences), [bam], tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} >= USUAL_FILES
    assert len(summary) == (max(lengths) > 200_000)
    assert ("No bin: no c" in caplog.text) == (len(summary) == 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--k", 0], "--k is 0; it must be from 1 to 1000"),
        (["--lr", "nan"], "--lr is nan"),
        (["--threads", 0], "--threads is 0"),
        (["--preset", "best"], "one of default, published"),
        (["--library-type", "x"], "one of auto, ds, ss"),
        (["--device", "cuda"], "no GPU"),
        (["--bam", "absent.bam"], "absent.bam: no such file"),
        (["--hmm", "absent.hmm"], "absent.hmm"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(community, tmp_path, options, cause, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = amber("bin", *inputs_of(community), "--output", tmp_path / "out", *options, check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line, (tmp_path / "out").exists()) == (1, True, False)


def test_help_loads_no_numerical_library():
    code = "import sys, amber.cli; print({'numpy', 'torch', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_the_references_flags_are_taken():
    flags = "--min-length 1200 --min-bin-size 5 --epochs 3 --batch-size 64 --lr 0.01 --temperature 0.2"
    flags += " --encoder-seed 7 --random-seed 8 --encoder-restarts 4 --leiden-restarts 5 --resolution 2"
    flags += " --hidden-dim 32 --bandwidth 0.3 --partgraph-ratio 40 --k 9 --scg-boost 3 --damage-positions 6"
    words = flags.split()
    switches = "--no-scg-infonce", "--no-damage-infonce", "--cpu", "--verbose", "--preset", "published"
    found = json.loads(amber("settings", *words, *switches).stdout)
    assert all(
        found[flag[2:].replace("-", "_")] == float(value)
        for flag, value in zip(words[::2], words[1::2], strict=True)
    )
    assert [found[name] for name in ("scg_infonce", "damage_infonce", "device", "dropout")] == [
        False,
        False,
        "cpu",
        0.2,
    ]
