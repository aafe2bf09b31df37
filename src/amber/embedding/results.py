"""The results of the embedding stages. Rows and nodes are the anchors of `Features`."""

from dataclasses import dataclass

from amber.arrays import Floats, Ints
from amber.storage import Stage


@dataclass(frozen=True, eq=False)
class Embedding(Stage):
    restart: int
    device: str
    vectors: Floats


@dataclass(frozen=True, eq=False)
class Graph(Stage):
    anchors: Ints  # each node's contig
    edges: Ints  # pairs of nodes, the lower first
    weights: Floats
