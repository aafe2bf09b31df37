"""The axes of the tables that `tally` fills. Bases and ends are those of the sequenced molecule."""

import numpy as np

from amber.sequence.contigs import A, C, G, T

FIVE_PRIME, THREE_PRIME = 0, 1
POSITIONS = 10

# Per end and position: the sites of each reference base, then the mismatches (reference base, read base).
# Of the OTHER ones, those that are read as T or as A are counted again, since they look like deamination.
A_SITES, C_SITES, G_SITES, T_SITES, C_T, G_A, T_C, OTHER, TO_T, TO_A = range(10)
SITES = slice(4)
SUBSTITUTION_COLUMNS = 10
MISMATCH = np.full((4, 4), OTHER, np.uint8)
MISMATCH[[C, G, T], [T, A, C]] = [C_T, G_A, T_C]

# A hit is an end with a possible deamination this close to it: C>T, or G>A at the 3′ end.
TERMINAL_POSITIONS = 3

# Per length class. A mate is half a molecule, so molecules are counted in halves.
HALF_FRAGMENTS, ENDS, DAMAGED_ENDS, BOTH_ENDS, BOTH_DAMAGED, FIVE_ENDS, FIVE_DAMAGED_ENDS = range(7)
CLASS_COUNTS = 7
LONGEST_FRAGMENT = 2000
CLASS_EDGES = np.array([34, 40, 47, 55, 64, 75, 88, 103, 121, 143, 170, 205, 255, 335, 470])
CLASS_LENGTHS = np.sqrt((np.r_[29, CLASS_EDGES] - 0.5) * (np.r_[CLASS_EDGES, 700] - 0.5))
UNSIZED = len(CLASS_LENGTHS)  # the class of mates that are not properly paired
LENGTH_CLASS = np.searchsorted(CLASS_EDGES, np.arange(LONGEST_FRAGMENT + 1), "right").astype(np.uint8)
LENGTH_CLASS[0] = UNSIZED

# Per contig. Lengths are summed over halves.
BASES, LENGTH_SUM, LENGTH_SQUARES = range(3)
# Reads, an estimate of how many differ in place or length, and hits whose base has a low quality.
RECORDS, DISTINCT, FAINT_DAMAGED_ENDS = range(3, 6)
# Sure bases near an end but beyond the hits, and their transversions, which no damage in a read or a contig
# gives; then both again, for reads that have a hit.
INNER_SITES, DIFFERENCES, MARKED_SITES, MARKED_DIFFERENCES = range(6, 10)
LINKAGE = slice(INNER_SITES, MARKED_DIFFERENCES + 1)
COVERED, TOTALS = 10, 11  # bases that have any read
SURE_QUALITY = 20

# Per window. Logarithms are in fixed point, since integer sums do not depend on their order.
WINDOW = 250
WINDOW_HALF_FRAGMENTS, WINDOW_LOG_LENGTH, WINDOW_ENDS, WINDOW_DAMAGED_ENDS = range(4)
WINDOW_BITS = 256  # each read sets one by its place, so that copies set the same
LOG_SCALE = 32
LOG_LENGTH = np.round(LOG_SCALE * np.log(np.arange(LONGEST_FRAGMENT + 1).clip(1))).astype(np.uint8)

# Depth along a contig is read at every PROBE-th base.
PROBE = 50
