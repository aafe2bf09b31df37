"""Real runs under each engine: `make test-docker`, `make test-apptainer` and `make test-slurm`."""

import os
import shutil
import subprocess

import engines
import pytest
from conftest import ROOT
from helpers import table
from pipelines import bins_of, nextflow, write_study

from amber import __version__

pytestmark = pytest.mark.engine
IMAGES = "features", "encoder", "clustering", "qc", "mapping", "report"


@pytest.fixture
def agrees(tmp_path):
    """Checks that a run with some options gives the bins of one without."""
    engines.debian("bowtie2", "samtools")
    shutil.copytree(ROOT, tmp_path / "amber", ignore=shutil.ignore_patterns(".*", "sif", "demo", "work"))
    (tmp_path / "amber/.venv").symlink_to(ROOT / ".venv")
    study = "run", "amber", "--input", write_study(tmp_path), "--deconvolve", "--chimera"
    study += "--encoder_restarts", 1, "--epochs", 20

    def check(*options, config="", env=None):
        (tmp_path / "site.config").write_text(config)
        nextflow(tmp_path, *study, "--outdir", "out", "-c", "site.config", "-w", "engine", *options, env=env)
        nextflow(tmp_path, *study, "--outdir", "plain", warm=True)
        assert len(bins_of(tmp_path / "out")) == 4
        assert bins_of(tmp_path / "out") == bins_of(tmp_path / "plain")
        assert len(table(tmp_path / "out/qc/anomalies.tsv")) == 4
        return [path.read_text() for path in tmp_path.glob("engine/*/*/.command.run")]

    return check


def build(engine, env):
    subprocess.run([ROOT / "containers/build.sh", engine, *IMAGES], env=os.environ | env, check=True)


def test_docker(agrees, tmp_path):
    with engines.docker() as env:
        build("docker", env)
        # As a user that the images do not know, on a read-only file system.
        tmp_path.chmod(0o755)
        config = "process.containerOptions = '--read-only --user 12345:12345 --env NUMBA_DUMP_BYTECODE=1'\n"
        config += "process.beforeScript = 'chmod 777 .'"
        scripts = agrees("-profile", "docker", config=config, env=env)
        assert all("docker run" in script for script in scripts)
        printed = {path: path.read_text() for path in tmp_path.glob("engine/*/*/.command.out")}
        assert not {path: text for path, text in printed.items() if "RESUME(" in text}, "a task compiled"
        for image in IMAGES:
            lacks = "python -c 'import torch'" if image not in ("encoder", "qc") else "bowtie2 --version"
            run = "docker", "run", "--rm", "--network=none", f"amber-{image}:{__version__}", "sh", "-c"
            assert engines.works(*run, f"ps && ! {lacks}", env=os.environ | env)
        options = (
            "--contigs",
            "cave/contigs.fa",
            "--bam",
            "cave/lib1.bam",
            "--runs",
            2,
            "--outdir",
            "resolved",
        )
        nextflow(tmp_path, "run", "amber", "-profile", "docker", *options, env=env)
        assert len(bins_of(tmp_path / "resolved")) == 2


def test_apptainer(agrees, tmp_path):
    path = f"{engines.apptainer_folder()}:{engines.DEBIAN_FIRST}"
    with engines.docker() as env:
        quick = {"APPTAINER_MKSQUASHFS_ARGS": "-comp zstd -Xcompression-level 1"}
        build("apptainer", env | quick | {"PATH": path, "SIF_DIR": str(tmp_path / "sif")})
    config = "apptainer.runOptions = '--no-privs'" * (os.geteuid() == 0)
    scripts = agrees("-profile", "apptainer", "--sif_dir", "sif", config=config, env={"PATH": path})
    assert all("apptainer exec" in script for script in scripts)


def test_slurm(agrees):
    config = "process.resourceLimits = [cpus: 1, memory: 4.GB]\nexecutor.pollInterval = '1s'"
    with engines.slurm() as env:
        scripts = agrees("-profile", "slurm", config=config, env=env)
    assert all("#SBATCH" in script for script in scripts)
