"""The encoder: a multilayer perceptron.

All randomness comes from the generator that it is given, so that restarts can train side by side.
"""

import torch
from torch import Tensor, nn

from amber.settings import Settings

DIMENSIONS = 128


class Dropout(nn.Module):
    def __init__(self, rate: float, generator: torch.Generator) -> None:
        super().__init__()
        self.keep, self.generator = 1 - rate, generator

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or self.keep == 1:
            return values
        return values * torch.empty_like(values).bernoulli_(self.keep, generator=self.generator).div_(
            self.keep
        )


class Encoder(nn.Module):
    def __init__(self, inputs: int, settings: Settings, generator: torch.Generator) -> None:
        super().__init__()
        width, device = settings.hidden_dim, generator.device
        self.layers = nn.Sequential()
        for _ in range(settings.hidden_layers):
            self.layers.append(_linear(inputs, width, generator))
            self.layers.append(nn.BatchNorm1d(width, device=device))
            self.layers.append(nn.LeakyReLU(inplace=True))
            self.layers.append(Dropout(settings.dropout, generator))
            inputs = width
        self.layers.append(_linear(width, DIMENSIONS, generator))

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.normalize(self.layers(inputs).float(), dim=1)


def _linear(inputs: int, outputs: int, generator: torch.Generator) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False, device=generator.device)
    nn.init.uniform_(layer.weight, -(inputs**-0.5), inputs**-0.5, generator=generator)
    return layer
