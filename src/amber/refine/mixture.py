"""The mixture model: components fitted to their contigs, and contigs scored against the components."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amber.arrays import UNBINNED, Bools, Floats, Ints, batches
from amber.genes.tokens import Tokens
from amber.parallel import gather
from amber.refine.abundance import Profiles, Sample, Spread, fit_profiles, log_likelihood
from amber.refine.composition import CodonModels, coarse_counts, in_genes
from amber.refine.drift import Drift
from amber.refine.signals import Signals
from amber.refine.strains import BOTH, CARRIERS, strain_profiles
from amber.refine.tempering import given_sequence, log_sum_exp

SHORTLIST = 16  # components per contig, by the coarse codon model
FINALISTS = 6  # of those, scored by the fine one
# A component's share of the contigs differs by their length: deep genomes have few short ones.
LENGTH_EDGES = 500 * 1.5 ** np.arange(1, 11)
LENGTH_CLASSES = len(LENGTH_EDGES) + 1
_NEARNESS = 0.1 ** np.abs(np.arange(LENGTH_CLASSES)[:, None] - np.arange(LENGTH_CLASSES))
CARRIER_PSEUDOCOUNTS = np.array([10, 1, 1])
VALUES_PER_BATCH = 200_000


@dataclass(frozen=True)
class Evidence:
    """All that is known of the contigs, and how far to trust it."""

    tokens: Tokens
    signals: Signals
    spread: Spread
    drift: Drift
    codon_weight: float
    unknown_reads: Floats  # each contig's log likelihood if its genome has no component
    unknown_share: Floats  # of the contigs in each length class


class Placement(NamedTuple):
    """For each contig, a shortlist of components and the log probabilities behind their posteriors."""

    component: Ints
    sequence: Floats
    prior: Floats
    reads: Floats
    posterior: Floats  # falls short of 1 by the chance that it is none of these
    carrier: Ints  # under the likeliest component
    labels: Ints


@dataclass(frozen=True)
class Mixture:
    evidence: Evidence
    codons: CodonModels
    profiles: Profiles  # CARRIERS rows per component
    mixed: Bools
    carrier_prior: Floats  # component, carrier
    length_prior: Floats  # length class, component

    @classmethod
    def fit(
        cls, evidence: Evidence, members: list[Ints], carrier: Ints | None = None, threads: int = 0
    ) -> "Mixture":
        """Without each contig's `carrier`, no component is taken to be mixed."""
        signals = evidence.signals
        sample = Sample.of(members if carrier is None else shared_by_strains(members, carrier))
        both = fit_profiles(signals, evidence.spread, sample)
        carried = np.zeros((len(members), CARRIERS)) + CARRIER_PSEUDOCOUNTS
        if carrier is None:
            profiles, mixed = (
                both.take(np.repeat(np.arange(len(members)), CARRIERS)),
                np.zeros(len(members), bool),
            )
        else:
            profiles, mixed = strain_profiles(signals, sample, both)
            carried += [np.bincount(carrier[contigs], minlength=CARRIERS) for contigs in members]
        carrier_prior = (
            np.log(carried / carried.sum(axis=1, keepdims=True), dtype=np.float32) * mixed[:, None]
        )
        by_length = [np.bincount(length_class(signals.lengths[c]), minlength=LENGTH_CLASSES) for c in members]
        length_prior = np.log(_NEARNESS @ np.transpose(by_length) + 0.2, dtype=np.float32)
        codons = CodonModels.fit(evidence.tokens, members, threads)
        return cls(evidence, codons, profiles, mixed, carrier_prior, length_prior)

    def place(self, contigs: Ints, home: Ints, threads: int = 0) -> Placement:
        """`home` is the component that each contig was fitted to, if any."""
        values = np.full(len(contigs), min(SHORTLIST, len(self.mixed)) * len(self.evidence.signals.family))
        parts = gather(
            lambda rows: self._place(contigs[rows], home[rows]), batches(values, VALUES_PER_BATCH), threads
        )
        return Placement(*map(np.concatenate, zip(*parts, strict=True)))

    def _place(self, contigs: Ints, home: Ints) -> Placement:
        tokens, weight = self.evidence.tokens, self.evidence.codon_weight
        lengths = self.evidence.signals.lengths[contigs]
        counts = coarse_counts(tokens, contigs)
        allowance = self.evidence.drift.allowance(in_genes(counts), self.codons.usage)
        coarse: Floats = counts @ self.codons.coarse.T + allowance
        prior = self.length_prior[length_class(lengths)]
        rank = given_sequence(coarse, prior, lengths, weight)
        housed = np.flatnonzero(home >= 0)
        rank[housed, home[housed]] = np.inf
        component = _top(rank, SHORTLIST)
        coarse, prior, allowance = (
            np.take_along_axis(t, component, axis=1) for t in (coarse, prior, allowance)
        )
        reads, carrier = self.reads_likelihood(contigs, component)

        at_home = component == home[:, None]
        by_sequence = given_sequence(coarse, prior, lengths, weight)
        # The best by sequence alone are finalists too: they set the scale for the others.
        rank = np.where(
            at_home,
            np.inf,
            np.maximum(by_sequence + reads - reads.max(axis=1, keepdims=True), by_sequence - 5),
        )
        final = np.zeros(component.shape, bool)
        np.put_along_axis(final, _top(rank, FINALISTS), True, axis=1)
        away = final & ~at_home
        sequence = coarse.copy()
        sequence[away] = self.codons.score(tokens, contigs[np.nonzero(away)[0]], component[away])
        sequence[at_home] = self.codons.score_members(tokens, contigs[housed], home[housed], counts[housed])
        sequence += final * allowance
        sequence += ~final * np.where(final, sequence - coarse, np.inf).min(axis=1, keepdims=True)

        unknown = self.evidence.unknown_share[length_class(lengths)]
        joint = given_sequence(sequence, prior, lengths, weight) + reads + np.log1p(-unknown)[:, None]
        joint = np.column_stack([joint, np.log(unknown) + self.evidence.unknown_reads[contigs]])
        posterior = np.exp(joint - log_sum_exp(joint))
        best = np.arange(len(contigs)), posterior[:, :-1].argmax(axis=1)
        labels = np.where(posterior[best] >= posterior[:, -1], component[best], UNBINNED)
        carrier = np.where(labels == UNBINNED, BOTH, carrier[best])
        return Placement(
            component.astype(np.int32), sequence, prior, reads, posterior[:, :-1], carrier, labels
        )

    def reads_likelihood(self, contigs: Ints, component: Ints) -> tuple[Floats, Ints]:
        """The log likelihood of each contig's signals under each candidate, and the likeliest carrier."""
        contig, flat = np.repeat(contigs, component.shape[1]), component.ravel()

        def under(carrier: int, pairs: Ints | slice) -> Floats:
            profiles = self.profiles.take(flat[pairs] * CARRIERS + carrier)
            fit = log_likelihood(self.evidence.signals, self.evidence.spread, contig[pairs], profiles)
            return fit + self.carrier_prior[flat[pairs], carrier]

        reads, likeliest = under(BOTH, slice(None)), np.zeros(len(flat), np.int8)
        if len(mixed := np.flatnonzero(self.mixed[flat])):
            options = np.column_stack(
                [reads[mixed], *(under(carrier, mixed) for carrier in range(1, CARRIERS))]
            )
            reads[mixed], likeliest[mixed] = log_sum_exp(options)[:, 0], options.argmax(axis=1)
        return reads.reshape(component.shape), likeliest.reshape(component.shape)


def shared_by_strains(members: list[Ints], carrier: Ints) -> list[Ints]:
    """The contigs that show each component's whole population; all, if those are not the majority."""
    shared = [contigs[carrier[contigs] == BOTH] for contigs in members]
    return [
        some if 2 * len(some) > len(every) else every for some, every in zip(shared, members, strict=True)
    ]


def length_class(lengths: Floats) -> Ints:
    return np.searchsorted(LENGTH_EDGES, lengths)


def _top(scores: Floats, count: int) -> Ints:
    """The columns of each row's highest scores, in any order."""
    if scores.shape[1] <= count:
        return np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    return np.argpartition(scores, -count, axis=1)[:, -count:]
