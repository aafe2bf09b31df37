"""The benchmark's picture."""

from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

# Okabe and Ito's palette, which suits colour-blind readers.
COLOURS = "#D55E00", "#0072B2", "#009E73", "#999999", "#CC79A7", "#56B4E9", "#E69F00", "#000000"


def plot_recovery(summary: pl.DataFrame, path: Path) -> None:
    communities, names = (
        summary[column].unique(maintain_order=True).to_list() for column in ("community", "binner")
    )
    figure = Figure(figsize=(1.5 + 1.15 * len(communities), 3.6), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(names)
    for number, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
        rows = summary.filter(binner=name)
        places = (
            np.array([communities.index(each) for each in rows["community"]]) - 0.4 + (number + 0.5) * width
        )
        bars = axes.bar(places, 100 * rows["HQ"] / rows["HQ_ceiling"], width, color=colour, label=name)
        axes.bar_label(bars, rows["HQ"].to_list(), fontsize=8)
    axes.set_xticks(range(len(communities)), communities)
    axes.set(ylabel="High-quality genomes, % of the ceiling", ylim=(0, 106))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(names), frameon=False)
    figure.savefig(path, dpi=130)
