"""The package works when it is installed away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, inputs_of, program

pytestmark = pytest.mark.slow

UNOPTIMISED = {"NUMBA_OPT": "0"}  # which compiles in half the time
UV = [sys.executable, "-m", "uv", "--quiet"]


def git_url(folder):
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=test -c user.email= commit -m copy"):
        subprocess.run(["git", *command.split(), *["--quiet"] * (command != "add .")], cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


def installed(folder):
    install = "pip", "install", "--no-deps", "--python", sys.executable, "--target", folder / "site"
    subprocess.run([*UV, *install, git_url(folder / "source")], check=True)
    return folder / "site"


def test_a_copy_installed_from_git_runs_and_keeps_its_kernels(pair, tmp_path):
    site = installed(tmp_path)
    command = [
        site / "bin/amber",
        "qc",
        "summarise",
        "--reads",
        pair / "contigs.fa",
        "--output",
        "summary.npz",
    ]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | UNOPTIMISED | {"PYTHONPATH": str(site)}, check=True
    )
    assert any(site.rglob("*.nbi")), "the installed kernels were not the ones that ran"


def test_a_read_only_installation_input_and_home_give_the_same_bins(community, run, tmp_path):
    isolated = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    locked = tmp_path / "locked"
    site, inputs = installed(locked), shutil.copytree(community, locked / "inputs")
    lock = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && ! touch "$0/x" && exec "$@"'
    command = [site / "bin/amber", "bin", *inputs_of(inputs), "--output", "out"]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": str(locked)} | UNOPTIMISED
    subprocess.run([*isolated, "sh", "-c", lock, locked, *command], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "out/contig_bins.tsv").read_text() == (run / "contig_bins.tsv").read_text()
    assert "Plotly" in (tmp_path / "out/report.html").read_text()
