"""`amber` without its seconds of start-up: `warm.py serve SOCKET`, and then `warm.py run SOCKET ARGUMENTS`.

The server loads the libraries once. Each command is a fork of it, in the caller's surroundings.
"""

import gc
import json
import os
import signal
import socket
import sys
import traceback
from importlib import import_module

MODULES = (
    "cli workflow assess clustering.resolve embedding.graph embedding.training qc.workflow qc.svdd_training"
)


def run(connection, arguments):
    request = json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode()
    socket.send_fds(connection, [request], [0, 1, 2])
    return int(connection.recv(16) or 1)


def serve(listener):
    # Nothing here may start a thread, which a fork would lack.
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ[pool] = "1"
    gc.disable()
    for module in [*MODULES.split(), "catalogue.workflow", "deconvolve.workflow", "chimera.workflow"]:
        import_module(f"amber.{module}")
    from amber.markers.prefilter import index_of
    from amber.markers.profiles import MarkerProfiles

    index_of(MarkerProfiles.load(), threads=0)
    load_kernels()
    sys.modules["amber.core.versions"].installed_versions()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    connection.send(b"%d" % answer(connection))
                finally:
                    os._exit(0)


def load_kernels():
    """Those that have been compiled before."""
    from numba.core.registry import CPUDispatcher

    for kernel in [each for each in gc.get_objects() if type(each) is CPUDispatcher]:
        if index := getattr(kernel._cache, "_cache_file", None):
            for signature, *_ in index._load_index():
                kernel.compile(signature)


def answer(connection):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    gc.enable()
    request, streams, *_ = socket.recv_fds(connection, 1 << 20, 3)
    sys.argv[1:], folder, environment = json.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        sys.modules["amber.cli"].main()
    except SystemExit as end:
        if not isinstance(end.code, str):
            return end.code or 0
        print(end.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 1


if __name__ == "__main__":
    role, address, *rest = sys.argv[1:]
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as end:
        if role == "run":
            end.connect(address)
            sys.exit(run(end, rest))
        serve(socket.socket(fileno=int(address)))
