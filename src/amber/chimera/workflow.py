"""`amber chimera`."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from amber.arrays import UNBINNED, Ints, batches, groups
from amber.chimera.detector import Detector
from amber.chimera.flanks import EVIDENCE, LONGEST_FLANK, SHORTEST_FLANK, Flanks, Points, points_of
from amber.command import analysis
from amber.contigs import Contigs
from amber.errors import AmberError
from amber.output.bins import Bins
from amber.output.tables import write_table
from amber.parallel import gather
from amber.progress import log
from amber.reads import layout as at
from amber.reads.evidence import ReadEvidence
from amber.settings import Settings

ACTIONS = "split", "remove", "keep"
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
    long = np.flatnonzero(contigs.lengths >= 2 * SHORTEST_FLANK * at.WINDOW)
    if len(long) < MIN_CONTIGS:
        log.warning(
            "No join is looked for: that takes %d contigs of %d bp",
            MIN_CONTIGS,
            2 * SHORTEST_FLANK * at.WINDOW,
        )
        return []
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(long)
    training = shuffled[
        : max(MIN_CONTIGS, int(np.searchsorted(contigs.lengths[shuffled].cumsum(), TRAINING_BASES)))
    ]
    step = 1 + int(contigs.lengths[training].sum()) // at.WINDOW // (2 * TRAINING_POINTS)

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
            place = int(points.contig[point]), int(points.window[point]) * at.WINDOW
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


def cleaned(contigs: Contigs, cuts: dict[str, list[int]], action: str) -> tuple[Contigs, Ints, Ints]:
    """The contigs after the action, which contig each comes from, and whether it is its longest piece."""
    taken, rows = set(contigs.names), []
    for number, (name, header, length) in enumerate(
        zip(contigs.names, contigs.headers, contigs.lengths, strict=True)
    ):
        if name not in cuts or action == "keep":
            rows.append((header, number, 0, length, True))
        elif action == "split":
            pieces = list(pairwise([0, *cuts[name], int(length)]))
            for start, stop in pieces:
                piece = f"{name}_{start + 1}-{stop}"
                while piece in taken:
                    piece += "_"
                taken.add(piece)
                rows.append(
                    (
                        piece,
                        number,
                        start,
                        stop - start,
                        (start, stop) == max(pieces, key=lambda p: p[1] - p[0]),
                    )
                )
    source, offset, lengths, longest = np.array([row[1:] for row in rows], np.int64).reshape(-1, 4).T
    return (
        Contigs([row[0] for row in rows], contigs.text, contigs.starts[source] + offset, lengths),
        source,
        longest,
    )


def clean_chimeras(
    contigs: Path,
    bams: Sequence[Path],
    output: Path,
    bins: Path | None = None,
    action: str = "split",
    min_confidence: float = 0.5,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Returns the rows of chimeras.tsv."""
    if action not in ACTIONS:
        raise AmberError(f"--chimera-action is {action}; it must be one of {', '.join(ACTIONS)}")
    if not 0 < min_confidence <= 1:
        raise AmberError(f"--min-confidence is {min_confidence}; it must be above 0 and at most 1")
    files = "cleaned.fa", "chimeras.tsv", "cleaned_bins/*"
    with analysis("chimera", files, output, contigs, bams, bins, settings or Settings(), threads) as job:
        job.record.facts |= {"chimera_action": action, "min_join_confidence": min_confidence}
        joins, names, labels = (
            find_joins(job.contigs, job.libraries, min_confidence, threads),
            job.contigs.names,
            job.bins.labels,
        )
        bin_names = [*job.bins.names, None]
        schema = {
            "contig_id": pl.String,
            "position": pl.Int64,
            "confidence": pl.Float64,
            "primary_evidence": pl.String,
            "bin": pl.String,
        }
        table = pl.DataFrame(
            [(names[j.contig], *j[1:], bin_names[labels[j.contig]]) for j in joins], schema, orient="row"
        )
        write_table(job.folder / "chimeras.tsv", table)
        cuts: dict[str, list[int]] = {}
        for join in joins:
            cuts.setdefault(names[join.contig], []).append(join.position)
        cleaned(job.assembly, cuts, action)[0].write_fasta(job.folder / "cleaned.fa")
        if bins:
            pieces, source, longest = cleaned(job.contigs, cuts, action)
            members = groups(np.where(longest, labels[source], UNBINNED))
            Bins(pieces, job.bins.names[: len(members)], members).write_each(
                job.folder / "cleaned_bins", pieces
            )
    return table
