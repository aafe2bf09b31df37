import json
import os
import shutil
import subprocess

import pytest
from conftest import ROOT
from helpers import table

from tools.write_schema import SCHEMA, schema

OFFLINE = {
    "NXF_OFFLINE": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "NXF_ANSI_LOG": "false",
}


def nextflow(folder, *arguments, strict=False):
    program = ROOT / f".tools/nextflow-{'25.04' if strict else '24.10'}/nextflow"
    assert program.exists(), "`make test` installs Nextflow"
    environment = (
        os.environ
        | OFFLINE
        | {"NXF_HOME": str(folder / "home"), "NXF_SYNTAX_PARSER": "v2" if strict else "v1"}
    )
    command = [program, *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_schema_follows_the_settings():
    assert json.loads(SCHEMA.read_text()) == schema(), "run tools/write_schema.py"


def test_lint(tmp_path):
    sources = "main.nf", "nextflow.config", "conf", "modules", "subworkflows", "workflows"
    done = nextflow(tmp_path, "lint", *(ROOT / source for source in sources), strict=True)
    assert (done.returncode, "had no errors" in done.stdout) == (0, True), done.stdout


def test_results_equal_those_of_amber_bin(community, run, tmp_path):
    contigs = shutil.copy(community / "contigs.fa", tmp_path / "my contigs; $(touch x).fa")
    options = "run", ROOT, "--contigs", contigs, "--bam", community / "lib*.bam", "--outdir", "out"
    done = nextflow(tmp_path, *options)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("AMBER_EMBED") == done.stdout.count("AMBER_READS") == 2
    for file in [*run.glob("*.tsv"), *run.glob("bins/*"), run / "run.abin"]:
        assert (tmp_path / "out/binning" / file.relative_to(run)).read_bytes() == file.read_bytes(), file.name

    resumed = nextflow(tmp_path, *options, "-resume")
    assert (resumed.returncode, "Submitted" in resumed.stdout) == (0, False), resumed.stdout
    (tmp_path / "out/binning/notes.txt").touch()
    assert "notes.txt: the pipeline did not write this" in nextflow(tmp_path, *options).stdout


def test_optional_steps(community, run, tmp_path):
    files = "--contigs", community / "contigs.fa", "--bam", community / "lib*.bam", "--outdir", "out"
    steps = "--runs", 2, "--encoder_restarts", 1, "--deconvolve", "--chimera", "--chimera_action", "keep"
    done = nextflow(tmp_path, "run", ROOT, *files, *steps, strict=True)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("AMBER_REFINE") == 2
    out = tmp_path / "out"
    assert (table(out / "binning/bin_stats.tsv")["stability"] > 0.95).to_list() == [True] * 6
    assert (out / "damage/damage_per_bin.tsv").read_text() == (run / "damage_per_bin.tsv").read_text()
    assert len(list(out.glob("deconvolve/ancient_bins/*.fa"))) == 5
    assert json.loads((out / "chimera/run.json").read_text())["chimera_action"] == "keep"


def test_strict_parser_and_parameters_as_strings(community, tmp_path):
    given = {"refine": "false", "k": "7", "lr": "0.01", "preset": "published"}
    given |= {"contigs": str(community / "contigs.fa"), "bam": str(community / "lib1.bam"), "outdir": "out"}
    (tmp_path / "params.json").write_text(json.dumps(given))
    done = nextflow(
        tmp_path, "run", ROOT, "-params-file", "params.json", "--deconvolve", "false", "-stub", strict=True
    )
    assert done.returncode == 0, done.stdout
    assert ("AMBER_DAMAGE" in done.stdout, "AMBER_DECONVOLVE" in done.stdout) == (True, False)
    (changed,) = tmp_path.glob("work/*/*/changed.json")
    assert json.loads(changed.read_text()) == {"refine": False, "k": 7, "lr": 0.01, "preset": "published"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--help"], "--encoder_restarts"),
        (["--contig", "x"], "--contig is not a parameter"),
        (["--k", "many"], "--k is many; it must be of type integer"),
        (["--runs", "0"], "--runs is 0; it must be at least 1"),
        (["--outdir", "out", "--contigs", "x.fa"], "--bam is required"),
        (["--outdir", "out", "--contigs", "x.fa", "--bam", "x.bam"], "x.bam: no such file"),
    ],
)
def test_parameters_are_checked_before_any_task(tmp_path, options, message):
    done = nextflow(tmp_path, "run", ROOT, *options)
    assert (message in done.stdout, "Submitted" in done.stdout) == (True, False), done.stdout
    assert done.returncode == (options != ["--help"])
