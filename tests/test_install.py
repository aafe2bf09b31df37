"""The package works when it is installed away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, inputs_of, program

from amber.core.compiled import SHIPPED
from amber.core.sources import PACKAGE

pytestmark = pytest.mark.slow

SHOW_COMPILING, COMPILED = {"NUMBA_DUMP_BYTECODE": "1"}, "RESUME("
GC = "from amber.sequence.contigs import Contigs; print(Contigs.from_records([('c', b'ACGT')]).gc)"
UV = [sys.executable, "-m", "uv", "--quiet"]


def git_url(folder):
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=test -c user.email= commit -m copy"):
        subprocess.run(["git", *command.split(), *["--quiet"] * (command != "add .")], cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


def installed(folder):
    install = (
        "pip",
        "install",
        "--no-deps",
        "--no-cache",
        "--python",
        sys.executable,
        "--target",
        folder / "site",
    )
    subprocess.run([*UV, *install, git_url(folder / "source")], check=True)
    return folder / "site"


def test_a_copy_installed_from_git_keeps_its_kernels_and_renews_them(tmp_path):
    site = installed(tmp_path)

    def compiles():
        environment = os.environ | SHOW_COMPILING | {"PYTHONPATH": str(site)}
        return COMPILED in subprocess.check_output([sys.executable, "-c", GC], env=environment, text=True)

    assert (compiles(), compiles()) == (True, False)
    assert any(site.rglob("*.nbi")), "the installed kernels were not the ones that ran"
    with open(site / "amber/core/arrays.py", "a") as imported:
        imported.write("# Another release.\n")
    assert compiles()


def test_a_read_only_installation_input_and_home_give_the_same_bins(community, run, tmp_path):
    isolated = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    locked = tmp_path / "locked"
    site, inputs = installed(locked), shutil.copytree(community, locked / "inputs")
    lock = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && ! touch "$0/x" && exec "$@"'
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": str(locked)} | SHOW_COMPILING

    def printed(*command):
        whole = [*isolated, "sh", "-c", lock, locked, *command]
        return subprocess.check_output(whole, cwd=tmp_path, env=environment, text=True)

    assert printed(sys.executable, "-c", GC).endswith("[0.5]\n")
    # With the kernels that `run` compiled, as an image has them.
    for kernel in PACKAGE.rglob("*.nb[ci]"):
        (copy := site / "amber" / kernel.relative_to(PACKAGE)).parent.mkdir(exist_ok=True)
        shutil.copy(kernel, copy)
    (site / "amber" / SHIPPED).touch()
    assert COMPILED not in printed(site / "bin/amber", "bin", *inputs_of(inputs), "--output", "out")
    assert (tmp_path / "out/contig_bins.tsv").read_text() == (run / "contig_bins.tsv").read_text()
    assert "Plotly" in (tmp_path / "out/report.html").read_text()
