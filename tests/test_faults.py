"""Runs that are killed, interrupted or out of space."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import amber, inputs_of

from amber.clustering import phases
from amber.clustering.leiden import Network
from amber.settings import Settings
from amber.workflow import bin_assembly

BRIEF = "--epochs", "20"


def results(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and ".amber" not in path.parts
    }


def started(pair, output, until, *options):
    """A run that has just logged the end of a stage."""
    command = [sys.executable, "-m", "amber", "bin", *inputs_of(pair), *BRIEF, "--output", output, *options]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    assert any(line.startswith(f"{until}: ") and line.endswith(" s\n") for line in process.stderr)
    return process


@pytest.fixture(scope="module")
def finished(pair, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    amber("bin", *inputs_of(pair), *BRIEF, "--output", folder)
    return folder


def test_killed_runs_leave_the_earlier_results_and_their_stages(pair, finished, tmp_path):
    output = shutil.copytree(finished, tmp_path / "out", ignore=shutil.ignore_patterns("stages"))
    for stage in ("reads", "refine"):
        with started(pair, output, stage) as process:
            process.kill()
        assert results(output) == results(finished)
    assert amber("bin", *inputs_of(pair), *BRIEF, "--output", output).stderr.count("reused") == 7
    assert (output / "bin_confidence.tsv").read_text() == (finished / "bin_confidence.tsv").read_text()


def test_a_second_run_is_refused_and_ctrl_c_stops_training(pair, tmp_path):
    with started(pair, tmp_path, "features", "--epochs", "10000000") as process:
        try:
            second = amber("bin", *inputs_of(pair), "--output", tmp_path, check=False)
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read().splitlines()[-1]) == (130, "amber: interrupted")
        finally:
            process.kill()
    assert (second.returncode, "another run is writing here" in second.stderr) == (1, True)
    assert not results(tmp_path)


@pytest.mark.parametrize(("command", "size"), [("bin", 2_000_000), ("damage", 5000), ("deconvolve", 100_000)])
def test_a_full_disk_gives_one_line_and_spoils_nothing(pair, finished, tmp_path, command, size):
    output = shutil.copytree(finished, tmp_path / "out") if command == "bin" else tmp_path / "out"
    before = results(output)
    done = amber(
        command,
        *inputs_of(pair),
        *BRIEF * (command == "bin"),
        "--output",
        output,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert "File too large" in done.stderr.splitlines()[-1]
    assert results(output) == before


def test_a_dead_worker_ends_the_run_and_keeps_its_stages(pair, tmp_path, monkeypatch):
    class Doomed(Network):
        def partitions(self, *_, **__):
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(phases, "Network", Doomed)
    monkeypatch.setattr(phases, "MIN_EDGE_VISITS_FOR_PROCESSES", 0)
    settings = Settings(epochs=20, leiden_restarts=2)
    with pytest.raises(ChildProcessError, match="a worker process died"):
        bin_assembly(pair / "contigs.fa", [pair / "lib1.bam"], tmp_path, settings, threads=2)
    assert (results(tmp_path), len(list(tmp_path.glob(".amber/stages/graph-*")))) == ({}, 1)
