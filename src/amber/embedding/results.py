"""The results of the embedding stages. Rows and nodes are the anchors of `Features`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from amber.core.arrays import Floats, Ints
from amber.core.storage import Stage
from amber.errors import AmberError
from amber.features.table import Features


@dataclass(frozen=True, eq=False)
class Embedding(Stage):
    restart: int
    device: str
    vectors: Floats

    @classmethod
    def load_for(cls, path: Path, features: Features) -> Self:
        embedding = cls.load(path, features.digest)
        if len(embedding.vectors) != len(features.anchors):
            raise AmberError(f"{path}: made with another --anchor-length than the features")
        return embedding


@dataclass(frozen=True, eq=False)
class Graph(Stage):
    anchors: Ints  # each node's contig
    edges: Ints  # pairs of nodes, the lower first
    weights: Floats
