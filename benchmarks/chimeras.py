"""Plant joins between genomes, and look for them: `python -m benchmarks.chimeras FOLDER…`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pysam

from amber.chimera.workflow import clean_chimeras
from amber.sequence.contigs import Contigs
from benchmarks.scoring import read_table

SHORTEST_SIDE = 2000
JOINED_SHARE = 0.05  # of the contigs that are long enough
TOLERANCE = 1000


def plant_joins(community: Path, output: Path) -> dict[str, int]:
    """Write the community with some contigs joined end to end. Returns each join's contig and position."""
    contigs = Contigs.from_fasta(community / "contigs.fa")
    genome = dict(
        read_table(community / "truth.tsv", "contig", "genome").select("contig", "genome").iter_rows()
    )
    sequences = {name: contigs.sequence(number) for number, name in enumerate(contigs.names)}
    long = (
        np.random.default_rng(0)
        .permutation([name for name in genome if len(sequences[name]) >= SHORTEST_SIDE])
        .tolist()
    )
    moved, joins = {}, {}
    for first, second in zip(long[: int(JOINED_SHARE * len(long))], reversed(long), strict=False):
        if genome[first] != genome[second]:
            joins[first] = len(sequences[first])
            moved[second] = first, joins[first]
            sequences[first] += sequences.pop(second)
    Contigs.from_records(sequences.items()).write_fasta(output / "contigs.fa")
    names, lengths = list(sequences), [len(sequence) for sequence in sequences.values()]
    number = {name: index for index, name in enumerate(names)}
    for path in community.glob("*.bam"):
        with (
            pysam.AlignmentFile(str(path)) as old,
            pysam.AlignmentFile(
                str(output / path.name), "wb0", reference_names=names, reference_lengths=lengths
            ) as new,
        ):
            places = [
                (number[host], shift)
                for host, shift in (moved.get(name, (name, 0)) for name in old.references)
            ]
            for read in old:
                host, shift = places[read.reference_id]
                read.reference_id, read.reference_start = host, read.reference_start + shift
                new.write(read)
    return joins


def measure(community: Path) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        joins = plant_joins(community, folder)
        found = clean_chimeras(folder / "contigs.fa", sorted(folder.glob("*.bam")), folder / "out", threads=2)
        contigs = Contigs.from_fasta(folder / "contigs.fa")
    calls = found.select("contig_id", "position").rows()
    return {
        "planted": len(joins),
        "found": len({name for name, at in calls if name in joins and abs(at - joins[name]) <= TOLERANCE}),
        "sound": len(contigs) - len(joins),
        "sound_of_4kb": int((contigs.lengths >= 2 * SHORTEST_SIDE).sum()) - len(joins),
        "falsely_flagged": len({name for name, _ in calls} - joins.keys()),
    }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(Path(name).name, *(f"{key}={value}" for key, value in measure(Path(name)).items()), flush=True)
