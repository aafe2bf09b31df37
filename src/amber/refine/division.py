"""The best way to divide a component in two, and whether its markers favour that.

Several components are divided in one mixture, since NumPy would spend longer on starting each small sum than
on the sum. Each contig chooses only between the halves of its own component.
"""

import numpy as np

from amber.core.arrays import Ints, labels_of, robust_spread
from amber.markers.quality import Markers
from amber.refine.composition import Composition
from amber.refine.mixture import Mixture, MixtureInputs
from amber.refine.reads import ReadTerm

MIN_ODDS = 3.0  # log odds of two genomes, from the markers
LEAST_MARKER_SHARE = 0.5  # of what a part's size would give it
MIN_PART = 50_000
MAX_CONTIGS = 800  # that a division is learned from, beside those with markers
COMPOSITION_CUTS = 3
SCREENING_ITERATIONS, SETTLING_ITERATIONS = 2, 4


def divided(inputs: MixtureInputs, markers: Markers, members: list[Ints]) -> list[list[Ints]]:
    """Each component's two parts, or itself."""
    samples = [_sample(inputs, contigs, markers) for contigs in members]

    def odds(sample: Ints, side: Ints) -> float:
        if _too_small(inputs, sample, side):
            return -np.inf
        return markers.two_genome_odds(*markers.hits_in(_parts(sample, side)))

    cuts = zip(*(_first_cuts(inputs, sample) for sample in samples), strict=True)
    screened = [_settle(inputs, samples, list(cut), SCREENING_ITERATIONS) for cut in cuts]
    best = [
        sides[np.argmax([odds(sample, side) for side in sides])]
        for sample, *sides in zip(samples, *screened, strict=True)
    ]
    sides = _settle(inputs, samples, best, SETTLING_ITERATIONS)
    chosen = [number for number, side in enumerate(sides) if odds(samples[number], side) >= MIN_ODDS]
    found = [[contigs] for contigs in members]
    for number, side in _choose(inputs, chosen, samples, sides, members).items():
        parts = _parts(members[number], side)
        # Essential genes differ from the rest in any genome. Two genomes each have their share of them.
        copies = markers.hits_in(parts).sum(axis=(1, 2))
        bases = np.array([inputs.lengths[part].sum() for part in parts])
        if (copies / copies.sum() >= LEAST_MARKER_SHARE * bases / bases.sum()).all():
            found[number] = parts
    return found


def _sample(inputs: MixtureInputs, contigs: Ints, markers: Markers) -> Ints:
    longest = contigs[np.argsort(-inputs.lengths[contigs], kind="stable")[:MAX_CONTIGS]]
    return np.union1d(longest, contigs[markers.presence[contigs].sum(axis=1) > 0])


def _first_cuts(inputs: MixtureInputs, contigs: Ints) -> list[Ints]:
    """Divisions along the main directions in which the reads, and the composition, vary."""
    composition, weights = inputs.term(Composition), np.sqrt(inputs.lengths[contigs].clip(max=10_000))
    reads = inputs.term(ReadTerm).points(contigs)
    reads = ((reads - np.median(reads, axis=0)) / robust_spread(reads).clip(1e-6)).clip(-2, 2)
    words = composition.points(contigs) @ composition.whitening
    words -= np.average(words, axis=0, weights=weights**2)
    words /= np.linalg.norm(words, axis=1, keepdims=True).clip(1e-9)
    cuts = []
    for table, directions in ((reads, 1), (words, COMPOSITION_CUTS)):
        weighted = table * weights[:, None]
        axes = np.linalg.eigh(weighted.T @ weighted)[1][:, -directions:]
        cuts += list((table @ axes > 0).T.astype(np.int32))
    return cuts


def _parts(contigs: Ints, side: Ints) -> list[Ints]:
    return [contigs[side == 0], contigs[side == 1]]


def _too_small(inputs: MixtureInputs, contigs: Ints, side: Ints) -> bool:
    return bool(np.bincount(side, inputs.lengths[contigs], 2).min() < MIN_PART)


def _choose(
    inputs: MixtureInputs, chosen: list[int], samples: list[Ints], sides: list[Ints], members: list[Ints]
) -> dict[int, Ints]:
    """Fit a component to each side of the chosen samples, and let their `members` choose between them."""
    if not chosen:
        return {}
    halves = [part for number in chosen for part in _parts(samples[number], sides[number])]
    contigs = np.concatenate([members[number] for number in chosen])
    sizes = np.array([len(members[number]) for number in chosen])
    candidates = np.repeat(np.arange(len(halves), dtype=np.int32).reshape(-1, 2), sizes, axis=0)
    home = labels_of(halves, len(inputs.lengths))[contigs]
    side = Mixture.fit(inputs, halves).place_among(contigs, candidates, home).log_odds.argmax(axis=1)
    return dict(zip(chosen, np.split(side, np.cumsum(sizes)[:-1]), strict=True))


def _settle(inputs: MixtureInputs, samples: list[Ints], sides: list[Ints], iterations: int) -> list[Ints]:
    moving = list(range(len(samples)))
    for _ in range(iterations):
        moving = [number for number in moving if not _too_small(inputs, samples[number], sides[number])]
        new = _choose(inputs, moving, samples, sides, samples)
        moving = [number for number in moving if (new[number] != sides[number]).any()]
        sides = [new.get(number, side) for number, side in enumerate(sides)]
    return sides
