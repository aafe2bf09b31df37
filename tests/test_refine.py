from collections import Counter

import numpy as np
import pytest
from helpers import contigs_of, evidence_of, markers_of, molecules, random_dna, reverse_complement, table
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from amber.core.arrays import UNBINNED, groups
from amber.formats.depths import LibraryDepth
from amber.markers.search import find_markers
from amber.reads.evidence import ReadEvidence
from amber.refine import rounds
from amber.refine.composition import Composition, word_frequencies
from amber.refine.depth import CORE, FLOOR, FREEDOM, OUTLYING, Depth, States
from amber.refine.inputs import mixture_inputs, with_learned_terms
from amber.refine.rounds import refine
from amber.refine.split import split_components
from amber.refine.terms import ContigSubset, log_density
from amber.refine.weights import best_agreement
from amber.sequence.binning import Binning
from amber.sequence.codons import CODON_BASES, codon_usage
from amber.sequence.contigs import LETTERS, Contigs
from amber.sequence.tokens import tokenise
from amber.settings import Settings


def gene(codons, gc, rng):
    drawn = rng.choice(64, codons, p=codon_usage(gc))
    return drawn, LETTERS[CODON_BASES[drawn].ravel()].tobytes().decode()


@pytest.mark.parametrize("gc", [0.3, 0.5, 0.7])
def test_tokens_follow_the_gene_on_either_strand(gc):
    codons, text = gene(500, gc, np.random.default_rng(0))
    tokens = tokenise(
        contigs_of({"a": "C" + text, "b": reverse_complement(text + "AG"), "c": "N" * 50, "d": "AC"})
    )
    expected = Counter((64 * codons[:-1] + codons[1:]).tolist())
    for start, count in zip(tokens.starts[:2], tokens.counts, strict=False):
        assert (Counter(tokens.values[start : start + count].tolist()) & expected).total() > 0.95 * 499
    assert tokens.counts[2:].tolist() == [0, 0]


def composition_of(sequences, learns_drift=True):
    contigs = contigs_of(dict(enumerate_names(sequences)))
    words = word_frequencies(contigs, tokenise(contigs))
    return Composition.of(words, contigs.lengths.astype(np.float32), learns_drift)


def enumerate_names(sequences):
    return ((str(number), sequence) for number, sequence in enumerate(sequences))


def test_a_member_is_measured_as_if_left_out():
    rng = np.random.default_rng(0)
    everything, first = np.arange(6), np.array([0])
    term = composition_of([gene(size, 0.5, rng)[1] for size in rng.integers(300, 900, 6)]).learn([everything])
    inside = term.fit([everything]).distances(first, first[:, None], first)
    outside = term.fit([everything[1:]]).distances(first, first[:, None], first + UNBINNED)
    assert inside == pytest.approx(outside, rel=1e-3)


@given(st.floats(-50, 50), st.floats(0.01, 100), st.floats(2, 12))
def test_density_is_students_t(value, variance, freedom):
    expected = stats.t.logpdf(value, freedom, scale=variance**0.5) - stats.t.logpdf(0, freedom)
    assert log_density(value, variance, freedom) == pytest.approx(expected, abs=1e-9)


def test_drift_is_scaled_away():
    rng = np.random.default_rng(0)
    genes = [gene(2000, gc, rng)[1] for gc in (*rng.uniform(0.44, 0.56, 400), 0.58)]
    members, probe = [np.arange(400)], np.array([400])

    def excess(learns_drift):
        term = composition_of(genes, learns_drift).learn(members)
        return term.fit(members).distances(probe, np.zeros((1, 1), int), probe * 0 - 1) / term.usual_distance(
            probe
        )

    assert 1 < excess(True) < 0.7 * excess(False)


def fitted_depth(molecules, lengths, gc):
    depth, subset = Depth.of(molecules, lengths, gc), ContigSubset.of([np.arange(len(lengths))])
    for _ in range(3):
        depth = depth.learn(subset)
    return depth, depth.fit(subset)


