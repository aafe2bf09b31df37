from collections import Counter

import numpy as np
import pytest
from helpers import contigs_of, evidence_of, molecules, reverse_complement, table
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from amber.arrays import UNBINNED, groups
from amber.binning import Binning
from amber.contigs import LETTERS, Contigs
from amber.genes.codons import CODON_BASES, codon_usage
from amber.genes.tokens import Tokens, tokenise
from amber.markers.search import find_markers
from amber.reads.evidence import ReadEvidence
from amber.refine import composition
from amber.refine.abundance import Sample, Spread, fit_profiles, learn_spread, log_density
from amber.refine.drift import Drift
from amber.refine.rounds import refine
from amber.refine.signals import DEPTH, Signals
from amber.refine.tempering import given_sequence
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


@given(
    st.lists(
        st.lists(st.sampled_from([0, 5, 70, 261, 4095, 4100, 4351]), max_size=60), min_size=2, max_size=5
    )
)
def test_a_member_scores_as_if_left_out(streams):
    counts = np.array([len(stream) for stream in streams])
    tokens = Tokens(
        np.array([token for stream in streams for token in stream], np.uint16),
        counts.cumsum() - counts,
        counts,
    )
    first, everything = np.array([0]), np.arange(len(streams))
    without = composition.CodonModels.fit(tokens, [everything[1:]])
    coarse = composition.coarse_counts(tokens, first)
    found = composition.CodonModels.fit(tokens, [everything]).score_members(tokens, first, first, coarse)
    assert found[0] == pytest.approx(without.fine[0, streams[0]].sum(), abs=1e-3)
    assert found[0] == pytest.approx(without.score(tokens, first, first)[0], abs=1e-3)
    np.testing.assert_allclose(np.exp(without.fine).reshape(-1, 64).sum(axis=1), 1, rtol=1e-5)


@given(st.floats(-50, 50), st.floats(0.01, 100), st.floats(2, 12))
def test_density_is_students_t(value, variance, freedom):
    expected = stats.t.logpdf(value, freedom, scale=variance**0.5) - stats.t.logpdf(0, freedom)
    assert log_density(value, variance, freedom) == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.floats(-1e4, 0), min_size=1, max_size=6), st.floats(500, 1e6))
def test_sequence_posterior_is_a_distribution_in_the_likelihoods_order(scores, length):
    posterior = np.exp(
        given_sequence(np.array([sorted(scores)]), np.zeros((1, len(scores))), np.array([length]), 0.7)
    )[0]
    assert posterior.sum() == pytest.approx(1)
    assert (np.diff(posterior) >= -1e-12).all()


def test_drift_excuses_the_direction_in_which_genomes_vary():
    rng = np.random.default_rng(0)
    tokens = tokenise(contigs_of({str(n): gene(1000, rng.uniform(0.46, 0.54), rng)[1] for n in range(200)}))
    drift, usual = Drift.learn(tokens, Sample.of([np.arange(200)])), codon_usage(0.5)
    for other, excused in ((codon_usage(0.53), (0.7, 1.1)), (usual * rng.lognormal(0, 0.15, 64), (0, 0.25))):
        other = other / other.sum()
        allowance = drift.allowance(1000 * other[None], usual[None])[0, 0]
        assert excused[0] < allowance / (1000 * stats.entropy(other, usual)) < excused[1]


@pytest.mark.parametrize("scatter", [0.08, 0.3])
def test_spread_and_gc_bias_are_learned(tmp_path, scatter):
    rng = np.random.default_rng(0)
    sequences = {str(n): gene(1000, rng.uniform(0.4, 0.6), rng)[1] for n in range(150)}
    contigs = contigs_of(sequences)
    counts = rng.poisson(200 * np.exp(2 * (contigs.gc - 0.5)) * rng.lognormal(0, scatter, 150))
    lines = [
        line for n, count in enumerate(counts) for line in molecules(str(n), sequences[str(n)], count, seed=n)
    ]
    signals = Signals.of(contigs, [evidence_of(tmp_path, sequences, lines)], Settings())
    spread, sample = Spread.initial(signals), Sample.of([np.arange(150)])
    for _ in range(3):
        spread = learn_spread(signals, spread, sample)
    assert np.exp(spread.variance[DEPTH, 0] / 2) == pytest.approx(scatter, rel=0.3)
    assert spread.gc_slope[DEPTH] == pytest.approx(2, abs=3 * scatter + 0.2)
    assert np.exp(fit_profiles(signals, spread, sample).level[0, DEPTH]) == pytest.approx(200 / 3000, rel=0.1)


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


def test_halves_of_a_genome_are_merged(refined):
    truth, run = refined
    start = np.where(np.arange(len(truth)) % 2, truth, truth + 6)
    assert len(recovered(run(start), truth)) == 6
    assert len(recovered(run(start, regroup=False), truth)) < 6


def test_a_genome_without_a_bin_stays_out_of_the_others(refined):
    truth, run = refined
    start = np.where(truth == 3, UNBINNED, truth)
    assert recovered(run(start, regroup=False, strains=False), truth) >= {0, 1, 2, 4, 5}
    assert len(recovered(run(start, regroup=False, strains=False, background=False), truth)) < 5


def test_contigs_of_one_strain_stay_with_a_mixed_genome(tmp_path):
    rng = np.random.default_rng(1)
    genome = np.repeat([0, 1], 80)
    sequences = {str(n): gene(800, (0.4, 0.6)[g], rng)[1] for n, g in enumerate(genome)}
    lines = []
    for n, text in enumerate(sequences.values()):
        if not 5 <= n < 10:
            lines += molecules(str(n), text, rng.poisson(200), 50, 0.3, 0.3, seed=n)
        if 5 <= n < 80:
            lines += molecules(str(n), text, rng.poisson(100), 160, seed=1000 + n)
    contigs, library = contigs_of(sequences), evidence_of(tmp_path, sequences, lines)
    start = Binning(contigs.digest, np.where(np.arange(160) < 10, UNBINNED, genome), genome)
    markers = find_markers(contigs, Settings())
    with_strains, without = (
        refine(contigs, [library], markers, start, Settings(strains=strains, regroup=False)).labels
        for strains in (True, False)
    )
    np.testing.assert_array_equal(with_strains, genome)
    assert (without[:10] == 0).sum() < 5
