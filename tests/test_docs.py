import os
import re
import subprocess
import sys

import pytest
from conftest import ROOT, warm_path
from helpers import table

from amber.qc.model import SPACES

pytestmark = pytest.mark.slow


def test_the_usage_examples_run(tmp_path):
    lines = re.findall(r"^\$ (.*)", (ROOT / "docs/usage.md").read_text(), re.MULTILINE)
    environment = os.environ | {"PATH": warm_path()}
    subprocess.run(["bash", "-ec", "\n".join(lines)], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "staged/bin_confidence.tsv").read_text() == (
        tmp_path / "run/bin_confidence.tsv"
    ).read_text()
    assert table(tmp_path / "qc/anomalies.tsv").row(1)[:2] == ("other", True)

    documented = (ROOT / "docs/outputs.md").read_text()
    patterns = [
        word.replace("*", r"\w+").replace("_N", r"_\d+") for word in re.findall(r"`([\w*]+)`", documented)
    ]
    for path in tmp_path.glob("*/*.tsv"):
        if path.parent.name not in ("community", "cohort") and path.stem not in (
            "contig_bins",
            "species",
            "depth",
            "detectors",
        ):
            assert path.name in documented
            assert not [name for name in table(path).columns if not re.fullmatch("|".join(patterns), name)], (
                path
            )
    assert all(f"`{space}_score`" in documented for space in SPACES)


def test_the_python_examples_run(tmp_path):
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert len(table(tmp_path / "study/bins.tsv")) == 2


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
