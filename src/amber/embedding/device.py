"""Where PyTorch runs."""

from functools import cache

import torch

from amber.core.progress import log
from amber.errors import AmberError
from amber.settings import Settings


def choose_device(settings: Settings) -> torch.device:
    if settings.device == "cpu":
        return torch.device("cpu")
    fault = _gpu_fault()
    if fault and settings.device == "cuda":
        raise AmberError(f"--device cuda: {fault}")
    return torch.device("cpu" if fault else "cuda")


@cache
def _gpu_fault() -> str | None:
    if not torch.cuda.is_available():
        return "PyTorch finds no GPU"
    try:
        # A GPU may be listed and yet be too old for this build, or for bfloat16.
        (torch.ones(8, 8, dtype=torch.bfloat16, device="cuda") @ torch.eye(8, device="cuda").bfloat16()).cpu()
    except RuntimeError as error:
        log.warning("%s", fault := f"this PyTorch cannot use the GPU ({str(error).splitlines()[0]})")
        return fault
    return None