@pytest.mark.parametrize("scatter", [0.08, 0.3])
def test_spread_and_gc_bias_of_depth_are_learned(scatter):
    rng = np.random.default_rng(0)
    gc, lengths = rng.uniform(0.4, 0.6, 500), np.full(500, 3000, np.float32)
    counts = rng.poisson(400 * np.exp(2 * (gc - 0.5)) * rng.lognormal(0, scatter, 500))
    depth, states = fitted_depth(counts[:, None], lengths, gc)
    # The scale of a t that fits normal data is below their standard deviation.
    assert 0.5 * scatter < states.covariance[0, CORE, 0, 0] ** 0.5 < scatter
    assert depth.slopes[0, 0] == pytest.approx(2, abs=2 * scatter + 0.1)
    assert np.exp(states.centre[0, CORE, 0]) == pytest.approx(400 / 3000, rel=0.1)


def test_a_repeat_is_one_oddity_however_many_libraries_show_it():
    rng = np.random.default_rng(0)
    copies = np.where(np.arange(400) < 40, rng.uniform(2, 5, 400), 1)
    counts = rng.poisson(300 * copies[:, None] * rng.lognormal(0, 0.1, (400, 12)))
    counts[-2] = 900
    counts[-1] = [900, 100] * 6
    depth, states = fitted_depth(counts, np.full(400, 3000, np.float32), np.full(400, 0.5))
    typical, repeat, stranger = depth.densities(np.array([100, 398, 399]), np.zeros(3, int), states)[0]
    assert (typical.argmax(), repeat.argmax()) == (CORE, OUTLYING)
    assert repeat.max() > stranger.max() + 10


@given(st.integers(1, 4), st.floats(500, 1e5), st.integers(0, 99))
def test_depth_density_is_a_multivariate_t(size, length, seed):
    rng = np.random.default_rng(seed)
    depth = Depth.of(rng.poisson(length / 10, (2, size)), np.full(2, length, np.float32), np.full(2, 0.5))
    centre, root = rng.normal(-2, 0.3, size), rng.normal(0, 0.3, (size, size))
    states = States.of(centre[None, None], (root @ root.T)[None, None], np.ones((1, 1)))
    sampling = (np.exp(centre) - 0.7 * FLOOR) * np.exp(-2 * centre) / length
    shape = root @ root.T * depth.scales[0] + np.diag(sampling)
    expected = stats.multivariate_t(centre, shape, FREEDOM).logpdf(depth.levels)
    constant = stats.multivariate_t(np.zeros(size), df=FREEDOM).logpdf(np.zeros(size))
    found = depth.densities(np.arange(2), np.zeros(2, int), states)[0][:, 0]
    np.testing.assert_allclose(found, expected - constant, atol=1e-3)


def test_a_term_that_knows_nothing_loses_its_weight():
    rng = np.random.default_rng(0)
    offsets = 2 * np.eye(4)[rng.integers(4, size=4000)]
    reads, useful = 2 * (offsets + rng.normal(size=(2, 4000, 4)))
    scores = np.stack([reads, useful / 1.5, 2 * rng.normal(size=(4000, 4))])
    factors = best_agreement(scores, np.array([1, 0, 0]), np.zeros((4000, 4)), np.ones(4000))
    assert factors[:2] == pytest.approx([1, 1.5], rel=0.2)
    assert factors[2] < 0.25


@pytest.fixture(scope="module")
def refined(community):
    """Gives the true labels, and a function that refines any others."""
    contigs = Contigs.from_fasta(community / "contigs.fa")
    libraries = [ReadEvidence.from_file(bam, contigs, Settings()) for bam in sorted(community.glob("*.bam"))]
    markers = find_markers(contigs, Settings())
    truth = np.unique(table(community / "truth.tsv")["genome"], return_inverse=True)[1]

    def run(labels, **changes):
        return refine(
            contigs, libraries, markers, Binning(contigs.digest, labels, 0 * labels), Settings(**changes)
        ).labels

    return truth, run


def recovered(labels, truth):
    """The genomes that some bin holds nearly all of, and little else."""
    best = [(np.bincount(truth[found]).argmax(), found) for found in groups(labels) if len(found)]
    return {g for g, found in best if (truth[found] == g).sum() > 0.9 * max(len(found), (truth == g).sum())}


def test_misplaced_and_unplaced_contigs_find_their_bins(refined):
    truth, run = refined
    start = truth.copy()
    start[::3], start[1::10] = UNBINNED, 0
    assert len(recovered(run(start, regroup=False), truth)) == 6


