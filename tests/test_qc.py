import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT, amber
from helpers import table
from hypothesis import given
from hypothesis import strategies as st

from amber.errors import AmberError
from amber.qc import svdd_training, workflow
from amber.qc.depth import root_shortfall, shrinkage
from amber.qc.model import AnomalyModel, subjects_needed
from amber.qc.profiles import Profile
from amber.qc.samples import Sample
from amber.qc.svdd import Design
from amber.qc.verdicts import judge_samples
from amber.settings import Settings

GENOMES = [
    np.random.default_rng(seed).choice(4, 20_000, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)
    for seed, gc in enumerate([0.35, 0.45, 0.55, 0.65, 0.5])
]


def write_reads(path, seed, count=3000, stranger=0.0, modern=0.0):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([20] * 4) * (1 - stranger)
    damage, length, lines = rng.normal(0.25, 0.02), rng.normal(60, 2), []
    for genome in rng.choice(5, count, p=[*shares, stranger]):
        is_modern = rng.random() < modern
        size = max(30, int(rng.lognormal(np.log(140 if is_modern else length), 0.25)))
        read = GENOMES[genome][(start := rng.integers(20_000 - size)) : start + size].copy()
        read = 3 - read[::-1] if rng.random() < 0.5 else read
        for at, base, into in ((0, 1, 3), (-1, 2, 0)):
            read[at] = into if read[at] == base and not is_modern and rng.random() < damage else read[at]
        lines.append(b">r\n" + np.frombuffer(b"ACGT", np.uint8)[read].tobytes() + b"\n")
    path.write_bytes(b"".join(lines))


def write_sheet(path, names, controls=()):
    path.write_text(
        "sample,reads,control\n" + "".join(f"{name},{name}.fa,{name in controls}\n" for name in names)
    )
    return path


NORMAL = [f"normal{n}" for n in range(24)]
ODD = {"spiked": {"stranger": 0.05}, "undamaged": {"modern": 1}, "half": {"modern": 0.5}}
DEPTHS = {f"depth{n}": {"count": count} for n, count in enumerate([150, 300, 300, 600, 1000, 20_000])}


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(svdd_training, "EPOCHS", 30)
        yield


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for seed, (name, how) in enumerate(
        ({name: {} for name in NORMAL} | ODD | DEPTHS | {"few": {"count": 5}}).items()
    ):
        write_reads(folder / f"{name}.fa", seed, **how)
    workflow.train(write_sheet(folder / "normal.csv", [*NORMAL, "spiked"], ["spiked"]), folder / "model")
    return folder


def test_anomalies_are_flagged_with_their_reasons_and_depth_alone_is_not(cohort, tmp_path):
    sheet = write_sheet(cohort / "new.csv", [*ODD, *DEPTHS, "few"])
    done = amber("qc", "score", "--model", cohort / "model", "--samples", sheet, "--output", tmp_path)
    rows = {row["sample"]: row for row in table(tmp_path / "anomalies.tsv").iter_rows(named=True)}
    assert {name for name, row in rows.items() if row["anomalous"]} == set(ODD)
    assert "3 of 10 samples are anomalous" in done.stdout
    assert rows["spiked"]["p_value"] == 1 / 25
    assert "reads are in no normal sample" in rows["spiked"]["reason"]
    assert "fragment length 1" in rows["undamaged"]["reason"]
    assert rows["few"]["reason"] == "not judged: it has no profile, and under 100 reads"


def test_screening_finds_the_modern_libraries(cohort, tmp_path):
    found = workflow.screen(write_sheet(cohort / "all.csv", [*NORMAL[:18], "undamaged", "half"]), tmp_path)
    flagged = set(found.filter("anomalous")["sample"])
    assert flagged >= {"undamaged", "half"}
    assert len(flagged) <= 4


