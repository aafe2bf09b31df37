import atexit
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from amber.simulate.community import simulate_community

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Enough training for two genomes that differ in GC content.
BRIEFLY = {"encoder_restarts": 1, "epochs": 20}
ROOT = Path(__file__).parent.parent
# Public data that lies beside the checkout, where there is any.
SHARED = Path(os.environ.get("AMBER_SHARED", ROOT.parent / "shared"))


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not beside the checkout")
    return SHARED / name


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@cache
def warm_path():
    """A PATH on which `amber` starts at once. See warm.py."""
    folder = Path(tempfile.mkdtemp(prefix="amber-"))
    script = ROOT / "tests/warm.py"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen(64)
        number = listener.fileno()
        server = subprocess.Popen(
            [sys.executable, script, "serve", str(number)], pass_fds=[number], stdout=subprocess.DEVNULL
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.kill)
    client = shlex.join(map(str, [sys.executable, "-S", script, "run", folder / "socket"]))
    (folder / "amber").write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    (folder / "amber").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def amber(*arguments, check=True, **options):
    """With an environment or limits of its own, it runs as a new process, as a user's would."""
    is_cold = {"env", "preexec_fn"} & set(options)
    command = [sys.executable, "-m", "amber"] if is_cold else [shutil.which("amber", path=warm_path())]
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def built_once(tmp_path_factory, name, build):
    """A folder that all of pytest's workers share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{folder}.lock"):
        if not (folder / ".amber/written.json").exists():
            build(folder)
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"community", "pair"} & set(item.fixturenames):
            item.add_marker("slow")


def inputs_of(community):
    bams = [word for bam in sorted(community.glob("*.bam")) for word in ("--bam", bam)]
    return ["--contigs", community / "contigs.fa", *bams]


@pytest.fixture(scope="session")
def community(tmp_path_factory):
    return built_once(tmp_path_factory, "community", partial(simulate_community, libraries=2, seed=2))


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """Two genomes and one library, for tests that run many times."""
    return built_once(tmp_path_factory, "pair", partial(simulate_community, genomes=2, depth=5, seed=3))


@pytest.fixture(scope="session")
def run(community, tmp_path_factory):
    return built_once(
        tmp_path_factory, "run", partial(amber, "bin", *inputs_of(community), "--threads", 2, "--output")
    )
