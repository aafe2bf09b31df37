import json
import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from conftest import ROOT, amber, inputs_of, program
from helpers import table
from playwright.sync_api import sync_playwright

from amber.assess import assess_bins
from amber.core.tables import write_table
from amber.damage.workflow import assess_damage
from amber.errors import AmberError
from amber.report.workflow import report_run, report_study
from amber.simulate.study import simulate_study

pytestmark = pytest.mark.slow

CONTIG = "</script><img/src=x/onerror=alert(1)>"
SAMPLE = "<b id=bold>s</b>&amp;"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture
def opened(browser):
    """Opens a report, which must make no error, dialog or request."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url)
    )

    def open_report(folder):
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        return page

    yield open_report
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def study(community, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    odd = shutil.copytree(run, folder / "odd")
    contigs = table(odd / "contig_map.tsv").with_columns(contig=pl.lit(CONTIG))
    contigs.write_csv(odd / "contig_map.tsv", separator="\t", quote_style="never")
    amber("damage", *inputs_of(community)[:4], "--bins", run, "--output", folder / "blank")
    rows = [("<i>/a", "odd", SAMPLE, ""), ("<i>/a", "odd", "007", ""), ("<i>/a", "blank", "blank", "true")]
    rows += [("a.fa", run, "NA", ""), ("a.fa", run, "007", "")]
    (folder / "libraries.csv").write_text(
        "assembly,run,sample,control\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows)
    )
    scores = {"p_value": [0.01, 0.5], "kmers_score": [5.0, 0], "taxonomy_score": [np.nan] * 2}
    scores |= {"novelty_score": [1.0, 1], "damage_score": [0.0, 0], "score": [5.0, 1], "threshold": [2.0, 2]}
    flags = {
        "sample": [SAMPLE, "007"],
        "anomalous": [True, False],
        "reason": [CONTIG, "fine"],
        "control": [False] * 2,
    }
    write_table(folder / "anomalies.tsv", flags | scores)
    amber(
        "report",
        "--libraries",
        "libraries.csv",
        "--anomalies",
        "anomalies.tsv",
        "--output",
        "out",
        cwd=folder,
    )
    return folder / "out"


def test_a_run_ends_with_a_report(run, opened):
    page = opened(run)
    assert page.inner_text("#genomes") == "6"
    assert page.locator("#bins tbody tr").first.bounding_box()["y"] < 720
    page.click("#bins th:has-text('GC %')")
    shown = [float(cell) for cell in page.locator("#bins td:nth-child(10)").all_inner_texts()]
    assert shown == pytest.approx(
        (100 * table(run / "bin_stats.tsv")["mean_gc"]).sort(descending=True), abs=0.06
    )

    mixed = table(run / "damage_per_bin.tsv").filter(damage_class="mixed")["bin"][0]
    page.click(f"#bins td:text-is('{mixed}')")
    curves = table(run / "damage_curves.tsv").filter(bin=mixed, library="lib2.bam", end="5p")
    observed, _, fit = page.evaluate(
        "document.querySelectorAll('.smiley')[1].data.slice(0, 3).map(trace => trace.y)"
    )
    assert observed == pytest.approx(curves["c_to_t"].to_list())
    assert fit[0] == pytest.approx(observed[0], abs=0.015)
    assert page.evaluate("document.querySelector('.lengths').data.map(trace => trace.name)") == [
        "ancient",
        "modern",
    ]
    assert page.locator("#map .point").count() > len(table(run / "contig_map.tsv")) > 300

    first, second = page.evaluate(
        "[...document.querySelectorAll('.smiley')].map(plot => plot.layout.yaxis.range)"
    )
    assert first == second

    page.locator(".smiley").first.hover()
    with page.expect_download() as download:
        page.locator(".smiley .modebar-btn").first.click()
    assert download.value.suggested_filename == f"amber_{mixed}_lib1_bam_damage.svg"
    assert f"{mixed}, lib1.bam" in download.value.path().read_text()


def test_the_map_keeps_bins_together(run):
    contigs = table(run / "contig_map.tsv")
    places, bins = contigs.select("x", "y").to_numpy(), contigs["bin"].to_numpy()
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert (bins[nearest] == bins).mean() > 0.95


def test_names_stay_text(study, opened):
    page = opened(study)
    page.select_option("#bin", label="<i>/a bin_1")
    page.evaluate("Plotly.Fx.hover('map', [{curveNumber: 1, pointNumber: 0}])")
    assert CONTIG in page.text_content("#map .hovertext")
    assert page.locator("#anomalies tbody tr").first.locator("td").all_inner_texts()[::6] == [SAMPLE, CONTIG]
    assert page.text_content("#scores .xtick") == SAMPLE
    assert page.locator("#libraries h3").all_inner_texts() == [SAMPLE, "007"]
    assert page.locator("#bold, img, body i").count() == 0


def test_a_studys_table_and_folder(study, run):
    bins = table(study / "bins.tsv")
    assert {path.stem for path in study.glob("bins/*.fa")} == set(bins["bin"])
    assert (study / "bins/%3Ci%3E%2Fa_bin_2.fa").read_bytes() == (run / "bins/bin_2.fa").read_bytes()
    assert bins["anomalous_samples"].to_list() == [SAMPLE] * 6 + [None] * 6
    own = table(run / "damage_per_bin_library.tsv").group_by("bin", maintain_order=True)
    assert bins["control_depth"].to_list() == own.first()["depth"].to_list() + [None] * 6
    assert own.agg(pl.sum("depth"))["depth"].to_list() == pytest.approx(bins["mean_coverage"][:6], abs=0.001)


def test_multiqc_reads_the_custom_content(study, tmp_path):
    command = [ROOT / ".tools/multiqc/bin/multiqc", study, "--no-version-check", "--no-ai", "--strict"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)}, check=True)
    found = json.loads((tmp_path / "multiqc_data/multiqc_data.json").read_text())["report_saved_raw_data"]
    assert sorted(len(rows) for name, rows in found.items() if "amber" in name) == [2, 12]
    assert any(key.startswith("bin_6 of a") for rows in found.values() for key in rows)
    assert "<b id=bold>" not in (tmp_path / "multiqc_report.html").read_text()


def test_a_thousand_bins_in_fifty_libraries_stay_small(run, tmp_path, opened):
    rng = np.random.default_rng(0)
    names = pl.DataFrame({"bin": [f"bin_{n + 1}" for n in range(1000)]})
    libraries = pl.DataFrame({"library": [f"library_{n}.bam" for n in range(50)]})
    for path in run.glob("*.tsv"):
        rows = table(path)
        for keys, first in ((names, "bin_1"), (libraries, "lib1.bam")):
            if (key := keys.columns[0]) in rows.columns and "contig" not in rows.columns:
                rows = keys.join(rows.filter(pl.col(key) == first).drop(key), how="cross")
        write_table(tmp_path / path.name, rows)
    contigs = table(tmp_path / "contig_map.tsv").sample(12_000, with_replacement=True, seed=0)
    contigs.with_columns(names.sample(12_000, with_replacement=True, seed=0), x=rng.random(12_000)).write_csv(
        tmp_path / "contig_map.tsv", separator="\t"
    )
    shutil.copy(run / "run.json", tmp_path)
    report_run(tmp_path, "large")
    assert (tmp_path / "report.html").stat().st_size < 15e6
    page = opened(tmp_path)
    assert page.locator("#bins tbody tr").count() == 1000
    page.fill("#filter", "bin_1")
    assert page.inner_text("#count") == "1 of 1000 bins"


def test_runs_without_bins_reads_or_a_map(community, run, tmp_path, opened):
    contigs = "--contigs", community / "contigs.fa"
    amber("resolve", *contigs, "--runs", run, "--output", tmp_path / "none", "--min-bin-size", 10**7)
    assert opened(tmp_path / "none").inner_text("#genomes") == "0"
    amber("resolve", *contigs, "--runs", run, "--output", tmp_path / "unread")
    # As a run was stored before there were reports.
    old = shutil.copytree(run, tmp_path / "old", ignore=shutil.ignore_patterns("contig_map.tsv"))
    table(old / "damage_per_bin_library.tsv").drop("depth", "background").write_csv(
        old / "damage_per_bin_library.tsv", separator="\t"
    )
    assert len(report_study(tmp_path / "out", [tmp_path / "none", tmp_path / "unread", old])) == 12
    page = opened(tmp_path / "out")
    for assembly in ("old", "unread"):
        page.select_option("#bin", label=f"{assembly} bin_1")
        assert bool(page.inner_text("#verdict")) == (assembly == "old")
    with pytest.raises(AmberError, match="not a finished run"):
        report_study(tmp_path / "other", [community])


def test_a_blank_of_other_bins_is_refused(run, tmp_path):
    shutil.copytree(run, tmp_path / "blank", ignore=shutil.ignore_patterns(".amber"))
    path = tmp_path / "blank/damage_per_contig.tsv"
    path.write_text(path.read_text().replace("\tbin_1\t", "\tbin_2\t", 1))
    (tmp_path / "sheet").write_text(f"assembly,run,sample,control\na,{run},x,\na,{run},y,\na,blank,z,true\n")
    done = amber("report", "--libraries", tmp_path / "sheet", "--output", tmp_path / "out", check=False)
    assert "made for other bins" in done.stderr


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A study of five assemblies and a blank, whose last sample is modern, from bins to report."""
    folder = tmp_path_factory.mktemp("cohort")
    simulate_study(data := folder / "data", genomes=4, samples=5, undamaged=1, depth=6)
    names, rows = [f"sample{number}" for number in range(1, 6)], ["assembly,run,sample,control"]
    for name in names:
        contigs, bins = data / name / "contigs.fa", data / name / "truth.tsv"
        if name == "sample1":
            table(bins).select("contig", bin=pl.lit("blend")).write_csv(bins := folder / "blend.csv")
        assess_bins(contigs, bins, folder / name, data / name / "reads.bam")
        assess_damage(contigs, data / name / "blank.bam", folder / f"{name}_blank", bins)
        rows += [f"{name},{name},{name},", f"{name},{name}_blank,blank,true"]
    (folder / "libraries.csv").write_text("\n".join(rows))
    reads = "".join(f"{name},data/{name}/reads.fq.gz,\n" for name in names)
    (folder / "samples.csv").write_text(f"sample,reads,control\n{reads}blank,data/blank.fq.gz,true")
    amber("qc", "screen", "--samples", "samples.csv", "--false-alarm-rate", 0.2, "--output", "qc", cwd=folder)
    amber("catalogue", "--libraries", "libraries.csv", "--output", "catalogue", cwd=folder)
    given = "--libraries", "libraries.csv", "--anomalies", "qc", "--catalogue", "catalogue"
    amber("report", *given, "--output", "study", cwd=folder)
    return folder / "study"


