"""Whatever stops a run, the old results or the new are whole, and nothing else is lost."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import contigs_of, markers_of, molecules, random_dna, sam, write_alignments, write_fasta

from amber.core.compiled import kernel
from amber.core.folder import OutputFolder
from amber.core.publishing import LEDGER, check_finished
from amber.deconvolve import spool
from amber.deconvolve.segments import SEGMENT
from amber.errors import AmberError
from amber.formats import abin
from amber.reads.evidence import ReadEvidence
from amber.sequence.binning import Binning
from amber.sequence.bins import Bins
from amber.settings import Settings
from amber.workflow import bin_assembly

OLD = {"run.json": "old", "table.tsv": "old", "bins/1.fa": "old", "bins/2.fa": "old"}
NEW = {"run.json": "new", "table.tsv": "new", "bins/1.fa": "new", "bins/3.fa": "new"}


def publish(path, files):
    folder = OutputFolder(path, "bin", ("bins/*", "*.tsv"))
    folder.check()
    with folder.claimed() as staging:
        (staging / "bins").mkdir()
        for name, text in files.items():
            (staging / name).write_text(text)


def contents(path):
    return {
        str(f.relative_to(path)): f.read_text()
        for f in (*path.glob("*"), *path.glob("bins/*"))
        if f.is_file()
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_publishing_may_be_stopped_at_every_step(tmp_path, stop):
    seen = set()
    for step in itertools.count():
        publish(out := tmp_path / str(step), OLD)
        if not (child := os.fork()):
            calls = itertools.count()

            def watch(event, _, calls=calls, step=step):
                if event in ("os.rename", "os.remove", "os.mkdir", "open") and next(calls) == step:
                    signal.raise_signal(stop)

            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.addaudithook(watch)
            try:
                publish(out, NEW)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        if stop == signal.SIGKILL:
            shown = {name: text for name, text in contents(out).items() if ".amber-" not in name}
            assert "run.json" not in shown or shown in (OLD, NEW)
            check_finished(out)
        assert contents(out) in (OLD, NEW), step
        seen.add(contents(out)["run.json"])
        publish(out, NEW)
        assert contents(out) == NEW
        if not status:
            break
    assert seen == {"old", "new"}
    assert step > 15


@pytest.mark.parametrize("is_full", [False, True])
def test_a_subfolder_may_be_on_another_disk(tmp_path, monkeypatch, is_full):
    (tmp_path / "out").mkdir()
    (tmp_path / "disk").mkdir()
    (tmp_path / "out/bins").symlink_to(tmp_path / "disk")
    publish(tmp_path / "out", OLD)

    def failing(number):
        def fail(*_, **__):
            raise OSError(number, os.strerror(number))

        return fail

    monkeypatch.setattr(os, "rename", failing(18))
    if is_full:
        monkeypatch.setattr(shutil, "copyfile", failing(28))
        with pytest.raises(OSError, match="No space"):
            publish(tmp_path / "out", NEW)
    else:
        publish(tmp_path / "out", NEW)
    assert contents(tmp_path / "out") == (OLD if is_full else NEW)


def test_an_empty_ledger_costs_nothing(tmp_path):
    publish(tmp_path, OLD)
    (tmp_path / LEDGER).write_text("")
    publish(tmp_path, NEW)
    assert (contents(tmp_path), contents(next(tmp_path.glob(".amber/earlier-*")))) == (NEW, OLD)


def test_an_input_that_changes_is_noticed(tmp_path):
    (bam := tmp_path / "reads.bam").write_text("one")
    (folder := OutputFolder(tmp_path / "out", "bin", ())).check([bam])
    with pytest.raises(AmberError, match="changed during the run"), folder.claimed():
        bam.write_text("another")
    assert not folder.path.exists()


def test_finished_stages_and_other_files_in_the_stage_folder_are_kept(tmp_path, caplog):
    sequences = {"c": random_dna(3000)}
    lines, contigs = molecules("c", sequences["c"], 3000), write_fasta(tmp_path / "c.fa", sequences)
    bams = [write_alignments(tmp_path / f"{name}.bam", sequences, lines) for name in "ab"]
    whole = bams[1].read_bytes()
    bams[1].write_bytes(whole[:-2000] + bytes(100) + whole[-1900:])
    with pytest.raises(AmberError, match="corrupt"):
        bin_assembly(contigs, bams, tmp_path / "out")
    (stages := tmp_path / "out/.amber/stages").rename(tmp_path / "scratch")
    stages.symlink_to(tmp_path / "scratch")
    (stages / "thesis.txt").write_text("mine")
    bams[1].write_bytes(whole)
    with caplog.at_level("INFO", "amber"):
        bin_assembly(contigs, bams, tmp_path / "out")
    assert caplog.text.count("reads: reused") == 1
    assert (tmp_path / "scratch/thesis.txt").read_text() == "mine"


def test_sigterm_leaves_no_temporary_file(community, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    given = (
        "--contigs",
        community / "contigs.fa",
        "--bam",
        community / "lib1.bam",
        "--output",
        tmp_path / "out",
    )
    command = [sys.executable, "-m", "amber", "deconvolve", *given]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        while process.poll() is None and not list(tmp_path.glob("out/.amber/staging/*")):
            time.sleep(0.01)
        process.terminate()
    assert (process.returncode, list(tmp_path.rglob("*"))) == (143, [scratch])


def test_a_linked_private_file_is_replaced_in_place(tmp_path):
    Binning("", np.zeros(1), np.zeros(1)).save(real := tmp_path / "real.npz")
    real.chmod(0o640)
    (link := tmp_path / "link.npz").symlink_to(real)
    Binning("", np.ones(2), np.ones(2)).save(link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(Binning.load(real).labels)) == (
        True,
        0o640,
        2,
    )


def doubled(value):
    return 2 * value


def test_a_full_or_damaged_kernel_cache_does_not_stop_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    assert kernel(doubled)(1) == 2
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", full)
    assert kernel(doubled)(2) == 4


def test_long_bin_names_get_distinct_files(tmp_path):
    contigs = contigs_of({"a": "AC", "b": "GT"})
    Bins(contigs, ["é" * 100 + end for end in "ab"], [np.array([0]), np.array([1])]).write_each(
        tmp_path / "bins", contigs
    )
    assert sorted(map(Path.read_text, (tmp_path / "bins").iterdir())) == [">a\nAC\n", ">b\nGT\n"]


def test_values_too_large_for_one_chunk_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(abin, "MAX_CHUNK", 20)
    monkeypatch.setattr(abin, "ROWS_AT_ONCE", 2)
    values, contigs = np.arange(6, dtype="<f4").reshape(3, 2), contigs_of(dict.fromkeys("abc", "A"))
    abin.write_abin(
        tmp_path / "run", contigs, np.zeros(3, int), markers_of([[]] * 3, 1), (np.arange(3), values)
    )
    chunks = (tmp_path / "run").read_bytes()[: -abin.CHUNK.size].split(b"EMBP")[1:]
    assert b"".join(chunk[6:] for chunk in chunks) == values.tobytes()
    assert abin.read_abin(tmp_path / "run").names == list("abc")


def test_a_read_whose_cigar_lies_in_a_tag_counts(tmp_path):
    sequences = {"c": random_dna(120_000)}
    bases = "".join(sequences["c"][at : at + 2] for at in range(0, 105_000, 3))
    bam = write_alignments(tmp_path / "r.bam", sequences, [sam("c", 0, bases, cigar="2M1D" * 34_999 + "2M")])
    assert ReadEvidence.from_file(bam, contigs_of(sequences), Settings()).depth[0] == 70_000 / 120_000


def test_only_a_pile_of_reads_is_thinned(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_SEGMENTS_PER_WINDOW", 1000)
    monkeypatch.setattr(spool, "SEGMENTS_AT_ONCE", 7000)
    runs = np.zeros(50_100, SEGMENT)
    runs["molecule"], runs["length"], runs["site"][:100] = np.arange(len(runs)), 50, 5000
    (files := spool.Spool(tmp_path, np.array([0, 10_000]))).add_segments(runs)
    sites = files.take_segments(0)["site"]
    assert ((sites == 5000).sum(), (sites == 0).sum()) == (100, pytest.approx(1000, rel=0.2))