@pytest.mark.parametrize("count", [1, 6])
def test_too_few_samples_are_told_how_many_are_needed(cohort, tmp_path, count):
    sheet = write_sheet(cohort / f"{count}.csv", NORMAL[:count])
    with pytest.raises(AmberError, match=f"needs 19 normal subjects; it has {count}"):
        workflow.train(sheet, tmp_path / "model")
    found = workflow.screen(sheet, tmp_path / "out")
    assert (len(found), found["anomalous"].any()) == (count, False)
    assert found["reason"].str.contains("needs 19 other normal subjects").all()


def test_an_update_needs_no_old_reads_and_learns_the_new(cohort, tmp_path):
    for seed in range(100, 104):
        write_reads(tmp_path / f"{seed}.fa", seed, stranger=0.05)
    model, added = tmp_path / "model", write_sheet(tmp_path / "added.csv", [100, 101, 102])
    model.write_bytes((cohort / "model").read_bytes())
    sheet = write_sheet(tmp_path / "new.csv", [103])
    before = workflow.score(model, sheet, tmp_path / "out")["novelty_score"][0]
    assert len(workflow.update(model, added).samples) == 27
    assert workflow.score(model, sheet, tmp_path / "out")["novelty_score"][0] < before / 2
    with pytest.raises(AmberError, match="100 is in the model already"):
        workflow.update(model, added)


def test_a_model_is_one_versioned_file_without_pickles(cohort):
    with np.load(cohort / "model", allow_pickle=False) as archive:
        assert json.loads(dict(archive)["header"].tobytes())["version"] == 2
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(cohort / "model").namelist())
    with pytest.raises(AmberError, match="not an AMBER stage file or model"):
        workflow.train(cohort / "normal.csv", cohort / "normal0.fa")


USUAL = np.random.default_rng(0).lognormal(0, 1.5, 60)


def profiled(name, rng, subject=None, usual=USUAL, reads=100_000, extra=0.0):
    amounts = usual * rng.lognormal(0, 0.4, len(usual))
    counts = rng.multinomial(reads, np.append(amounts / amounts.sum() * (1 - extra), extra))
    taxa = [f"species:taxon {n}" for n in np.flatnonzero(counts)]
    return Sample(
        name, subject or name, False, None, Profile("Kraken", taxa, counts[counts > 0] / reads, reads)
    )


def flagged_share(model, samples):
    return judge_samples(model, samples, model.false_alarm_rate)[0]["anomalous"].mean()


@given(st.floats(1e-4, 0.3), st.integers(10, 100_000))
def test_the_shortfall_of_a_root_is_what_counting_loses(root, reads):
    counted = np.sqrt(np.random.default_rng(0).poisson(root**2 * reads, 100_000) / reads).mean()
    (shortfall,) = root_shortfall(np.array([root]), np.array([reads]))[0]
    assert shortfall == pytest.approx(root - counted, abs=0.02 / reads**0.5)


def test_false_alarms_keep_to_the_rate_at_any_depth():
    rng = np.random.default_rng(1)
    model = AnomalyModel.fit([profiled(str(n), rng) for n in range(200)], Settings(false_alarm_rate=0.1))
    assert 0.04 < flagged_share(model, [profiled("new", rng) for _ in range(400)]) < 0.16
    assert flagged_share(model, [profiled("new", rng, reads=300) for _ in range(200)]) < 0.16
    found = judge_samples(model, [profiled("new", rng, extra=0.1)], 0.1)[0].row(0, named=True)
    assert found["anomalous"]
    assert "taxon 60 10.0% (in no normal sample)" in found["reason"].replace("10.1", "10.0").replace(
        "9.9", "10.0"
    )
    other = replace(model.samples[0].profile, source="MetaPhlAn")
    with pytest.raises(AmberError, match="cannot be compared"):
        judge_samples(model, [Sample("x", "x", False, None, other)], 0.1)


