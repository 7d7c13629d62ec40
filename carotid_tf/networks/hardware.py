"""What this machine does quickly."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import keras

CPU_INFO = Path("/proc/cpuinfo")


def has_gpu() -> bool:
    return any(device.startswith("gpu") for device in keras.distribution.list_devices())


def has_slow_3d_gradients() -> bool:
    """Without AVX-512, oneDNN finds a 3D kernel's gradient some 40 times more slowly than a 2D kernel's."""
    return platform.machine() in ("x86_64", "AMD64") and not _cpu_has("avx512bw") and not has_gpu()


@contextmanager
def fastest_precision() -> Iterator[None]:
    """Layers made in this block compute in bfloat16, on a GPU or a CPU that has it. Weights stay float32."""
    before = keras.config.dtype_policy()
    if has_gpu() or _cpu_has("avx512_bf16"):
        keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@cache
def _cpu_has(flag: str) -> bool:
    """Whether Linux lists this feature. Other systems get the ways that are fast without it."""
    return CPU_INFO.exists() and flag in CPU_INFO.read_text(encoding="utf-8").split()
