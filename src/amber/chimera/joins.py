"""Where contigs join two genomes."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from amber.chimera.detector import Detector
from amber.chimera.flanks import EVIDENCE, LONGEST_FLANK, SHORTEST_FLANK, Flanks, Points, points_of
from amber.core.arrays import Ints, batches
from amber.core.parallel import gather
from amber.core.progress import log
from amber.reads import layout
from amber.reads.evidence import ReadEvidence
from amber.sequence.contigs import Contigs

BATCH_BASES, TRAINING_BASES = 2_000_000, 30_000_000
TRAINING_POINTS = 40_000
MIN_CONTIGS = 20


class Join(NamedTuple):
    contig: int
    position: int  # bases before it
    confidence: float
    evidence: str


def find_joins(
    contigs: Contigs, libraries: list[ReadEvidence], min_confidence: float = 0.5, threads: int = 1
) -> list[Join]:
    long = np.flatnonzero(contigs.lengths >= 2 * SHORTEST_FLANK * layout.WINDOW)
    if len(long) < MIN_CONTIGS:
        log.warning(
            "No join is looked for: that takes %d contigs of %d bp",
            MIN_CONTIGS,
            2 * SHORTEST_FLANK * layout.WINDOW,
        )
        return []
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(long)
    training = shuffled[
        : max(MIN_CONTIGS, int(np.searchsorted(contigs.lengths[shuffled].cumsum(), TRAINING_BASES)))
    ]
    step = 1 + int(contigs.lengths[training].sum()) // layout.WINDOW // (2 * TRAINING_POINTS)

    def thinned(batch: slice) -> Points:
        points = points_of(contigs, libraries, training[batch])
        rows = np.arange(0, len(points.contig), step)
        return Points(
            points.contig[rows], points.window[rows], points.left.take(rows), points.right.take(rows)
        )

    contig, window, *sides = zip(
        *gather(thinned, batches(contigs.lengths[training], BATCH_BASES), threads), strict=True
    )
    left, right = (Flanks(*map(np.concatenate, zip(*side, strict=True))) for side in sides)
    detector = Detector.train(Points(np.concatenate(contig), np.concatenate(window), left, right), rng)

    def joins_in(batch: slice) -> list[Join]:
        points = points_of(contigs, libraries, long[batch])
        odds, evidence, sharpness = detector.judge(points)
        joins, unexplained = [], np.ones(len(odds), bool)
        likely = np.flatnonzero(expit(odds) >= min_confidence)
        for peak in likely[np.argsort(-odds[likely], kind="stable")]:
            if not unexplained[peak]:
                continue
            near = _around(points, peak)
            point = near[np.where(unexplained[near], sharpness[near], -1).argmax()]
            # A join also raises the odds of every point whose flanks reach it.
            unexplained[_around(points, point)] = False
            place = int(points.contig[point]), int(points.window[point]) * layout.WINDOW
            joins.append(Join(*place, float(expit(odds[peak])), EVIDENCE[evidence[peak]]))
        return joins

    return sorted(
        join
        for part in gather(joins_in, batches(contigs.lengths[long], BATCH_BASES), threads)
        for join in part
    )


def _around(points: Points, point: int) -> Ints:
    near = np.arange(max(0, point - LONGEST_FLANK), min(len(points.contig), point + LONGEST_FLANK + 1))
    return near[points.contig[near] == points.contig[point]]
