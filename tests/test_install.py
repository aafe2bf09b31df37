"""The package works when it is installed away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, inputs_of

UV = [sys.executable, "-m", "uv", "--quiet"]


def wheel(folder):
    subprocess.run(
        [*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


def git_url(folder):
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=test -c user.email= commit -m copy"):
        subprocess.run(["git", *command.split(), *["--quiet"] * (command != "add .")], cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_copy_bins(source, community, run, tmp_path):
    site = tmp_path / "site"
    install = "pip", "install", "--no-deps", "--python", sys.executable, "--target", site
    subprocess.run([*UV, *install, source(tmp_path / "source")], check=True)
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [site / "bin/amber", "bin", *inputs_of(community), "--output", "out"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert any(site.rglob("*.nbi")), "the installed kernels were not the ones that ran"
    assert (tmp_path / "out/contig_bins.tsv").read_text() == (run / "contig_bins.tsv").read_text()
