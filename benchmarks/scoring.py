"""A binning against a community's truth, in base pairs."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

SHORT_CONTIG = 1500
COLUMN = pl.col


def read_table(path: Path, *text_columns: str) -> pl.DataFrame:
    """In a text column, NA is a name like any other: that of the contigs that the truth does not place."""
    text = dict.fromkeys(text_columns, pl.String)
    table = pl.read_csv(path, separator="\t", null_values="NA", quote_char=None, schema_overrides=text)
    return table.with_columns(COLUMN(name).fill_null("NA") for name in text_columns)


def read_bins(path: Path) -> dict[str, str]:
    with open(path) as handle:
        return {
            contig: name for contig, name, *_ in csv.reader(handle, delimiter="\t", quoting=csv.QUOTE_NONE)
        }


@dataclass(frozen=True)
class Truth:
    contigs: pl.DataFrame  # contig, genome, length, accessory
    genomes: pl.DataFrame  # genome, size, assembled, rare

    @classmethod
    def read(cls, community: Path) -> Self:
        contigs = read_table(community / "truth.tsv", "contig", "genome")
        genomes = (
            read_table(community / "genomes.tsv", "genome")
            .unique("genome")
            .select("genome", "rare", size="length")
        )
        assembled = contigs.group_by("genome").agg(assembled=COLUMN("length").sum())
        return cls(contigs, genomes.join(assembled, "genome", "left").fill_null(0))

    def placed(self, bins: dict[str, str]) -> pl.DataFrame:
        """The contigs, each with its `bin` and that bin's main genome, the `owner`."""
        given = pl.DataFrame(
            {"contig": list(bins), "bin": list(bins.values())}, dict.fromkeys(("contig", "bin"), pl.String)
        )
        contigs = self.contigs.join(given, "contig", "left")
        shares = contigs.drop_nulls("bin").group_by("bin", "genome").agg(COLUMN("length").sum())
        owners = shares.sort("length", "genome").group_by("bin").agg(owner=COLUMN("genome").last())
        return contigs.join(owners, "bin", "left").with_columns(right=COLUMN("genome") == COLUMN("owner"))

    def bins(self, bins: dict[str, str]) -> pl.DataFrame:
        """Each bin's genome, its true completeness and contamination in percent, and its F1."""
        sums = {"own": COLUMN("length").filter("right").sum(), "total": COLUMN("length").sum()}
        found = self.placed(bins).drop_nulls("bin").group_by("bin", genome="owner").agg(**sums)
        return found.join(self.genomes, "genome").with_columns(
            completeness=100 * COLUMN("own") / COLUMN("size"),
            contamination=100 - 100 * COLUMN("own") / COLUMN("total"),
            f1=2 * COLUMN("own") / (COLUMN("total") + COLUMN("assembled")),
        )

    def score(self, bins: dict[str, str]) -> dict[str, float | None]:
        genomes, found = (table.filter(rare=0) for table in (self.genomes, self.bins(bins)))
        best = found.sort("f1").unique("genome", keep="last").select("genome", "f1", best="bin")
        placed = self.placed(bins).join(best, "genome", "left")
        figures: dict[str, float | None] = {}
        for tier, complete, contaminated in (("HQ", 90, 5), ("MQ", 50, 10)):
            passing = found.filter(COLUMN("completeness") >= complete, COLUMN("contamination") < contaminated)
            figures[tier] = passing["genome"].n_unique()
            figures[f"{tier}_ceiling"] = len(
                genomes.filter(100 * COLUMN("assembled") >= complete * COLUMN("size"))
            )
        accessory = placed.filter(COLUMN("genome").is_in(genomes["genome"].implode()), accessory=1)
        short = placed.drop_nulls("bin").filter(COLUMN("length") < SHORT_CONTIG)
        foreign = placed.filter(COLUMN("genome").str.starts_with("foreign_"))
        return figures | {
            "F1": float(best["f1"].sum()) / len(genomes),
            "united": _share(accessory, COLUMN("bin") == COLUMN("best")),
            "short_purity": _share(short, COLUMN("right")),
            "foreign": _share(foreign, COLUMN("owner").is_in(genomes["genome"].implode())),
        }


def _share(contigs: pl.DataFrame, condition: pl.Expr) -> float | None:
    return (
        float(contigs.filter(condition)["length"].sum()) / float(contigs["length"].sum())
        if len(contigs)
        else None
    )
