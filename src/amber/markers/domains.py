"""What a bin is, from its markers and its own sequence.

Eukaryotes have most of the archaeal markers and plastids many bacterial ones, so markers alone cannot tell.
A prokaryote has them in proportion to its size, with few long gaps between its genes and few simple repeats.
"""

import numpy as np

from amber.core.arrays import Ints, Numbers, ratio
from amber.markers.quality import Markers
from amber.sequence.contigs import Contigs
from amber.sequence.kmers import simple_repeats
from amber.sequence.tokens import Tokens, gene_layout

ARCHAEA, EUKARYOTE, UNKNOWN_DOMAIN = "archaea", "eukaryote", "unknown"
FEW_GAPS = 0.13  # the share of a bin that lies in long gaps, in all but decaying prokaryotes
# Simple repeats per Mbp: most prokaryotes have under 10, mycoplasmas up to 40, and a yeast 130.
SOME_REPEATS, MANY_REPEATS = 25, 50
# Marker copies, in percent of a full set per Mbp. A 13 Mbp bacterium has 8, and a plastid over 70.
SPARSE, DENSE, ORGANELLE = 5, 14, 70
FEWEST_MARKERS, MOST_MARKERS = 5, 50
BASES, IN_GENES, IN_GAPS, REPEATS = TRAITS = range(4)


def sequence_traits(contigs: Contigs, tokens: Tokens) -> Ints:
    """By contig, the TRAITS: its bases, those in genes and in long gaps, and its simple repeats."""
    repeats = simple_repeats(contigs.text, contigs.starts, contigs.lengths)
    return np.column_stack([contigs.lengths, *gene_layout(tokens), repeats])


def assign_domains(markers: Markers, members: list[Ints], bases: Numbers, traits: list[Ints]) -> Numbers:
    """Each bin's domain: that of its marker set, EUKARYOTE or UNKNOWN_DOMAIN.

    `traits` has the `sequence_traits` of some or all of each bin's contigs.
    """
    quality = markers.assess(markers.hits_in(members))
    by_markers, found = np.array(list(markers.sets))[quality.domain], quality.completeness
    density = ratio(1e6 * (found + quality.contamination), bases, empty=0)
    sums = np.array([each.sum(axis=0) for each in traits]).reshape(-1, len(TRAITS)).T
    compact, repeats = (
        sums[IN_GAPS] < FEW_GAPS * sums[BASES],
        ratio(1e6 * sums[REPEATS], sums[BASES], empty=0),
    )

    # A decaying bacterium has a eukaryote's gaps and repeats, but no eukaryote has its markers.
    could_be_eukaryote = (by_markers == ARCHAEA) & (repeats >= SOME_REPEATS)
    proven = (found >= MOST_MARKERS) & (density >= DENSE) & ~could_be_eukaryote
    plausible = compact & (repeats < MANY_REPEATS) & (found >= FEWEST_MARKERS)
    plausible &= density >= np.where(by_markers == ARCHAEA, DENSE, SPARSE)
    plausible &= (found >= MOST_MARKERS) | (density < ORGANELLE)
    eukaryote = ~compact & (repeats >= SOME_REPEATS) & (could_be_eukaryote | (density < DENSE))
    return np.select([proven | plausible, eukaryote], [by_markers, EUKARYOTE], UNKNOWN_DOMAIN)


def is_prokaryote(domains: Numbers) -> Numbers:
    return ~np.isin(domains, (EUKARYOTE, UNKNOWN_DOMAIN))
