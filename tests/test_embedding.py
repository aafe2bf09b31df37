import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import markers_of
from hypothesis import given
from hypothesis import strategies as st

from amber.core.adamw import AdamW
from amber.embedding import gpu_neighbours, neighbours
from amber.embedding.graph import consensus_graph
from amber.embedding.loss import info_nce_gradient, pair_weights
from amber.embedding.network import Encoder
from amber.embedding.results import Embedding
from amber.embedding.training import embed, embed_restarts
from amber.features.table import Features
from amber.settings import Settings

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NEEDS_GPU)]
PUBLISHED = Settings.of("published")


def unit(rows, width, seed):
    vectors = np.random.default_rng(seed).normal(size=(rows, width)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_weights_follow_the_formula(seed, use_markers, use_damage):
    rng = np.random.default_rng(seed)
    owner, carried, damage = [0, 1, 2, 3, 3], rng.random((5, 4)) < 0.3, rng.random((5, 4)) * (1, 0.4, 1, 0.05)
    settings = replace(PUBLISHED, scg_infonce=use_markers, damage_infonce=use_damage)
    found = pair_weights(
        torch.tensor(owner), torch.tensor(carried).float(), torch.tensor(damage).float(), settings
    )
    for i, (c_i, d_i, p_i, var_i) in enumerate(damage):
        for j, (c_j, d_j, p_j, var_j) in enumerate(damage):
            z = abs(p_i - p_j) / math.sqrt(var_i + var_j + 0.001)
            f = (math.exp(-abs(d_i - d_j) / 0.2) + math.exp(-(z**2) / 2)) / 2
            expected = 1 - 0.5 * c_i * c_j * (1 - f) if use_damage else 1
            expected = 2 if use_markers and (carried[i] & carried[j]).any() else expected
            assert found[i, j] == pytest.approx(int(i == j) if owner[i] == owner[j] else expected, abs=1e-5)


@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([0.02, 0.1, 0.5]))
def test_gradient_follows_the_formula(seed, contigs, temperature):
    vectors = torch.tensor(unit(6 * contigs, 8, seed)).double().view(6, contigs, 8).requires_grad_()
    weights = torch.tensor(np.random.default_rng(seed).uniform(0.25, 1, (contigs, contigs)))
    weights = (weights + weights.T).fill_diagonal_(1)
    every, terms = [(view, contig) for view in range(6) for contig in range(contigs)], []
    for anchor in every:
        affinity = torch.exp(vectors @ vectors[anchor] / temperature)
        others = [other for other in every if other != anchor]
        total = torch.stack([weights[anchor[1], other[1]] * affinity[other] for other in others]).sum()
        terms += [-torch.log(affinity[other] / total) for other in others if other[1] == anchor[1]]
    torch.stack(terms).mean().backward()
    found = info_nce_gradient(vectors.detach().float(), weights.float(), temperature)
    np.testing.assert_allclose(found, vectors.grad, atol=1e-4)


@pytest.mark.parametrize("count", [3, 17, 700])
def test_the_gpus_exact_search_on_the_cpu(count):
    vectors, k = unit(count, 6, 0), min(count, 10)
    _, found = gpu_neighbours._exact_in_torch(torch.from_numpy(vectors), k)
    np.testing.assert_array_equal(found, np.argsort(-vectors @ vectors.T)[:, :k])


def test_published_network():
    encoder = Encoder(138, PUBLISHED, torch.Generator())
    shapes = [layer.weight.shape[::-1] for layer in encoder.layers if isinstance(layer, torch.nn.Linear)]
    assert shapes == [(138, 2048), (2048, 2048), (2048, 2048), (2048, 128)]
    ones = torch.ones(100_000)
    dropped = encoder.layers[3](ones)
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.2, 1), abs=0.01)
    assert torch.equal(encoder.eval().layers[3](ones), ones)


def hidden_genomes(contigs=400, genomes=8):
    """Features whose genomes lie in 4 inputs, hidden by 60 louder ones of noise."""
    rng = np.random.default_rng(0)
    genome = np.arange(contigs) % genomes
    centres = np.pad(rng.normal(0, 1, (genomes, 4)), ((0, 0), (0, 60)))
    drawn = centres[genome, None] + rng.normal(size=(contigs, 7, 64)) * np.r_[[0.05] * 4, [1.5] * 60]
    rows, drawn = np.arange(contigs), drawn.astype(np.float32)
    extra = rng.random((contigs, 4), np.float32)
    return Features(
        "", rows, drawn[:, 0], drawn[:, 1:].astype(np.float16), rows, [], extra, extra, extra
    ), genome


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_training_finds_the_genomes_and_repeats_exactly(device):
    features, genome = hidden_genomes()
    markers, settings = (
        markers_of([[]] * 400, 1),
        Settings(device=device, epochs=40, dropout=0.1, hidden_dim=64, batch_size=32),
    )
    embeddings = embed_restarts(features, markers, settings, threads=2)
    first, second = consensus_graph(features, embeddings, settings).edges.T
    assert (genome[first] == genome[second]).mean() > 0.95
    assert embeddings[0].device == device
    np.testing.assert_array_equal(
        embed(features, markers, settings, restart=1).vectors, embeddings[1].vectors
    )
    assert not np.array_equal(embeddings[0].vectors, embeddings[1].vectors)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("most_exact", [0, 10_000])
def test_neighbours(device, most_exact, monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_EXACT_ON_CPU", most_exact)
    vectors = unit(1500, 8, 0)
    similarity, found = neighbours.nearest(vectors, 10, device)
    assert (found == np.argsort(-vectors @ vectors.T)[:, :10]).mean() > 0.97
    np.testing.assert_allclose(similarity, np.einsum("rd,rkd->rk", vectors, vectors[found]), atol=1e-5)


@pytest.mark.parametrize("kept", [100, 50])
def test_consensus_is_the_mean_of_the_restarts(kept):
    features, _ = hidden_genomes(30)
    embeddings = [Embedding("", seed, "cpu", unit(30, 5, seed)) for seed in range(3)]
    expected = np.zeros((30, 30))
    for embedding in embeddings:
        distance = 1 - embedding.vectors @ embedding.vectors.T
        near = distance <= np.sort(distance)[:, [4]]
        edges = np.triu(near | near.T, 1)
        edges &= distance <= np.percentile(distance[edges], kept)
        expected += edges * np.exp(-distance / 0.2) / 3
    graph = consensus_graph(
        features, embeddings, Settings(k=4, damage_features=False, partgraph_ratio=kept, device="cpu")
    )
    found = np.zeros((30, 30))
    found[*graph.edges.T] = graph.weights
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.slow
def test_adamw_steps_as_pytorchs_own_does():
    ours, theirs = (torch.linspace(-1, 1, 9).requires_grad_() for _ in range(2))
    for values, optimiser in (
        (ours, AdamW([ours], 0.1, 0.2)),
        (theirs, torch.optim.AdamW([theirs], 0.1, weight_decay=0.2)),
    ):
        for _ in range(5):
            optimiser.zero_grad()
            (values - 3).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours, theirs)
