"""How far each sample lies from each other, which needs no model and so no least number of samples."""

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from amber.qc.axes import KmerAxes, TaxonAxes
from amber.qc.samples import Sample

NEAREST = 10


def nearest_samples(samples: list[Sample]) -> pl.DataFrame:
    """The rows of distances.tsv: Hellinger distances from each sample to its nearest others."""
    rows = []
    for space, kind in (("kmers", KmerAxes), ("taxonomy", TaxonAxes)):
        if len(usable := list(filter(kind.has, samples))) < 2:
            continue
        axes = kind.of(usable)
        points = np.array([axes.place(sample)[0] for sample in usable])
        points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
        for sample, distances in zip(usable, cdist(points, points) / np.sqrt(2), strict=True):
            others = [
                at for at in np.argsort(distances, kind="stable")[: NEAREST + 1] if usable[at] is not sample
            ]
            rows += [(sample.name, space, usable[at].name, distances[at]) for at in others]
    schema = {"sample": pl.String, "space": pl.String, "other": pl.String, "distance": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
