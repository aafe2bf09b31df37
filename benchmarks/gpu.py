"""Training and neighbours on a GPU, against plain eager fp32 PyTorch: `python -m benchmarks.gpu`.

The features are random, since time does not depend on them.
The published encoder trains for EPOCHS of its 100.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from amber.embedding.loss import pair_weights
from amber.embedding.neighbours import nearest
from amber.embedding.network import Encoder
from amber.embedding.training import GRADIENT_CLIP, WEIGHT_DECAY, embed, step_count
from amber.features.inputs import MAX_EXAMPLES, VIEWS
from amber.features.table import Features
from amber.markers.quality import Markers
from amber.settings import Settings

CONTIGS, INPUTS, MARKERS, DAMAGED_ENDS = 280_000, 138, 198, 60_000
EPOCHS = 3
GPU = torch.device("cuda")


def random_inputs(examples: int) -> tuple[Features, Markers]:
    rng, rows = np.random.default_rng(0), np.arange(CONTIGS)
    inputs, views = (
        rng.standard_normal(shape, np.float32) for shape in ((CONTIGS, INPUTS), (examples, VIEWS, INPUTS))
    )
    damage = rng.random((CONTIGS, 4), np.float32)
    features = Features(
        "", rows, inputs, views.astype(np.float16), rows[:examples], [], damage, damage, damage
    )
    hits = rng.integers(0, [[CONTIGS], [MARKERS], [1]], (3, DAMAGED_ENDS))
    return features, Markers("", CONTIGS, [""] * MARKERS, {}, *hits)


def plain_loss(vectors: torch.Tensor, weights: torch.Tensor, temperature: float) -> torch.Tensor:
    flat = vectors.flatten(0, 1)
    log_weights = weights.log().repeat(VIEWS, VIEWS).fill_diagonal_(-torch.inf)
    logits = torch.addmm(log_weights, flat, flat.T, alpha=1 / temperature)
    positives = (vectors.sum(0) ** 2).sum() - (flat**2).sum()
    return logits.logsumexp(1).mean() - positives / (temperature * len(flat) * (VIEWS - 1))


def plain_training(features: Features, markers: Markers, settings: Settings) -> None:
    """The same network, loss and steps, with the data on the device, but no mixed precision or CUDA graph."""
    tables = (
        features.views,
        features.view_owner,
        markers.presence.toarray(),
        features.damage_summary,
        features.inputs,
    )
    views, owner, carried, damage, inputs = (torch.from_numpy(table).to(GPU).float() for table in tables)
    encoder = Encoder(INPUTS, settings, torch.Generator(GPU))
    optimiser = torch.optim.AdamW(encoder.parameters(), settings.lr, weight_decay=WEIGHT_DECAY)
    for _ in range(step_count(len(views), settings)):
        batch = torch.randint(len(views), (settings.batch_size,), device=GPU)
        vectors = encoder(views[batch].transpose(0, 1).flatten(0, 1)).unflatten(0, (VIEWS, -1))
        optimiser.zero_grad()
        weights = pair_weights(owner[batch], carried[batch], damage[batch], settings)
        plain_loss(vectors, weights, settings.temperature).backward()
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), GRADIENT_CLIP)
        optimiser.step()
    with torch.no_grad():
        torch.cat([encoder.eval()(part) for part in inputs.split(8192)]).cpu()


def plain_neighbours(vectors: torch.Tensor, k: int) -> None:
    vectors = vectors.to(GPU)
    torch.cat([(rows @ vectors.T).topk(k).indices for rows in vectors.split(2048)]).cpu()


def seconds(work: Callable[[], object]) -> float:
    """The second of two runs, so that neither side pays for loading CUDA's libraries."""
    work()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    print("preset\tstage\tamber_s\tplain_s\ttimes_faster")
    for preset, examples, epochs in (("default", MAX_EXAMPLES, 0), ("published", CONTIGS, EPOCHS)):
        settings = Settings.of(preset, device="cuda", epochs=epochs)
        inputs = *random_inputs(examples), settings
        vectors, k = embed(*inputs).vectors, settings.k + 1
        stages: dict[str, tuple[Callable[[], object], ...]] = {
            "training": (partial(embed, *inputs), partial(plain_training, *inputs)),
            "neighbours": (
                partial(nearest, vectors, k, GPU.type),
                partial(plain_neighbours, torch.from_numpy(vectors), k),
            ),
        }
        for stage, pair in stages.items():
            ours, plain = map(seconds, pair)
            print(f"{preset}\t{stage}\t{ours:.2f}\t{plain:.2f}\t{plain / ours:.1f}", flush=True)


if __name__ == "__main__":
    main()