def test_two_genomes_in_one_bin_are_split(refined):
    truth, run = refined
    start = np.where(truth == 1, 0, truth)
    assert len(recovered(run(start, background=False), truth)) == 6
    assert len(recovered(run(start, background=False, regroup=False), truth)) == 4


def test_several_such_bins_are_split_at_once_as_each_would_be(refined, monkeypatch):
    truth, run = refined
    together = run(truth // 2, background=False)
    assert len(recovered(together, truth)) == 6
    monkeypatch.setattr("amber.refine.split.DIVISIONS_AT_ONCE", 1)
    np.testing.assert_array_equal(run(truth // 2, background=False), together)


def test_halves_of_a_genome_are_merged(refined, monkeypatch):
    truth, run = refined
    start = np.where(np.arange(len(truth)) % 2, truth, truth + 6)
    # In more rounds, one half would also drain the other.
    monkeypatch.setattr(rounds, "SEARCH", rounds.SEARCH[:3])
    monkeypatch.setattr(rounds, "MAX_SETTLING_ROUNDS", 0)
    assert len(recovered(run(start), truth)) == 6
    assert len(recovered(run(start, regroup=False), truth)) < 6


def test_a_genome_without_a_bin_stays_out_of_the_others(refined):
    truth, run = refined
    start = np.where(truth == 3, UNBINNED, truth)
    assert recovered(run(start, regroup=False, strains=False), truth) >= {0, 1, 2, 4, 5}
    assert len(recovered(run(start, regroup=False, strains=False, background=False), truth)) < 5


@pytest.mark.parametrize("has_udg_library", [False, True])
def test_contigs_of_one_strain_stay_with_a_mixed_genome(tmp_path, has_udg_library):
    rng = np.random.default_rng(1)
    genome = np.repeat([0, 1], 80)
    sequences = {str(n): gene(800, (0.4, 0.6)[g], rng)[1] for n, g in enumerate(genome)}
    libraries = []
    for damage in (0.3, 0)[: 1 + has_udg_library]:
        lines = []
        for n, text in enumerate(sequences.values()):
            if not 5 <= n < 10:
                lines += molecules(str(n), text, rng.poisson(200), 50, damage, damage, seed=rng.integers(1e9))
            if 5 <= n < 80:
                lines += molecules(str(n), text, rng.poisson(100), 160, seed=rng.integers(1e9))
        libraries.append(evidence_of(tmp_path, sequences, lines))
    contigs = contigs_of(sequences)
    start = Binning(contigs.digest, np.where(np.arange(160) < 10, UNBINNED, genome), genome)
    markers = find_markers(contigs, Settings())
    with_strains, without = (
        refine(contigs, libraries, markers, start, Settings(strains=strains, regroup=False)).labels
        for strains in (True, False)
    )
    np.testing.assert_array_equal(with_strains[10:], genome[10:])
    assert (with_strains[:10] == 0).sum() >= 8 > 5 >= (without[:10] == 0).sum()


def refined_by_depth(sequences, depth, start, graph=None, **settings):
    contigs = contigs_of(dict(enumerate_names(sequences)))
    library = LibraryDepth("table", contigs.lengths, np.array(depth, float), np.full(len(contigs), np.nan))
    clusters, markers = (
        Binning(contigs.digest, np.array(start), np.ones(len(start))),
        markers_of([[]] * len(start), 5),
    )
    return refine(contigs, [library], markers, clusters, Settings(regroup=False, **settings), 1, graph)


def test_dna_unlike_any_genome_is_in_no_bin_though_its_depth_fits():
    rng = np.random.default_rng(0)
    genome = np.repeat([0, 1], 100)
    strangers = [
        "TTAGGG" * 500,
        "".join(rng.choice(list("ACGT"), 3000, p=[0.4, 0.1, 0.1, 0.4])),
        random_dna(3000),
        gene(3000, 0.7, rng)[1],
    ]
    sequences = [gene(1000, (0.35, 0.5)[g], rng)[1] for g in genome] + strangers
    depth = [*np.array([10, 30])[genome] * rng.lognormal(0, 0.1, 200), 10, 10, 30, 30]
    labels = refined_by_depth(sequences, depth, [*genome, 0, 0, 1, 1]).labels
    assert (labels[:200] == genome).mean() > 0.98
    assert labels[200:].tolist() == [UNBINNED] * 4


@pytest.mark.parametrize(
    ("depths", "joins"), [((20, 90, 20), True), ((20, 20, 20), False), ((20, 90, 40), False)]
)
def test_a_plasmid_joins_the_one_genome_that_has_its_depth(depths, joins):
    rng = np.random.default_rng(0)
    part = np.repeat([0, 1, 2], [150, 150, 60])
    gc = rng.normal(np.array([0.65, 0.35, 0.5])[part], 0.02)
    contigs = contigs_of(dict(enumerate_names(gene(2000, each, rng)[1] for each in gc)))
    depth = np.array(depths)[part] * rng.lognormal(0, 0.1, len(part))
    library = LibraryDepth("table", contigs.lengths, depth, np.full(len(part), np.nan))
    markers = markers_of([[n % 150] if n < 300 else [] for n in range(len(part))], 150)
    labels = refine(contigs, [library], markers, Binning(contigs.digest, part, 0 * part), Settings()).labels
    assert recovered(labels[:300], part[:300]) == {0, 1}
    assert np.mean(labels[300:] == np.median(labels[:150])) == pytest.approx(int(joins), abs=0.1)


@pytest.mark.parametrize("repeats", [20, 0])
def test_a_eukaryote_is_parted_from_a_genome_of_its_depth_and_gc(repeats):
    """Without simple repeats, the gene-poor contigs could be the genome's own decaying genes."""
    rng = np.random.default_rng(0)
    genes = [gene(1000, 0.38, rng)[1] for _ in range(200)]
    spacers = ("".join(rng.choice(list("ACGT"), 2200, p=[0.31, 0.19, 0.19, 0.31])) for _ in range(100))
    exons = [gene(250, 0.45, rng)[1] + spacer + "CA" * repeats for spacer in spacers]
    contigs, start = contigs_of(dict(enumerate_names(genes + exons))), np.zeros(300, int)
    library = LibraryDepth("table", contigs.lengths, 10 * rng.lognormal(0, 0.1, 300), np.full(300, np.nan))
    markers = markers_of([[n] if n < 100 else [] for n in range(300)], 100)
    inputs = mixture_inputs(contigs, [library], markers, Binning("", start, start), None, Settings(), 1)
    members = groups(start)
    parts = split_components(with_learned_terms(inputs, members, 1), members, markers, set(), 1)
    assert [np.mean(part >= 200) for part in parts] == pytest.approx([0, 1] if repeats else [1 / 3], abs=0.02)


def test_a_genome_in_one_piece_keeps_its_bin():
    rng = np.random.default_rng(0)
    sequences = [gene(100_000, 0.6, rng)[1], *(gene(1000, 0.4, rng)[1] for _ in range(100))]
    start = [0] + [1] * 100
    assert refined_by_depth(sequences, [20] + [10] * 100, start).labels.tolist() == start


@pytest.mark.parametrize("source", ["overlaps", "graph"])
def test_links_place_contigs_that_nothing_else_can(source):
    rng = np.random.default_rng(0)
    genome = np.repeat([0, 1], 100)
    sequences = [gene(1000, 0.5, rng)[1] for _ in genome]
    # Halfway between the genomes in depth, and tied to one of them at both ends.
    sides = np.arange(10) % 2
    pairs = np.array([(200 + n, 100 * side + 2 * n + end) for n, side in enumerate(sides) for end in (0, 1)])
    for (_, before), (_, after) in zip(pairs[::2], pairs[1::2], strict=True):
        size = 60 * (source == "overlaps")
        sequences.append(sequences[before][3000 - size :] + gene(1000, 0.5, rng)[1] + sequences[after][:size])
    depth = [*np.array([100, 170])[genome] * rng.lognormal(0, 0.1, 200), *[130] * 10]
    start, links = [*genome, *[UNBINNED] * 10], pairs if source == "graph" else None
    assert (refined_by_depth(sequences, depth, start, links).labels[200:] == sides).sum() >= 9
    assert (refined_by_depth(sequences, depth, start, links, links=False).labels[200:] == sides).sum() < 8
