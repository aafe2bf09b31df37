"""What the reads say: depth and decay, which a contig of only one strain changes together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from amber.core.arrays import Bools, Floats, Ints, slices
from amber.damage.library import LibraryDamage
from amber.formats.depths import LibraryDepth
from amber.reads import layout
from amber.reads.libraries import Libraries, Library, aligned
from amber.refine.decay import INFLATIONS, Decay, DecayLevels, sized_molecules
from amber.refine.depth import CORE, OUTLYING, Depth, States, thinned_centre
from amber.refine.strains import Strains
from amber.refine.terms import ContigSubset, Scores, Weight, log_sum_exp
from amber.sequence.contigs import Contigs
from amber.settings import Settings

BOTH_STRAINS = 0
STRAIN_PSEUDOCOUNTS = np.array([10, 1, 1])  # both, the ancient alone, the modern alone
STRAIN_SHARE_ERROR = 0.15  # in log depth
BROAD_COMPONENTS = 3
BROAD_INFLATIONS = np.geomspace(2, 2000, 16).astype(np.float32)
NEVER = -300
BATCH = 50_000


@dataclass(frozen=True)
class ReadTerm:
    depth: Depth
    decay: Decay | None  # None if there is only a table of depths
    strains: Strains | None
    is_long: Bools
    has_background: bool
    no_bin: Floats  # each contig's log likelihood if its genome has no component

    weight = Weight(0.9)

    @classmethod
    def of(cls, contigs: Contigs, libraries: Libraries, settings: Settings) -> Self:
        lengths, decay, strains = contigs.lengths.astype(np.float32), None, None
        molecules = np.column_stack([_molecules(library) for library in libraries])
        if known := aligned(libraries):
            damage = LibraryDamage.of_each(known, settings)
            decay, damaged = Decay.of(known, damage, contigs.gc), [each.is_damaged for each in damage]
            strains = Strains.of(known, np.array(damaged)) if settings.strains and any(damaged) else None
        depth, no_bin = Depth.of(molecules, lengths, contigs.gc), np.full(len(lengths), NEVER, np.float32)
        return cls(depth, decay, strains, lengths >= settings.anchor_length, settings.background, no_bin)

    def points(self, contigs: Ints) -> Floats:
        """Log depths, and the mean log fragment length."""
        lengths = [self.decay.mean_log_length(contigs)] if self.decay else []
        return np.column_stack([self.depth.levels[contigs], *lengths])

    def _subset(self, members: list[Ints]) -> ContigSubset:
        """Long contigs where they are most of a component, so that strangers' short ones cannot widen it."""

        def reliable(contigs: Ints) -> Ints:
            long = contigs[self.is_long[contigs]]
            return long if 2 * self.depth.lengths[long].sum() > self.depth.lengths[contigs].sum() else contigs

        return ContigSubset.of([reliable(contigs) for contigs in members])

    def learn(self, genomes: list[Ints]) -> Self:
        subset = ContigSubset.of(self.fit(genomes).of_both_strains(genomes))
        learned = replace(self, depth=self.depth.learn(subset), decay=self.decay and self.decay.learn(subset))
        return replace(learned, no_bin=learned._under_any_genome()) if self.has_background else learned

    def _under_any_genome(self) -> Floats:
        """Under a few broad components that span the whole assembly."""
        everything = np.arange(len(self.is_long))
        key = self.decay.mean_log_length(everything) if self.decay else self.depth.levels.sum(axis=1)
        parts: list[Ints] = np.array_split(
            everything[np.argsort(key, kind="stable")], min(BROAD_COMPONENTS, len(key))
        )
        broad = self._fit(ContigSubset.of(parts), BROAD_INFLATIONS)
        fits = [
            broad.by_strain(np.repeat(rows, len(parts)), np.tile(np.arange(len(parts)), len(rows)))
            for rows in np.split(everything, range(BATCH, len(key), BATCH))
        ]
        return log_sum_exp(np.concatenate(fits).reshape(len(key), -1))[:, 0] - np.float32(np.log(len(parts)))

    def _fit(self, subset: ContigSubset, inflations: Floats = INFLATIONS) -> "ReadParameters":
        count, states = len(subset.starts), self.depth.fit(subset)
        decay = [self.decay.fit(subset, inflations)] if self.decay else []
        return ReadParameters(self, [states], decay, np.zeros(count, bool), np.zeros((count, 1), np.float32))

    def _with_strains(self, subset: ContigSubset) -> "ReadParameters":
        both = self._fit(subset)
        if not self.strains:
            return both
        (states,), (strains, mixed) = both.depth, self.strains.fit(subset, both.decay[0])
        core = slice(CORE, CORE + 1)
        centres = [thinned_centre(states.centre[:, core], strain.shares[:, None]) for strain in strains]
        depth = [
            States.of(centre, states.covariance[:, core] + STRAIN_SHARE_ERROR**2, np.ones(1))
            for centre in centres
        ]
        prior = np.log(STRAIN_PSEUDOCOUNTS / STRAIN_PSEUDOCOUNTS.sum(), dtype=np.float32) * mixed[:, None]
        return ReadParameters(
            self, [states, *depth], both.decay + [each.decay for each in strains], mixed, prior
        )

    def fit(self, members: list[Ints]) -> "ReadParameters":
        first = self._with_strains(subset := self._subset(members))
        if not first.mixed.any():
            return first
        # Again, without the contigs of one strain, which would blur what the whole population looks like.
        found = self._with_strains(self._subset(first.of_both_strains(members)))
        strain = found.by_strain(subset.contigs, subset.owner).argmax(axis=1)
        counts = subset.total(np.eye(3)[strain]) + STRAIN_PSEUDOCOUNTS
        prior = np.log(counts / counts.sum(axis=1, keepdims=True), dtype=np.float32) * found.mixed[:, None]
        return replace(found, strain_prior=prior)


