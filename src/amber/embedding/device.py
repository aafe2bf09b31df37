"""Where PyTorch runs."""

import torch

from amber.errors import AmberError
from amber.settings import Settings


def choose_device(settings: Settings) -> torch.device:
    on_gpu = settings.device != "cpu" and torch.cuda.is_available()
    if settings.device == "cuda" and not on_gpu:
        raise AmberError("--device cuda: PyTorch finds no GPU")
    return torch.device("cuda" if on_gpu else "cpu")
