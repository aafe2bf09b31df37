"""Run every task once on a tiny study, so that an image holds the compiled kernels and no task compiles.

With --not-shipped, the package is not marked as an image's. The tests start so, lest each worker compile.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from amber.cli import application
from amber.core.compiled import SHIPPED
from amber.core.sources import PACKAGE
from amber.embedding.results import Embedding, Graph
from amber.features.table import Features

NEIGHBOURS = 10


def amber(command: str) -> None:
    application(command.split()[0])(command.split(), standalone_mode=False)


def embed_without_torch() -> None:
    """The encoder has no kernels, so the features themselves stand in for what it would give."""
    features = Features.load(Path("features.npz"))
    vectors = features.inputs[:, :128]
    nearest = KDTree(features.inputs).query(features.inputs, NEIGHBOURS + 1)[1][:, 1:]
    edges = np.column_stack([np.arange(nearest.size) // NEIGHBOURS, nearest.ravel()]).astype(np.int32)
    edges = np.unique(np.sort(edges), axis=0)
    Embedding(features.digest, 0, "cpu", vectors).save(Path("embedding.npz"))
    Graph(features.digest, features.anchors, edges, np.ones(len(edges), np.float32)).save(Path("graph.npz"))


def run_tasks() -> None:
    amber("simulate --output data --generate 2 --depth 8")
    contigs, bam = "--contigs data/contigs.fa", "--bam data/lib1.bam"
    counted = f"{contigs} --reads reads.npz"
    amber(f"reads {contigs} {bam} --output reads.npz")
    amber(f"markers {contigs} --output markers.npz")
    amber(f"features {counted} --output features.npz")
    embed_without_torch()
    amber(f"cluster {contigs} --graph graph.npz --markers markers.npz --output clusters.npz")
    amber(f"refine {counted} --markers markers.npz --clusters clusters.npz --output binning.npz")
    stages = "--markers markers.npz --features features.npz --embedding embedding.npz --binning binning.npz"
    amber(f"export {counted} {stages} --output run")
    for command in ("assess", "correct", "deconvolve", "chimera"):
        amber(f"{command} {contigs} {bam} --bins run --output {command}")
    amber("catalogue --run run --output catalogue")
    Path("reads.fq").write_text("@read\nACGT\n+\nFFFF\n")
    for number, reads in enumerate(("data/lib1.bam", "reads.fq")):
        amber(f"qc summarise --reads {reads} --output summary{number}.npz")
    # Two read groups in one file take kernels of their own.
    groups = "".join(f"@RG\tID:{name}\n" for name in "ab")
    Path("one.fa").write_text(f">one\n{'ACGT' * 300}\n")
    Path("two.sam").write_text(f"@SQ\tSN:one\tLN:1200\n{groups}read\t0\tone\t1\t40\t4M\t*\t0\t0\tACGT\t*\n")
    amber("reads --contigs one.fa --bam two.sam --output two.npz")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run_tasks()
    if "--not-shipped" not in sys.argv:
        (PACKAGE / SHIPPED).touch()
