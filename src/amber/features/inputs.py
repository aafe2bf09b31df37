"""The encoder's input, for whole contigs and for the views that it trains on."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Floats, Ints, Numbers, batches, ratio
from amber.core.parallel import gather
from amber.features.composition import TETRAMERS, tetramer_frequencies
from amber.formats.depths import ASSUMED_READ_LENGTH, LibraryDepth
from amber.reads import layout
from amber.reads.evidence import first_cells
from amber.reads.libraries import Libraries, aligned
from amber.sequence.contigs import Contigs
from amber.settings import Settings

DEPTH_LEVELS = (1 / 3, 2 / 3, 1)
NOISE_LEVELS = (0.02, 0.1)  # in standard deviations of each input
VIEWS = len(DEPTH_LEVELS) * len(NOISE_LEVELS)
PIECE_WINDOWS = (4, 16)
BASES_PER_EXAMPLE = 5000
MAX_EXAMPLES_PER_CONTIG = 20
MAX_EXAMPLES = 100_000
# A few read inputs stand against 136 tetramers, and short training would not find them unaided.
READ_INPUT_WEIGHT = 3.0
PIECE_DEPTH_SPREAD = 0.2
PRIOR_MOLECULES, PRIOR_HITS = 5, 3


class Stretches(NamedTuple):
    contig: Ints
    start: Ints  # a multiple of the window
    length: Ints
    kept: Floats  # share of the reads


class EncoderInputs(NamedTuple):
    contigs: Floats  # contig, input
    views: Floats  # example, view, input
    owner: Ints  # each example's row in `contigs`


def encoder_inputs(
    contigs: Contigs, libraries: Libraries, rows: Ints, settings: Settings, threads: int = 1
) -> EncoderInputs:
    rng = np.random.default_rng(settings.encoder_seed)
    lengths = contigs.lengths[rows]
    whole = _describe(
        contigs, libraries, Stretches(rows, 0 * rows, lengths, np.ones(len(rows))), settings, rng, threads
    )
    owner, start, length = (
        _draw_pieces(lengths, rng) if settings.views == "pieces" else _repeat_whole(lengths)
    )
    kept = np.tile(np.repeat(DEPTH_LEVELS, len(NOISE_LEVELS)), len(owner))
    stretches = Stretches(np.repeat(rows[owner], VIEWS), start.ravel(), length.ravel(), kept)
    views = _describe(contigs, libraries, stretches, settings, rng, threads).reshape(
        len(owner), VIEWS, whole.shape[1]
    )
    if len(rows):
        centre, spread = whole.mean(axis=0), whole.std(axis=0)
        # An input that is the same for all contigs must not blow up the views' sampling noise.
        spread = np.maximum(spread, views[:1000].std(axis=1).mean(axis=0) / 2).clip(1e-4)
        spread[len(TETRAMERS) :] /= max(1, READ_INPUT_WEIGHT / len(libraries) ** 0.25)
        for table in (whole, views):
            table -= centre
            table /= spread
        for view in range(VIEWS):
            views[:, view] += NOISE_LEVELS[view % 2] * rng.standard_normal(views[:, view].shape, np.float32)
    return EncoderInputs(whole, views.astype(np.float16), owner)


def _repeat_whole(lengths: Ints) -> tuple[Ints, Ints, Ints]:
    length = np.repeat(lengths[:, None], VIEWS, axis=1)
    return np.arange(len(lengths)), 0 * length, length


def _draw_pieces(lengths: Ints, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Views alternate between a contig's halves, so that most pairs share their genome but no base."""
    examples = np.round(lengths / BASES_PER_EXAMPLE).clip(1, MAX_EXAMPLES_PER_CONTIG).astype(np.int64)
    owner = np.repeat(np.arange(len(lengths)), examples)
    owner = np.sort(rng.permutation(owner)[:MAX_EXAMPLES])
    half = lengths[owner, None] // (2 * layout.WINDOW)
    size = np.minimum(rng.integers(*PIECE_WINDOWS, (len(owner), VIEWS), endpoint=True), half)
    first = rng.integers(0, half - size, endpoint=True) + half * (np.arange(VIEWS) % 2)
    return owner, first * layout.WINDOW, size * layout.WINDOW


