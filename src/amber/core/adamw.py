"""PyTorch's fused AdamW, without the class around it, whose first use spends seconds loading the compiler."""

from collections.abc import Iterable

import torch
from torch.optim.adamw import adamw


class AdamW:
    def __init__(self, parameters: Iterable[torch.Tensor], rate: float | torch.Tensor, decay: float) -> None:
        self.parameters, self.rate, self.decay = list(parameters), rate, decay
        self.means, self.squares = ([torch.zeros_like(each) for each in self.parameters] for _ in range(2))
        self.steps = [torch.zeros((), device=each.device) for each in self.parameters]

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Every parameter must have a gradient."""
        gradients = [each.grad for each in self.parameters if each.grad is not None]
        adamw(
            self.parameters,
            gradients,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            capturable=self.steps[0].is_cuda,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