@dataclass(frozen=True)
class ReadParameters:
    """`depth` and `decay` are of both strains together and, if strains are modelled, of each alone."""

    term: ReadTerm
    depth: list[States]
    decay: list[DecayLevels]
    mixed: Bools
    strain_prior: Floats  # component, strain

    def by_strain(self, contigs: Ints, components: Ints) -> Floats:
        """Log likelihoods by pair and strain, with the strain's prior."""
        fits = np.full((len(contigs), len(self.depth)), -np.inf, np.float32)
        for strain, states in enumerate(self.depth):
            pairs = slice(None) if strain == BOTH_STRAINS else np.flatnonzero(self.mixed[components])
            densities = self.term.depth.densities(contigs[pairs], components[pairs], states)[0]
            fit = log_sum_exp(densities)[:, 0] + self.strain_prior[components[pairs], strain]
            if self.term.decay:
                fit += self.term.decay.log_likelihood(contigs[pairs], components[pairs], self.decay[strain])
            fits[pairs, strain] = fit
        return fits

    @property
    def depth_spread(self) -> Floats:
        """The standard deviation of log depth in each component's core."""
        return np.sqrt(
            np.diagonal(self.depth[BOTH_STRAINS].covariance[:, CORE], axis1=1, axis2=2).mean(axis=1)
        )

    def outlying(self, contigs: Ints, components: Ints) -> Floats:
        """The chance that a contig's depth is neither that of the component's core nor of one strain."""
        densities = self.term.depth.densities(contigs, components, self.depth[BOTH_STRAINS])[0]
        strains = self.by_strain(contigs, components)
        both = np.exp(strains - log_sum_exp(strains))[:, BOTH_STRAINS]
        return both * np.exp(densities - log_sum_exp(densities))[:, OUTLYING]

    def of_both_strains(self, members: list[Ints]) -> list[Ints]:
        """The contigs that show each component's whole population; all, if those are not the majority."""
        found = list(members)
        for component in np.flatnonzero(self.mixed):
            contigs = members[component]
            strain = self.by_strain(contigs, np.full(len(contigs), component)).argmax(axis=1)
            if 2 * len(shared := contigs[strain == BOTH_STRAINS]) > len(contigs):
                found[component] = shared
        return found

    def propose(self, contigs: Ints, weights: Floats, rank: Floats) -> None:
        self.term.depth.propose(contigs, self.depth[BOTH_STRAINS], weights, rank)

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        fits = self.by_strain(np.repeat(contigs, candidates.shape[1]), candidates.ravel())
        total = fits[:, BOTH_STRAINS].copy()
        mixed = np.flatnonzero(self.mixed[candidates.ravel()])
        total[mixed] = log_sum_exp(fits[mixed])[:, 0]
        return Scores(total.reshape(candidates.shape), self.term.no_bin[contigs])


def _molecules(library: Library) -> Floats:
    if isinstance(library, LibraryDepth):
        return library.molecules.astype(np.float32)

    def of_rows(rows: slice) -> Floats:
        classes = library.classes[rows]
        unsized = classes[:, layout.UNSIZED, layout.HALF_FRAGMENTS] / 2
        return sized_molecules(classes, library.lengths[rows]).sum(axis=1) + unsized

    return np.concatenate(list(map(of_rows, slices(len(library.lengths), BATCH))), dtype=np.float32)
