"""Stop-to-stop reading frames that might hold a gene, translated."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints
from amber.core.compiled import kernel
from amber.sequence.codons import CODING_SCORES, RESIDUE, REVERSE_CODON, STOP, codons_at, gc_levels
from amber.sequence.contigs import Contigs

MIN_RESIDUES = 20
# Lenient: the best stretch of even a very short gene scores more, in nats.
MIN_CODING_SCORE = 3.5


class Frames(NamedTuple):
    residues: Bytes
    offsets: Ints  # of each frame in `residues`, and of their end
    contig: Ints
    reverse: Ints
    start: Ints  # on the frame's own strand


@kernel
def _translate(text: Bytes, starts: Ints, lengths: Ints, levels: Ints, scores: Floats) -> tuple[Bytes, Ints]:
    residues = np.empty(2 * lengths.sum(), np.uint8)
    table = np.empty((len(residues) // MIN_RESIDUES + 1, 4), np.int64)
    kept = count = 0
    for contig in range(len(starts)):
        codons = codons_at(text[starts[contig] : starts[contig] + lengths[contig]])
        score = scores[levels[contig]]
        for reverse in range(2):
            strand = REVERSE_CODON[codons[::-1]] if reverse else codons
            for phase in range(3):
                position = phase
                while position < len(strand):
                    first, running, best = position, 0.0, 0.0
                    end = kept
                    while position < len(strand):
                        codon = strand[np.uint64(position)]
                        if RESIDUE[codon] == STOP:
                            break
                        residues[np.uint64(end)] = RESIDUE[codon]
                        running += score[codon]
                        running = running if running > 0 else 0.0
                        best = running if running > best else best
                        end, position = end + 1, position + 3
                    if end - kept >= MIN_RESIDUES and best >= MIN_CODING_SCORE:
                        table[count, 0], table[count, 1], table[count, 2], table[count, 3] = (
                            kept,
                            contig,
                            reverse,
                            first,
                        )
                        count, kept = count + 1, end
                    position += 3
    return residues[:kept], table[:count]


def open_frames(contigs: Contigs) -> Frames:
    residues, table = _translate(
        contigs.text, contigs.starts, contigs.lengths, gc_levels(contigs.gc), CODING_SCORES
    )
    return Frames(residues, np.append(table[:, 0], len(residues)), *table[:, 1:].T)
