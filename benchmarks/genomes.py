"""Quality and RNA genes of whole genomes: `python -m benchmarks.genomes FOLDER [--peers]`.

With --peers, the RNA genes are compared with those that the programs barrnap and aragorn find.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

from amber.catalogue.rna import GENES, WHOLE_SHARE
from amber.catalogue.trna import AMINO_ACID_CODES
from amber.catalogue.workflow import catalogue_genomes
from amber.sequence.contigs import Contigs, named_fastas


def peers(genome: Contigs, is_archaeon: bool, folder: Path) -> tuple[dict[str, bool], int]:
    """Whether barrnap finds each rRNA gene whole, and for how many amino acids aragorn finds a tRNA."""
    genome.write_fasta(path := folder / "genome.fa")
    command = ["barrnap", "--quiet", "--kingdom", "arc" if is_archaeon else "bac", str(path)]
    lines = subprocess.check_output(command, text=True).splitlines()
    whole = {
        column: any(f"Name={gene}" in line and "partial" not in line for line in lines)
        for column, gene in GENES.items()
    }
    found = subprocess.check_output(["aragorn", "-t", "-l", "-gc11", "-w", path], text=True)
    return whole, len(set(re.findall(r"tRNA-(\w+) ", found)) & set(AMINO_ACID_CODES.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("genomes", type=Path, nargs="+")
    parser.add_argument("--peers", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = catalogue_genomes(Path(scratch, "out"), genomes=given.genomes, threads=2)
        print(table.group_by("tier", "mimag").agg(pl.len(), pl.min("completeness"), pl.sum("reduced")))
        if given.peers:
            agreed: Counter[str] = Counter()
            for path, row in zip(named_fastas(given.genomes), table.iter_rows(named=True), strict=True):
                whole, count = peers(Contigs.from_fasta(path), row["domain"] == "archaea", Path(scratch))
                agreed.update(name for name in GENES if whole[name] == (row[name] >= WHOLE_SHARE))
                agreed[f"tRNA types {row['trna_types'] - count:+}"] += 1
            print(f"Of {len(table)} genomes, these agree: {dict(agreed)}")


if __name__ == "__main__":
    main()