def _sum_cells(cells: Numbers, lengths: Ints, width: int, stretches: Stretches) -> tuple[Floats, Ints]:
    """Each stretch's sum over a table with one row per `width` bases, and its number of rows."""
    first = first_cells(lengths, width)[stretches.contig] + stretches.start // width
    count = (stretches.length + width - 1) // width
    running = np.cumsum(cells, axis=0, dtype=np.float64)
    return running[first + count - 1] - running[first] + cells[first], count


def _depth_of_stretches(library: LibraryDepth, stretches: Stretches, rng: np.random.Generator) -> Floats:
    """A table has one depth per contig. Without noise, that would be all that the encoder learns."""
    depth = library.depth[stretches.contig]
    reads_per_depth = stretches.length * stretches.kept / ASSUMED_READ_LENGTH
    noisy = rng.poisson(depth * rng.lognormal(0, PIECE_DEPTH_SPREAD, len(depth)) * reads_per_depth)
    is_whole = (stretches.length == library.lengths[stretches.contig]) & (stretches.kept == 1)
    return np.where(is_whole, depth, noisy / reads_per_depth)


def _describe(
    contigs: Contigs,
    libraries: Libraries,
    stretches: Stretches,
    settings: Settings,
    rng: np.random.Generator,
    threads: int,
) -> Floats:
    columns = []
    molecules_in_all, length_shift, hits_in_all, expected_hits = np.zeros((4, len(stretches.contig)))
    for library in libraries:
        if isinstance(library, LibraryDepth):
            columns.append(np.log(_depth_of_stretches(library, stretches, rng) + 0.5 / len(libraries)))
            continue
        total, probes = _sum_cells(library.probes[:], library.lengths, layout.PROBE, stretches)
        sums, _ = _sum_cells(library.windows[:], library.lengths, layout.WINDOW, stretches)
        halves, log_length, ends, hits = sums.T
        molecules = np.ceil(halves / 2)
        sampled = rng.binomial(molecules.astype(np.int64), stretches.kept)
        scale = ratio(sampled, molecules * stretches.kept, empty=1)
        columns.append(np.log(scale * total / probes + 0.5 / len(libraries)))
        if settings.views == "whole":
            columns.append(np.log1p(scale * np.sqrt(library.depth_variance[stretches.contig])))
        overall = library.windows.total
        usual_length = ratio(
            overall[layout.WINDOW_LOG_LENGTH], overall[layout.WINDOW_HALF_FRAGMENTS], empty=0
        )
        molecules_in_all += halves / 2
        length_shift += (log_length - usual_length * halves) / 2 / layout.LOG_SCALE
        hits_in_all += hits
        expected_hits += ends * ratio(
            overall[layout.WINDOW_DAMAGED_ENDS], overall[layout.WINDOW_ENDS], empty=0
        )
    if settings.decay_inputs and aligned(libraries):
        columns.append(length_shift / (molecules_in_all + PRIOR_MOLECULES))
        columns.append(np.sqrt((hits_in_all + PRIOR_HITS) / (expected_hits + PRIOR_HITS)))

    table = np.empty((len(stretches.contig), len(TETRAMERS) + len(columns)), np.float32)
    table[:, len(TETRAMERS) :] = np.column_stack(columns)
    starts = contigs.starts[stretches.contig] + stretches.start

    def fill(batch: slice) -> None:
        frequencies = tetramer_frequencies(contigs.text, starts[batch], stretches.length[batch])
        table[batch, : len(TETRAMERS)] = np.sqrt(frequencies)

    gather(fill, batches(stretches.length, 4_000_000), threads)
    return table
