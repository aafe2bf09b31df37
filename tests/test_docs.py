import re
import shlex
import subprocess
import sys

from conftest import ROOT, amber


def test_the_usage_examples_run(tmp_path):
    text = (ROOT / "docs/usage.md").read_text()
    for line in re.findall(r"^\$ amber (.*)", text, re.MULTILINE):
        amber(*shlex.split(line), cwd=tmp_path)
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "staged/bin_confidence.tsv").read_text() == (
        tmp_path / "run/bin_confidence.tsv"
    ).read_text()
    assert (tmp_path / "damage3/run.json").exists()
