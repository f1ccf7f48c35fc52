"""Choosing the device and the number format."""

import contextlib
from collections.abc import Iterator, Mapping

import torch

from headstart.base.errors import HeadstartError


def choose_device(requested: str) -> torch.device:
    if requested == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    device = torch.device(requested)
    present = {
        "cpu": True,
        "cuda": (device.index or 0) < torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if not present[device.type]:
        raise HeadstartError(f"torch finds no device '{requested}' here. Use --device auto.")
    return device


def choose_dtype(device: torch.device, precision: str) -> torch.dtype:
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch answers for the current one
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if device.type == "cpu" and cpu_has_bfloat16() else torch.float32


def cpu_has_bfloat16() -> bool:
    """Real instructions only: oneDNN also emulates bfloat16, more slowly than float32."""
    if found := _cpu_capabilities():
        return any(found.get(name) for name in ("avx512_bf16", "amx_bf16"))
    older_check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(older_check and older_check())


def cpu_is_intel() -> bool:
    return "Intel" in str(_cpu_capabilities().get("cpu_name"))


def _cpu_capabilities() -> Mapping[str, object]:
    """Empty where torch is too old to say."""
    return torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch to one core.

    Batches and jobs run side by side instead. That is faster at these sizes, and the sums come
    out the same for any number of workers.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
