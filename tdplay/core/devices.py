"""The torch device, and what it can do."""

import numpy as np
import torch

from tdplay.core.errors import InputError


def open_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no usable CUDA GPU here; use --device cpu")
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Until then every
    # batch is mapped afresh, and its page faults can cost as much as its arithmetic.
    np.empty(30 << 20, np.uint8)
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