def test_samples_of_one_subject_are_held_out_together():
    rng = np.random.default_rng(2)

    def subject(name, samples):
        own = USUAL * rng.lognormal(0, 1, len(USUAL))
        return [profiled(f"{name}.{n}", rng, name, own) for n in range(samples)]

    model = AnomalyModel.fit([each for n in range(40) for each in subject(str(n), 6)], Settings())
    assert flagged_share(model, [subject("new", 1)[0] for _ in range(200)]) < 0.15


@pytest.mark.parametrize("autoencoder", [False, True])
def test_deep_svdd_does_not_collapse(monkeypatch, autoencoder):
    monkeypatch.setattr(svdd_training, "EPOCHS", 400)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 30))
    (sphere,) = svdd_training.train(
        points[:100], [np.arange(30)], [Design(0, [20, 10], 0, 0.2, autoencoder)], 0
    )
    normal, odd = (sphere.distances(points[100:] + size * rng.normal(size=(50, 30))) for size in (0, 2))
    assert np.median(odd) > np.quantile(normal, 0.9)


@given(st.floats(1e-9, 1), st.floats(1, 1e9), st.floats(1, 1e9))
def test_shrinkage_only_ever_spares_the_shallow(variance, depth, usual):
    factor = shrinkage(np.array([variance]), np.array([depth]), usual)[0, 0]
    assert min(1, np.sqrt(depth / usual)) * (1 - 1e-6) <= factor <= 1


@given(st.floats(1e-4, 0.15))
def test_the_subjects_needed_are_just_enough(rate):
    assert 1 / (subjects_needed(rate) + 1) <= rate + 1e-9
    assert 1 / subjects_needed(rate) > rate


def test_a_scored_sample_is_not_vouched_for_by_its_own_subject():
    rng = np.random.default_rng(0)
    twins = [profiled(f"twin{n}", rng, "odd", extra=0.3) for n in range(7)]
    model = AnomalyModel.fit([profiled(str(n), rng) for n in range(24)] + twins[:6], Settings())
    own, other = judge_samples(model, [twins[6], replace(twins[6], subject="another")], 0.05)[0].to_dicts()
    assert own["anomalous"]
    assert own["score"] > other["score"] + 2


def test_three_samples_get_distances_and_a_bad_profile_costs_only_its_own(tmp_path):
    for name, first in (("a", 90), ("b", 80), ("c", 10)):
        (tmp_path / name).write_text(f"k__B|s__x\t{first}\nk__B|s__y\t{100 - first}\n")
    (tmp_path / "#7").write_text("Segmentation fault\n")
    (tmp_path / "s.csv").write_text("sample,profile\n" + "".join(f"{n},{n}\n" for n in ("a", "b", "c", "#7")))
    found = workflow.screen(tmp_path / "s.csv", tmp_path / "out")
    assert table(tmp_path / "out/anomalies.tsv")["anomalous"].to_list() == [None] * 4
    assert "needs 19" in found["reason"][0]
    assert "its profile was not used" in found["reason"][3]
    nearest = table(tmp_path / "out/distances.tsv").filter(sample="a").select("other", "distance").rows()
    assert nearest == [("b", pytest.approx(0.1003, abs=1e-3)), ("c", pytest.approx(0.6325, abs=1e-3))]


def test_a_model_of_format_1_scores_and_updates(tmp_path):
    """It learned from six samples of 400 reads by `write_reads`, each with a profile."""
    model = ROOT / "tests/data/model-format-1.npz"
    write_reads(tmp_path / "normal.fa", 50, count=400)
    write_reads(tmp_path / "other.fa", 51, count=400, stranger=0.9)
    found = workflow.score(model, write_sheet(tmp_path / "new.csv", ["normal", "other"]), tmp_path / "out")
    assert found["anomalous"].to_list() == [False, True]
    assert found["novelty_score"][0] < 3 < found["novelty_score"][1]
    updated = workflow.update(model, write_sheet(tmp_path / "new.csv", ["normal"]), tmp_path / "model")
    assert (len(updated.samples), len(updated.spaces)) == (7, 4)