def column(page, number, name="bins"):
    return page.locator(f"#{name} tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_a_study_shows_its_species_its_flag_and_its_methods(cohort, opened):
    page, bins = opened(cohort), table(cohort / "bins.tsv")
    assert "sample5" in page.locator("#anomalies tr:has(.warning) td:first-child").all_inner_texts()
    assert len(column(page, 1, "species")) == bins["species_cluster"].n_unique()
    ancient, modern = ((bins["damage_class"] == age).sum() for age in ("ancient", "modern"))
    assert re.search(rf"{ancient} ancient.*\b{modern} modern", page.inner_text(".answers"), re.DOTALL)
    methods = page.inner_text("#methods")
    cited, listed = (re.findall(r"\[(\d)\]", part) for part in methods.split("[1] Fernandez"))
    assert list(dict.fromkeys(cited)) == ["1", *listed]
    assert "6 samples were screened" in methods
    assert "were not changed" in methods
    assert max(page.evaluate("quality.data.flatMap(trace => trace.y)")) == 25 < bins["contamination"].max()

    page.select_option("#assembly", "sample3")
    assert column(page, 2) == ["sample3"] * 2
    assert page.evaluate("quality.data.flatMap(trace => trace.x).length") == 2
    assert page.inner_text("#verdict").startswith("sample3 ")


def test_the_table_filters_sorts_and_saves(cohort, opened):
    page, bins = opened(cohort), table(cohort / "bins.tsv")
    for text, test in {
        "modern": pl.col("damage_class") == "modern",
        "ancient depth>5": (pl.col("damage_class") == "ancient") & (pl.col("mean_coverage") > 5),
        "gc=40-60": pl.col("mean_gc").is_between(0.4, 0.6),
        ">90": pl.col("completeness") > 90,
        "archaea": pl.lit(False),
    }.items():
        page.fill("#filter", text)
        assert page.inner_text("#count") == f"{len(bins.filter(test))} of {len(bins)} bins", text
    assert page.is_visible("#none")

    page.fill("#filter", "ancient")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    assert (page.input_value("#filter"), set(column(page, 6))) == ("ancient", {"ancient"})
    page.click("#bins th:has-text('Mbp')")
    with page.expect_download() as download:
        page.click("#save")
    expected = bins.filter(damage_class="ancient").sort("total_bp", descending=True)
    saved = table(download.value.path())
    assert (saved.columns, saved["total_bp"].to_list()) == (bins.columns, expected["total_bp"].to_list())
    assert set(saved.select("bin", "mean_coverage").rows()) == set(
        expected.select("bin", "mean_coverage").rows()
    )

    page.locator("#bins tbody tr:visible").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert page.input_value("#bin") == saved["bin"][1]


def test_sorting_by_quality_and_printing(run, tmp_path, opened):
    tiers = pl.DataFrame({"bin": [f"bin_{n}" for n in range(60)], "tier": ["low", "medium", "high"] * 20})
    write_table(
        tmp_path / "bin_stats.tsv",
        tiers.join(table(run / "bin_stats.tsv").drop("bin", "tier").head(1), how="cross"),
    )
    shutil.copy(run / "run.json", tmp_path)
    report_run(tmp_path, "many")
    page = opened(tmp_path)
    page.click("#bins th:has-text('Mbp')")
    page.locator("#bins tbody tr").last.scroll_into_view_if_needed()
    page.click("#bins th:has-text('Quality')")
    assert column(page, 3)[::20] == ["high", "medium", "low"]
    assert page.evaluate("document.querySelector('.scroll').scrollTop") == 0
    page.emulate_media(media="print")
    assert (
        page.locator(".scroll").first.bounding_box()["height"]
        >= page.locator("#bins").bounding_box()["height"]
    )
