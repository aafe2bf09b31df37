"""The mixture model: a weighted sum of evidence terms, which places contigs among the components."""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy.sparse import coo_array

from amber.core.arrays import UNBINNED, Floats, Ints, slices
from amber.core.parallel import gather
from amber.refine.terms import Model, Term, Weight, log_sum_exp

SHORTLIST = 8  # components per contig
PROPOSALS_PER_BATCH, MAX_BATCH = 1_000_000, 4000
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
        rows = slices(len(contigs), min(MAX_BATCH, 1 + PROPOSALS_PER_BATCH // self.components))
        parts = gather(lambda some: self._place(contigs[some], home[some]), rows, threads)
        return Placement(*map(np.concatenate, zip(*parts, strict=True)))

    def _shortlist(self, contigs: Ints, home: Ints, weights: dict[str, Floats]) -> Ints:
        if self.components <= SHORTLIST:
            return np.tile(np.arange(self.components, dtype=np.int32), (len(contigs), 1))
        rank = np.zeros((len(contigs), self.components), np.float32)
        for name, model in self.models.items():
            if isinstance(rough := model.propose(contigs), coo_array):
                rank[rough.coords] += weights[name][rough.row, 0] * rough.data
            elif rough is not None:
                rank += weights[name] * rough
        housed = np.flatnonzero(home != UNBINNED)
        rank[housed, home[housed]] = np.inf
        return np.argpartition(rank, -SHORTLIST, axis=1)[:, -SHORTLIST:].astype(np.int32)

    def _place(self, contigs: Ints, home: Ints) -> Placement:
        weights = {name: self.inputs.weights[name].at(self.inputs.lengths[contigs]) for name in self.models}
        candidates = self._shortlist(contigs, home, weights)
        ranking, log_odds = np.zeros((2, *candidates.shape), np.float32)
        for name, model in self.models.items():
            found, no_bin, belonging = model.score(contigs, candidates, home)
            if no_bin is None:
                ranking += weights[name] * found
            else:
                log_odds += weights[name] * (found - no_bin[:, None])
            log_odds += belonging
        log_odds += ranking - log_sum_exp(ranking) - self.inputs.no_bin_prior[contigs, None]
        return Placement.of(candidates, log_odds)
