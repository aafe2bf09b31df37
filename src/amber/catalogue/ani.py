"""Average nucleotide identity, by skani, which compares only genomes whose k-mers suggest 80% or more."""

import polars as pl
import pyskani

from amber.catalogue.genomes import joined
from amber.core.parallel import gather
from amber.sequence.contigs import Contigs

# One k-mer in this many is a seed. skani's default of 125 is too sparse for short contigs.
COMPRESSION = 70
PAIR = {"first": pl.Int64, "second": pl.Int64, "ani": pl.Float64, "aligned_fraction": pl.Float64}


class AniIndex:
    """Genomes, by number. Each is one sequence here, since skani overrates the identity of short contigs."""

    def __init__(self) -> None:
        self.database = pyskani.Database(compression=COMPRESSION)

    def add(self, genomes: dict[int, Contigs]) -> None:
        for number, genome in genomes.items():
            self.database.sketch(str(number), joined(genome, 1))

    def matches(self, genomes: dict[int, Contigs], threads: int) -> pl.DataFrame:
        """`first` is in the index, and `second` among `genomes`. The aligned fraction is of the smaller."""

        def rows(number: int) -> list[tuple[int, int, float, float]]:
            hits = self.database.query("query", joined(genomes[number], 1), learned_ani=True)
            return [
                (
                    int(hit.reference_name),
                    number,
                    100 * hit.identity,
                    max(hit.query_fraction, hit.reference_fraction),
                )
                for hit in hits
            ]

        table = pl.DataFrame(
            [row for some in gather(rows, genomes, threads) for row in some], PAIR, orient="row"
        )
        return table.with_columns(pl.col("ani").clip(0, 100), pl.col("aligned_fraction").clip(0, 1))
