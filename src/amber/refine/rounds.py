"""The refinement stage: fit the components, place every contig, and repeat."""

from enum import Flag, auto

import numpy as np

from amber.core.arrays import UNBINNED, Floats, Ints, groups, labels_of
from amber.core.progress import log, progress
from amber.markers.quality import Markers
from amber.reads.libraries import Libraries
from amber.refine.background import with_background
from amber.refine.confidence import calibrated, two_likeliest
from amber.refine.hosts import with_hosts
from amber.refine.inputs import mixture_inputs, with_learned_terms
from amber.refine.merge import is_shared_dna, merge_components
from amber.refine.mixture import Mixture, MixtureInputs, Placement
from amber.refine.split import split_components
from amber.refine.weights import with_learned_weights
from amber.sequence.binning import Binning, is_fragmentary
from amber.sequence.contigs import Contigs
from amber.settings import Settings


class Step(Flag):
    """What a round does besides fitting the components and placing the contigs."""

    LEARN = auto()  # what all genomes have in common
    MERGE = auto()  # parts of one genome
    SPLIT = auto()  # components of two genomes
    GROW = auto()  # new components from the contigs that have none


EVERYTHING, SETTLE = ~Step(0), Step(0)
# Components change in these rounds. Each change needs a placement before the next can be judged.
SEARCH = (
    Step.LEARN | Step.GROW,
    Step.MERGE | Step.SPLIT,
    EVERYTHING,
    Step.MERGE | Step.SPLIT | Step.GROW,
    SETTLE,
    EVERYTHING,
    Step.MERGE,
)
# After those, contigs settle until none moves, or for at most this many rounds.
MAX_SETTLING_ROUNDS = 2
MIN_COMPONENT = 30_000
# A component is fitted to the contigs that are this surely its own (log odds), if they are this much of it.
SURE_MARGIN, LEAST_SURE_SHARE = 3.0, 0.3


def refine(
    contigs: Contigs,
    libraries: Libraries,
    markers: Markers,
    clusters: Binning,
    settings: Settings,
    threads: int = 1,
    assembly_links: Ints | None = None,
) -> Binning:
    """Improve the clusters, and add the contigs that were too short to embed.

    Args:
        contigs: Those that may be binned.
        libraries: Their reads or depths.
        markers: Their marker hits.
        clusters: The binning to start from.
        assembly_links: Shape (links, 2): the pairs of contigs that the assembler's graph joins.

    Returns:
        Each contig's component, or UNBINNED, and the probability that its likeliest one is right.
    """
    members = _viable(groups(clusters.labels), contigs.lengths)
    if not settings.refine or not members:
        return clusters
    inputs = mixture_inputs(contigs, libraries, markers, clusters, assembly_links, settings, threads)
    mixture, placement = Refinement(inputs, members, markers, settings, threads).run()
    if settings.regroup:
        placement = with_hosts(mixture, placement, markers)
    confidence = calibrated(mixture, placement)
    is_short = contigs.lengths < settings.anchor_length
    binned = confidence >= np.where(is_short, settings.min_short_confidence, settings.min_confidence)
    binned &= ~is_shared_dna(mixture, placement, markers)[placement.labels]
    labels, (likeliest, chances) = (
        np.where(binned, placement.labels, UNBINNED),
        two_likeliest(placement, confidence),
    )
    return Binning(contigs.digest, labels, confidence, likeliest=likeliest, chances=chances)


class Refinement:
    """The components, as they change from round to round."""

    def __init__(
        self, inputs: MixtureInputs, members: list[Ints], markers: Markers, settings: Settings, threads: int
    ) -> None:
        self.inputs, self.members, self.markers = inputs, members, markers
        self.settings, self.threads, self.lengths = settings, threads, inputs.lengths.astype(np.int64)
        self.rng = np.random.default_rng(settings.random_seed)
        self.tried_splits: set[tuple[int, int]] = set()

    def run(self) -> tuple[Mixture, Placement]:
        plan, converged = [*SEARCH, *[SETTLE] * MAX_SETTLING_ROUNDS], False
        with progress("Refining bins", len(plan)) as advance:
            for number, steps in enumerate(plan, 1):
                before = labels_of(self.members, len(self.lengths))
                mixture, placement = self._round(steps, before)
                moved = np.count_nonzero(labels_of(self.members, len(before)) != before)
                weights = {name: round(weight.typical, 2) for name, weight in self.inputs.weights.items()}
                log.debug("round %d: %d components; weights: %s", number, len(self.members), weights)
                advance(1)
                if (converged := number > len(SEARCH) and not moved) or not self.members:
                    break
        log.debug("refinement converged" if converged else f"{moved} contigs moved in the last round")
        return mixture, placement

    def _round(self, steps: Step, home: Ints) -> tuple[Mixture, Placement]:
        settings, markers, threads = self.settings, self.markers, self.threads
        if Step.LEARN in steps:
            self.inputs = with_learned_terms(self.inputs, self._genomes(), threads)
        mixture = Mixture.fit(self.inputs, self.members, threads)
        placement = mixture.place(np.arange(len(home)), home, threads)
        self.inputs = with_learned_weights(mixture, placement, home)

        members = groups(placement.labels)
        if Step.MERGE in steps and settings.regroup:
            members = _viable(merge_components(mixture, placement, markers), self.lengths)
        if Step.SPLIT in steps and settings.regroup:
            members = split_components(self.inputs, members, markers, self.tried_splits, threads)
        if Step.GROW in steps and settings.background:
            members = with_background(self.inputs, members, markers, self.rng)
        self.members = [
            _sure(some, placement, self.inputs.lengths) for some in _viable(members, self.lengths)
        ]
        return mixture, placement

    def _genomes(self) -> list[Ints]:
        large = [found for found in self.members if self.lengths[found].sum() >= self.settings.min_bin_size]
        return [found for found in large if not is_fragmentary(self.lengths[found])] or self.members


def _viable(members: list[Ints], lengths: Ints) -> list[Ints]:
    sizes = [lengths[found].sum() for found in members]
    least = max(1, min(MIN_COMPONENT, max(sizes, default=0)))
    return [found for found, size in zip(members, sizes, strict=True) if size >= least]


def _sure(contigs: Ints, placement: Placement, lengths: Floats) -> Ints:
    """Doubtful members would draw a component toward its rivals, and so bring in more of their contigs."""
    sure = contigs[placement.margin[contigs] > SURE_MARGIN]
    if is_fragmentary(lengths[contigs]):
        return contigs
    return sure if lengths[sure].sum() > LEAST_SURE_SHARE * lengths[contigs].sum() else contigs
