"""Runs that compute."""

import json
import re

import polars as pl
import pysam
import pytest
from conftest import ROOT, program
from helpers import table
from pipelines import bins_of, nextflow, start_nextflow, write_study

pytestmark = pytest.mark.slow


def submitted(printed):
    return sorted(re.findall(r"Submitted process > (?:\w+:)*(?:AMBER_)?(\w+) \((.*)\)", printed))


def test_one_assembly_gives_the_files_of_amber_bin(community, run, tmp_path):
    files = "--contigs", community / "contigs.fa", "--bam", community / "lib*.bam", "--outdir", "out"
    options = "run", ROOT, *files, "--marker_chunk_size", 1.2, "--skip_qc"
    tasks = [name for name, _ in submitted(nextflow(tmp_path, *options, warm=True))]
    assert tasks.count("EMBED") == tasks.count("READS") == tasks.count("MARKERS") == 2
    for file in [*run.glob("*.tsv"), *run.glob("bins/*"), run / "run.abin"]:
        assert (tmp_path / "out/binning" / file.relative_to(run)).read_bytes() == file.read_bytes(), file.name

    assert len(list(tmp_path.glob("out/catalogue/genomes/*.vcf"))) == 6
    # As a hard kill leaves a folder that was being published.
    (tmp_path / "out/binning/.amber/written.json").unlink()
    again = submitted(
        nextflow(
            tmp_path,
            *options,
            "-resume",
            "--min_confidence",
            0.6,
            "--skip_catalogue",
            "--skip_correction",
            warm=True,
        )
    )
    assert {name for name, _ in again} - {"SOFTWARE_VERSIONS"} == {"SETTINGS", "REFINE", "EXPORT", "REPORT"}
    assert len(list(tmp_path.glob("out/binning*/bin_stats.tsv"))) == 2
    (tmp_path / "out/binning/notes.txt").write_text("mine")
    printed = nextflow(tmp_path, *options, fails=True)
    assert "notes.txt: the pipeline did not write this" in printed
    assert not submitted(printed)


def test_the_test_profile_with_every_optional_step(tmp_path):
    steps = "--runs 2 --damage --deconvolve --chimera --chimera_action keep --encoder_restarts 1 --epochs 10"
    options = "run", ROOT, "-profile", "test", "--outdir", "out", *steps.split()
    assert nextflow(tmp_path, *options, strict=True, warm=True).count("AMBER_REFINE") == 4
    assert table(tmp_path / "out/study/bins.tsv")["tier"].to_list() == ["high"] * 4
    assert len(table(tmp_path / "out/qc/anomalies.tsv")) == 3
    for pattern in ("execution_trace_*.txt", "execution_timeline_*.html", "params_*.json"):
        assert any((tmp_path / "out/pipeline_info").glob(pattern)), pattern
    assert "torch" in (tmp_path / "out/pipeline_info/software_versions.yml").read_text()

    out = tmp_path / "out/assemblies/site2"
    assert (table(out / "binning/bin_stats.tsv")["stability"] > 0.95).to_list() == [True] * 2
    assert (out / "damage/damage_per_bin.tsv").read_text() == (out / "binning/damage_per_bin.tsv").read_text()
    assert len(list(out.glob("deconvolve/ancient_bins/*.fa"))) == 2
    assert json.loads((out / "chimera/run.json").read_text())["chimera_action"] == "keep"


def test_a_study_from_fastq_that_is_killed_and_grows(tmp_path):
    program("bowtie2"), program("samtools")
    sheet, out = write_study(tmp_path), tmp_path / "out"
    (tmp_path / "tiny.fa").write_text(">unrelated\n" + "ACGGT" * 200 + "\n")
    (tmp_path / "broken.txt").write_text("no profile")
    options = (
        "run",
        ROOT,
        "--input",
        sheet,
        "--outdir",
        "out",
        "--encoder_restarts",
        1,
        "--epochs",
        20,
        "-resume",
    )
    with start_nextflow(tmp_path, *options, warm=True) as process:
        assert any("AMBER_FEATURES" in line for line in process.stdout)
        process.terminate()
        process.communicate()
    assert "Cached process > AMBER:BINNING:AMBER_READS" in nextflow(tmp_path, *options, warm=True)

    bins = table(out / "study/bins.tsv")
    assert bins["assembly"].to_list() == ["<b>cave $(touch x)"] * 2 + ["tooth"] * 2
    assert bins["damage_class"].to_list() == ["ancient"] * 4
    assert ((bins["control_depth"] / bins["mean_coverage"])[2:] < 0.06).all()
    assert (bins["control_depth"][2:] > 0.05).all()
    assert table(out / "qc/anomalies.tsv")["sample"].to_list() == ["007", "1e5", "-é `touch x`", "blank"]
    (libraries,) = out.glob("assemblies/*cave*/binning/damage_per_library.tsv")
    assert table(libraries)["kind"].to_list() == ["ds", "ds-half-udg"]
    # The planted copies, and not the reads that merely start at one place.
    (mapped,) = out.glob("assemblies/tooth/mapping/%*.bam")
    assert 1900 < sum(read.is_duplicate for read in pysam.AlignmentFile(str(mapped))) < 2200
    assert not list(tmp_path.rglob("x"))

    # Reads of FASTQ files meet every species, and those of BAM files only their own assembly's.
    found = table(out / "catalogue/abundance.tsv").filter(pl.col("genome").str.starts_with("tooth"))
    assert found.filter(pl.col("sample").is_in(["007", "1e5"]))["depth"].null_count() == 4
    species = table(out / "summary/species.tsv").sort("genome")
    assert (species["-é `touch x`"] > 0.2).to_list() == [False, False, True, True]

    before = bins_of(out)
    header, *rows = sheet.read_text().splitlines()
    rows.insert(0, "empty,tiny.fa,007,,blank_1.fq.gz,,,,,broken.txt")
    sheet.write_text("\n".join([f"{header},profile", *rows]))
    printed = nextflow(tmp_path, *options, warm=True)
    assert {tag.split(":")[0] for _, tag in submitted(printed)} == {"empty", "007", "study", "species"}
    anomalies = table(out / "qc/anomalies.tsv")
    assert len(anomalies) == 4
    assert "its profile was not used" in anomalies.filter(sample="007")["reason"][0]
    assert bins_of(out) == before
    assert "No bin was found in empty" in (out / "study/report.html").read_text()
