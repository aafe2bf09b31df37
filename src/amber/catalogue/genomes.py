"""The genomes that a catalogue is made of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from amber.core.arrays import offsets_of, slices
from amber.core.files import check_distinct, repeated
from amber.core.names import file_stem, tidy
from amber.core.parallel import gather
from amber.core.progress import progress
from amber.errors import AmberError
from amber.formats.bin_tables import NO_BIN
from amber.formats.own_tables import read_table
from amber.report.study import Run
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs, named_fastas

GENOMES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Genome:
    name: str  # unique in the catalogue
    path: Path
    stem: str  # of its files in the catalogue
    run: Run | None = None
    own_name: str = ""  # in its run or its folder

    def load(self) -> Contigs:
        return Contigs.from_fasta(self.path).at_least(1)


def list_genomes(runs: Sequence[Run], folders: Sequence[Path]) -> list[Genome]:
    """Each run's bins, then the FASTA files, which are named for their folder too where names clash."""
    genomes = [
        Genome(run.unique_name(own), run.fasta(own), run.unique_name(own), run, own)
        for run in runs
        for own in read_table(run.folder / "bin_stats.tsv")["bin"]
    ]
    check_distinct(folders)
    files = {path: tidy(name) for path, name in named_fastas(folders).items() if not NO_BIN.fullmatch(name)}
    copies = Counter(name.casefold() for name in [*files.values(), *(each.name for each in genomes)])
    for path, own in files.items():
        name = own if copies[own.casefold()] == 1 else f"{tidy(path.absolute().parent.name)}_{own}"
        genomes.append(Genome(name, path, file_stem(name), None, own))
    if twice := repeated(each.stem.casefold() for each in genomes):
        raise AmberError(f"{twice[1]} genomes are named {twice[0]}; rename their files or folders")
    return genomes


def in_batches(genomes: list[Genome], title: str, threads: int) -> Iterator[dict[int, Contigs]]:
    """Their sequences by number, a few at a time, so that memory does not follow the catalogue's size."""
    with progress(title, len(genomes)) as advance:
        for rows in slices(len(genomes), GENOMES_AT_ONCE):
            yield dict(enumerate(gather(Genome.load, genomes[rows], threads), rows.start))
            advance(rows.stop - rows.start)


def together(genomes: dict[str, Contigs]) -> Bins:
    """Several genomes as the bins of one assembly."""
    records = ((name, each.sequence(n)) for each in genomes.values() for n, name in enumerate(each.names))
    first = offsets_of(np.array(list(map(len, genomes.values())), np.int64))
    return Bins(Contigs.from_records(records), list(genomes), [np.arange(*ends) for ends in pairwise(first)])


def joined(genome: Contigs, gap: int) -> bytes:
    """All its contigs in capitals, with Ns between them."""
    return (b"N" * gap).join(map(genome.sequence, range(len(genome)))).upper()
