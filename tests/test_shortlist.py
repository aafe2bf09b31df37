import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from amber.core.arrays import groups
from amber.refine.composition import ROUGH_AXES, UNIT, WORDS, Composition
from amber.refine.neighbours import Neighbours
from amber.refine.shortlist import STEPS_PER_NAT, add_log_distances, highest_columns
from amber.refine.terms import Weight, log_sum_exp

SEEDS = st.integers(0, 1000)


@given(SEEDS)
def test_log_distances_are_numpys(seed):
    rng = np.random.default_rng(seed)
    rank, products = rng.normal(size=(2, 9, 9)).astype(np.float32)
    weights, by_contig, by_component, floors = (10 ** rng.uniform(-30, (0, 30, 0, 0), (9, 4))).T.astype(
        "f4", "C"
    )
    distances = np.maximum(products + by_contig[:, None] + by_component, floors[:, None])
    expected = rank + weights[:, None] * np.log(distances)
    add_log_distances(rank, weights, products, by_contig, by_component, floors)
    assert rank == pytest.approx(expected, abs=3e-5)


@given(SEEDS, st.sampled_from([9, 16, 17, 1024, 20_000]))
def test_the_shortlist_holds_the_best_and_none_twice(seed, components):
    rng = np.random.default_rng(seed)
    rank = rng.normal(-50, rng.choice([0, 1, 100]), (3, components)).astype(np.float32)
    rank[:, home := rng.integers(components)] = np.inf
    for scores, found in zip(rank, highest_columns(rank, 8), strict=True):
        assert (found[0], len(set(found))) == (home, 8)
        assert scores[found].min() >= np.delete(scores, found).max() - 2 / STEPS_PER_NAT


@given(SEEDS)
def test_log_sum_exp_is_scipys(seed):
    values = np.random.default_rng(seed).normal(0, 500, (2, 5, 3))
    values[0, 0, 0] = -np.inf
    assert log_sum_exp(values) == pytest.approx(logsumexp(values, axis=-1, keepdims=True))


@given(SEEDS)
def test_votes_are_the_same_for_shortlist_and_score(seed):
    rng, contigs = np.random.default_rng(seed), np.arange(30)
    term = Neighbours.of(rng.integers(0, 30, (60, 2)), rng.random(60), 30, Weight(1))
    labels, rank = rng.integers(-1, 4, 30), np.zeros((30, 4), np.float32)
    model = term.fit(groups(labels, 4))
    expected = np.log1p(term.adjacency @ (labels[:, None] == np.arange(4)))
    model.propose(contigs, np.ones(30, np.float32), rank)
    assert rank == pytest.approx(expected, abs=3e-5)
    assert model.score(contigs, np.tile(np.arange(4), (30, 1)), labels).candidates == pytest.approx(rank)


def test_among_many_components_a_contigs_own_is_still_proposed():
    rng, count = np.random.default_rng(0), 4 * ROUGH_AXES
    labels, contigs = np.repeat(np.arange(count), 10), np.arange(10 * count)
    roots = 0.08 + rng.normal(0, 0.003, (count, WORDS))[labels] + rng.normal(0, 0.005, (len(labels), WORDS))
    term = Composition.of((roots * UNIT).astype(np.int16), np.full(len(labels), 3000, np.float32))
    rank = np.zeros((len(labels), count), np.float32)
    term.learn(groups(labels)).fit(groups(labels)).propose(
        contigs, np.full(len(labels), 18, np.float32), rank
    )
    assert (highest_columns(rank, 8) == labels[:, None]).any(axis=1).all()
