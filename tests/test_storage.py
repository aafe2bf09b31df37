import numpy as np
import pytest
from conftest import ROOT, shared
from helpers import contigs_of, markers_of
from hypothesis import given
from hypothesis import strategies as st

from amber.core import storage
from amber.core.folder import OutputFolder
from amber.errors import AmberError
from amber.formats.abin import read_abin, write_abin
from amber.markers.quality import Markers
from amber.sequence.binning import Binning

MARKERS = markers_of([[0, 2], [], [1]], 3)


def test_a_stage_survives_saving(tmp_path):
    MARKERS.save(tmp_path / "m")
    loaded = Markers.load(tmp_path / "m", MARKERS.digest)
    assert (loaded.sets, loaded.hit_marker.tolist()) == (MARKERS.sets, [0, 2, 1])


def test_a_stage_file_of_format_1_opens():
    loaded = Markers.load(ROOT / "tests/data/markers-format-1.npz")
    assert (loaded.sets, loaded.hit_marker.tolist()) == (MARKERS.sets, [0, 2, 1])


def test_wrong_stage_files_are_refused(tmp_path, monkeypatch):
    MARKERS.save(path := tmp_path / "m")
    with pytest.raises(AmberError, match="other contigs"):
        Markers.load(path, "another digest")
    with pytest.raises(AmberError, match="where Binning is needed"):
        Binning.load(path)
    monkeypatch.setattr(storage, "FORMAT_VERSION", 0)
    with pytest.raises(AmberError, match="newer AMBER"):
        Markers.load(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(AmberError, match="not an AMBER stage file"):
        Markers.load(path)


def test_a_stage_never_replaces_another_kind_of_file(tmp_path):
    (tmp_path / "contigs.fa").write_text(">a\nACGT\n")
    with pytest.raises(AmberError):
        MARKERS.save(tmp_path / "contigs.fa")
    assert (tmp_path / "contigs.fa").read_text() == ">a\nACGT\n"


def fill(folder, files, fail=False):
    with folder.claimed() as staging:
        for name in files:
            (staging / name).write_text(str(files))
        if fail:
            raise AmberError("bad input")


def test_a_failed_run_leaves_what_was_there(tmp_path):
    folder = OutputFolder(tmp_path / "out", "bin", ("*.fa",))
    with pytest.raises(AmberError, match="bad input"):
        fill(folder, ["a.fa"], fail=True)
    assert not folder.path.exists()
    fill(folder, ["a.fa"])
    with pytest.raises(AmberError, match="bad input"):
        fill(folder, ["a.fa", "b.fa"], fail=True)
    assert [file.read_text() for file in folder.path.rglob("*.fa")] == ["['a.fa']"]


def test_a_name_with_two_dots_is_still_the_runs_own(tmp_path):
    folder = OutputFolder(tmp_path, "bin", ("*.fa",))
    fill(folder, ["a..b.fa"])
    fill(folder, ["c.fa"])
    assert [file.name for file in tmp_path.glob("*.fa")] == ["c.fa"]


def test_folders_that_would_lose_something_are_refused(tmp_path):
    folder = OutputFolder(tmp_path, "bin", ("*.fa",))
    fill(folder, ["a.fa"])
    with pytest.raises(AmberError, match="input would be replaced"):
        folder.check([tmp_path / "a.fa"])
    with pytest.raises(AmberError, match="results of amber bin"):
        OutputFolder(tmp_path, "damage", ()).check()
    with folder.claimed(), pytest.raises(AmberError, match="another run"):
        fill(folder, [])
    (tmp_path / "theirs.fa").touch()
    with pytest.raises(AmberError, match=r"theirs.fa: amber bin did not write this"):
        folder.check()


NAMES = st.lists(st.text("ab|é7", min_size=1), min_size=1, max_size=6, unique=True)


def written_run(folder, names):
    labels = np.arange(len(names)) - 1
    write_abin(folder / "run.abin", contigs_of(dict.fromkeys(names, "ACG")), labels, MARKERS)
    return folder / "run.abin", labels.tolist()


@given(NAMES)
def test_abin_round_trip(tmp_path_factory, names):
    path, labels = written_run(tmp_path_factory.mktemp("abin"), names)
    found = read_abin(path)
    assert (found.names, found.labels.tolist(), set(found.lengths)) == (names, labels, {3})


@given(st.integers(0, 130), st.binary(max_size=6), st.booleans())
def test_corrupt_abin_is_refused_or_read_whole(tmp_path_factory, at, junk, truncate):
    path, _ = written_run(tmp_path_factory.mktemp("abin"), ["a", "bb", "c"])
    data = path.read_bytes()
    path.write_bytes(data[:at] + junk + (b"" if truncate else data[at + len(junk) :]))
    try:
        found = read_abin(path)
    except AmberError:
        return
    assert len(found.names) == len(found.labels) == len(found.lengths)


def test_the_references_abin():
    folder = shared("real/reference-amber")
    stored = read_abin(folder / "run.abin")
    rows = dict(line.split("\t")[:2] for line in (folder / "contig_bins.tsv").read_text().splitlines())
    pairs = {
        (label, rows[name]) for name, label in zip(stored.names, stored.labels, strict=True) if label >= 0
    }
    assert (len(stored.names), (stored.labels >= 0).sum(), len(pairs)) == (507, 294, 5)
