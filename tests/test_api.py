import inspect
import re
import subprocess
import sys

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import amber
from amber.core.names import encoded


def test_the_package_loads_a_command_only_when_it_is_asked_for():
    code = "import sys, amber; print({'numpy', 'torch', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", sorted(set(amber.__all__) - {"AmberError", "Settings"}))
def test_each_command_is_documented(name):
    function = getattr(amber, name)
    assert f"`{name}`" in (ROOT / "docs/python.md").read_text()
    explained = set(re.findall(r"^    (\w+): ", inspect.getdoc(function), re.MULTILINE))
    assert explained == set(inspect.signature(function).parameters) - {"settings", "threads"}


def test_commands_take_paths_as_text(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contigs, bam, truth = (str(pair / name) for name in ("contigs.fa", "lib1.bam", "truth.tsv"))
    assert len(amber.resolve_runs(contigs, [truth], "resolved", [bam])) == 2
    assert len(amber.assess_damage(contigs, bam, "damage", "resolved")) == 2
    assert amber.deconvolve_reads(contigs, [bam], "strains", "resolved")["ancient_called"].sum() > 0
    assert len(amber.clean_chimeras(contigs, [bam], "chimeras", "resolved")) < 3
    assert len(amber.find_seeds(contigs, "seeds", "resolved")) == 2
    assert len(amber.report_study("study", ["resolved"])) == 2
    (tmp_path / "sheet.csv").write_text(f"sample,reads\none,{bam}\n")
    assert amber.qc_screen("sheet.csv", "qc")["sample"].to_list() == ["one"]
    with pytest.raises(amber.AmberError, match="needs 19 normal"):
        amber.qc_train("sheet.csv", "model.npz")
    with pytest.raises(amber.AmberError, match=r"absent\.bam: no such file"):
        amber.bin_assembly(contigs, ["absent.bam"], "run")


@given(st.text(min_size=1), st.text(min_size=1))
def test_encoded_names_are_safe_and_distinct(one, other):
    assert re.fullmatch(r"[\w%][\w%.-]*", encoded(one), re.ASCII)
    assert (encoded(one) == encoded(other)) == (one == other)


def test_help_shows_a_dozen_settings_and_help_all_the_rest():
    from conftest import amber as run

    def shown(option):
        text = run("bin", option, env={"COLUMNS": "200"}).stdout
        return {name for name in vars(amber.Settings()) if f"--{name.replace('_', '-')} " in text}

    assert len(shown("--help")) == 12
    assert {"hidden_dim", "regroup", "leiden", "min_length"} <= shown("--help-all")
