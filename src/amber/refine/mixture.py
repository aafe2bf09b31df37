"""The mixture model: a weighted sum of evidence terms, which places contigs among the components."""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np

from amber.core.arrays import UNBINNED, Floats, Ints, slices
from amber.core.parallel import gather
from amber.refine.shortlist import highest_columns
from amber.refine.terms import Model, Term, Weight, log_sum_exp

SHORTLIST = 8  # components per contig
BATCH, PROPOSALS_AT_ONCE = 4000, 250_000
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class MixtureInputs:
    """All that is known of the contigs, and how far to trust it."""

    terms: dict[str, Term]
    weights: dict[str, Weight]
    lengths: Floats
    no_bin_prior: Floats  # each contig's log odds that its genome has no component

    def term(self, kind: type[Kind]) -> Kind:
        return next(term for term in self.terms.values() if isinstance(term, kind))


class Placement(NamedTuple):
    """For each contig, a shortlist of components."""

    candidates: Ints
    log_odds: Floats  # of each candidate against no bin
    labels: Ints  # the likeliest, or UNBINNED
    margin: Floats  # the log odds of the likeliest candidate against all else

    @classmethod
    def of(cls, candidates: Ints, log_odds: Floats) -> "Placement":
        best = np.arange(len(candidates)), log_odds.argmax(axis=1)
        # No bin, whose log odds are 0, takes the winner's place among its rivals.
        rivals = log_odds.copy()
        rivals[best] = 0
        labels = np.where(log_odds[best] >= 0, candidates[best], UNBINNED)
        return cls(candidates, log_odds, labels, log_odds[best] - log_sum_exp(rivals)[:, 0])


@dataclass(frozen=True)
class Mixture:
    inputs: MixtureInputs
    models: dict[str, Model]
    components: int

    @classmethod
    def fit(cls, inputs: MixtureInputs, members: list[Ints], threads: int = 0) -> Self:
        """`threads` of 0 stays in the calling thread, which may then be a worker."""
        models = gather(lambda term: term.fit(members), inputs.terms.values(), threads)
        return cls(inputs, dict(zip(inputs.terms, models, strict=True)), len(members))

    def model(self, kind: type[Kind]) -> Kind:
        return next(model for model in self.models.values() if isinstance(model, kind))

    def place(self, contigs: Ints, home: Ints, threads: int = 0) -> Placement:
        """`home` is the component that each contig was fitted to, if any."""

        def of_batch(rows: slice) -> Placement:
            return self.place_among(contigs[rows], self._shortlist(contigs[rows], home[rows]), home[rows])

        parts = gather(of_batch, slices(len(contigs), BATCH), threads)
        return Placement(*map(np.concatenate, zip(*parts, strict=True)))

    def _weights(self, contigs: Ints) -> list[Floats]:
        lengths = self.inputs.lengths[contigs]
        return [self.inputs.weights[name].at(lengths) for name in self.models]

    def _shortlist(self, contigs: Ints, home: Ints) -> Ints:
        if self.components <= SHORTLIST:
            return np.tile(np.arange(self.components, dtype=np.int32), (len(contigs), 1))
        weights, found = self._weights(contigs), []
        for rows in slices(len(contigs), 1 + PROPOSALS_AT_ONCE // self.components):
            rank = np.zeros((len(contigs[rows]), self.components), np.float32)
            for model, weight in zip(self.models.values(), weights, strict=True):
                model.propose(contigs[rows], weight[rows, 0], rank)
            housed = np.flatnonzero(home[rows] != UNBINNED)
            rank[housed, home[rows][housed]] = np.inf
            found.append(highest_columns(rank, SHORTLIST))
        return np.concatenate(found)

    def place_among(self, contigs: Ints, candidates: Ints, home: Ints) -> Placement:
        """`candidates` has a row of components for each contig."""
        ranking, log_odds = np.zeros((2, *candidates.shape), np.float32)
        for model, weight in zip(self.models.values(), self._weights(contigs), strict=True):
            found, no_bin, belonging = model.score(contigs, candidates, home)
            if no_bin is None:
                ranking += weight * found
            else:
                log_odds += weight * (found - no_bin[:, None])
            log_odds += belonging
        log_odds += ranking - log_sum_exp(ranking) - self.inputs.no_bin_prior[contigs, None]
        return Placement.of(candidates, log_odds)
