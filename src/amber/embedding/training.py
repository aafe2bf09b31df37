"""The embedding stage: train an encoder on the views, then encode the contigs."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch

from amber.core.adamw import AdamW
from amber.core.parallel import gather
from amber.core.progress import progress
from amber.embedding.device import choose_device
from amber.embedding.loss import info_nce_gradient, pair_weights
from amber.embedding.network import DIMENSIONS, Encoder
from amber.embedding.results import Embedding
from amber.features.table import Features
from amber.markers.quality import Markers
from amber.settings import Settings

WEIGHT_DECAY, GRADIENT_CLIP = 1e-4, 1.0
STEPS_PER_ROOT_EXAMPLE = 1.2
MIN_STEPS = 200
EAGER_STEPS = 3
ENCODING_BATCH = 8192


def embed_restarts(
    features: Features, markers: Markers, settings: Settings, threads: int = 1
) -> list[Embedding]:
    """Every restart: side by side on the CPU, in turn on a GPU."""
    workers = threads if choose_device(settings).type == "cpu" else 1
    restarts = range(settings.encoder_restarts)
    with progress("Training encoders", len(restarts)) as advance:
        return gather(lambda restart: embed(features, markers, settings, restart, advance), restarts, workers)


def embed(
    features: Features,
    markers: Markers,
    settings: Settings,
    restart: int = 0,
    advance: Callable[[float], None] = lambda _: None,
) -> Embedding:
    """Train one encoder, and embed the anchors with it.

    Args:
        features: From `extract_features`.
        markers: Anchors that share one are pushed apart.
        restart: Which of the encoders this is. It sets the seed.
        advance: Hears of each finished share of the training.

    Returns:
        Vectors of unit length and shape (anchors, 128).
    """
    torch.set_num_threads(1)
    device = choose_device(settings)
    if not len(features.anchors):
        return Embedding(features.digest, restart, device.type, np.empty((0, DIMENSIONS), np.float32))
    seed = int(np.random.SeedSequence([settings.encoder_seed, restart]).generate_state(1)[0])
    trainer = Trainer(features, markers, settings, torch.Generator(device).manual_seed(seed))
    steps = step_count(len(features.views), settings, len(features.anchors))
    for _ in trainer.train(steps):
        advance(1 / steps)
    with torch.no_grad():
        encoder = trainer.encoder.eval()
        parts = [encoder(part.to(device)) for part in torch.from_numpy(features.inputs).split(ENCODING_BATCH)]
    return Embedding(features.digest, restart, device.type, torch.cat(parts).cpu().numpy())


def step_count(examples: int, settings: Settings, anchors: int = 0) -> int:
    """A large assembly has more anchors than examples, and more genomes to tell apart."""
    if settings.epochs:
        return settings.epochs * max(1, examples // settings.batch_size)
    return max(MIN_STEPS, round(STEPS_PER_ROOT_EXAMPLE * math.sqrt(max(examples, anchors))))


class Trainer:
    """Keeps all data on the device, so that a GPU can replay a whole step as one CUDA graph."""

    def __init__(
        self, features: Features, markers: Markers, settings: Settings, generator: torch.Generator
    ) -> None:
        device = generator.device
        self.settings, self.generator, self.on_gpu = settings, generator, device.type == "cuda"
        owner = features.view_owner
        carried = markers.presence[features.anchors[owner]].astype(np.uint8).toarray()
        self.views, self.owner, self.markers, self.damage = (
            torch.from_numpy(table).to(device)
            for table in (features.views, owner, carried, features.damage_summary[owner])
        )
        self.encoder = Encoder(features.inputs.shape[1], settings, generator)
        self.batch = torch.zeros(min(settings.batch_size, len(owner)), dtype=torch.int64, device=device)
        self.rate = torch.tensor(settings.lr, device=device)
        self.optimiser = AdamW(self.encoder.parameters(), self.rate, WEIGHT_DECAY)

    def train(self, steps: int) -> Iterator[None]:
        """Yields after each step."""
        step: Callable[[], None] = self.step
        for number, batch in zip(range(steps), self._batches(), strict=False):
            self.batch.copy_(batch)
            self.rate.fill_(self.settings.lr * min(1, 2 * (1 - number / steps)))
            if self.on_gpu and number == EAGER_STEPS:
                step = self._captured_step()
            step()
            yield

    def step(self) -> None:
        batch, settings = self.batch, self.settings
        views = self.views[batch].transpose(0, 1).float()
        weights = pair_weights(self.owner[batch], self.markers[batch].float(), self.damage[batch], settings)
        self.optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=self.on_gpu, cache_enabled=False):
            vectors = self.encoder(views.flatten(0, 1)).unflatten(0, views.shape[:2])
            gradient = info_nce_gradient(vectors.detach(), weights, settings.temperature)
        vectors.backward(gradient)
        torch.nn.utils.clip_grad_norm_(self.encoder.parameters(), GRADIENT_CLIP, foreach=True)
        self.optimiser.step()

    def _batches(self) -> Iterator[torch.Tensor]:
        examples, size = len(self.owner), len(self.batch)
        while True:
            order = torch.randperm(examples, generator=self.generator, device=self.generator.device)
            yield from order[: examples // size * size].split(size)

    def _captured_step(self) -> Callable[[], None]:
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self.generator)
        self.optimiser.zero_grad()
        with torch.cuda.graph(graph):
            self.step()
        return graph.replay
