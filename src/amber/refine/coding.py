"""Coding density: a prokaryote's contigs are nearly all genes, and most other DNA is not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amber.core.arrays import Floats, Ints, Numbers
from amber.markers.domains import assign_domains
from amber.markers.quality import Markers
from amber.refine.terms import ContigSubset, Scores, Weight, log_density, relative_length

FREEDOM = 4.0
LEAST_SPREAD = 0.04  # of the share of a typical contig that lies in genes
LENGTH_POWER = -0.4  # of that spread
ANY_SHARE, ANY_SPREAD = 0.75, 0.2  # among contigs that belong to no bin
MAX_CONTIGS = 200


@dataclass(frozen=True)
class Coding:
    shares: Floats  # of each contig, in genes
    traits: Ints  # its `sequence_traits`
    lengths: Floats

    weight = Weight(1, is_learned=False, guides_splits=False)

    def learn(self, genomes: list[Ints]) -> Self:
        return self

    def domains(self, members: list[Ints], markers: Markers) -> Numbers:
        bases = np.array([self.lengths[contigs].sum() for contigs in members])
        return assign_domains(markers, members, bases, [self.traits[contigs] for contigs in members])

    def scale(self, contigs: Ints) -> Floats:
        return np.exp(LENGTH_POWER * relative_length(self.lengths[contigs]))

    def fit(self, members: list[Ints]) -> "CodingLevels":
        contigs, owner, _ = subset = ContigSubset.of(members, MAX_CONTIGS)
        level = subset.quantile(self.shares[contigs], 0.5)
        spread = subset.quantile(np.abs(self.shares[contigs] - level[owner]) / self.scale(contigs), 0.68)
        return CodingLevels(self, level, np.hypot(spread, np.float32(LEAST_SPREAD)))


@dataclass(frozen=True)
class CodingLevels:
    term: Coding
    level: Floats
    spread: Floats

    def propose(self, contigs: Ints, weights: Floats, rank: Floats) -> None:
        """It tells genomes apart too little to be worth the time."""

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        share = self.term.shares[contigs]
        spread = self.spread[candidates] * self.term.scale(contigs)[:, None]
        return Scores(
            log_density(share[:, None] - self.level[candidates], spread**2, FREEDOM),
            no_bin=log_density(share - ANY_SHARE, ANY_SPREAD**2, FREEDOM),
        )
