"""The settings of the process. The command owns its process and tunes it; the library is a guest in one."""

import ctypes
import gc
import importlib
import logging
import os
import platform
import sys
import threading
from pathlib import Path
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

from carotid_tf.errors import NO_MEMORY, CarotidError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

STDERR = 2
M_TOP_PAD, M_MMAP_THRESHOLD = -2, -3  # From glibc's malloc.h.
LEAST_ADDRESS_SPACE_BYTES = 2_500_000 * 1024  # What `segment` is known to run in, on one thread.
# Libraries read these once, on import.
OWN_ENVIRONMENT = {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "1"}
THREAD_VARIABLES = (
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)

_owned = threading.Event()


def own_process() -> None:
    """Declare that this process runs nothing but carotid-tf, which may then change its settings for good."""
    _owned.set()
    for name, value in OWN_ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def owns_process() -> bool:
    return _owned.is_set()


def limit_threads(count: int) -> None:
    """Hold a process that we own to `count` threads, for good. TensorFlow must not have run yet."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count)))
    threadpool_limits(count)


def start_keras() -> None:
    """In a process that we own, import Keras without the lines that TensorFlow prints at any log level.

    TensorFlow aborts if it runs out of address space. So a limit that is sure to be too low is refused, and
    under any other limit its last words are left on the screen.
    """
    if "keras" in sys.modules:
        return
    if (limit_bytes := _address_space_limit_bytes()) and limit_bytes < LEAST_ADDRESS_SPACE_BYTES:
        raise CarotidError(NO_MEMORY)
    if limit_bytes or not owns_process():
        return
    screen, thresholds = os.dup(STDERR), gc.get_threshold()
    try:
        gc.set_threshold(0)  # The import makes many objects and hardly any garbage.
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), STDERR)
        importlib.import_module("keras").distribution.list_devices()
    finally:
        gc.set_threshold(*thresholds)
        os.dup2(screen, STDERR)
        os.close(screen)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)


def _address_space_limit_bytes() -> int | None:
    """The limit that `ulimit -v` sets, if there is one. Only Linux enforces it."""
    if sys.platform != "linux":
        return None
    import resource

    limit_bytes = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit_bytes == resource.RLIM_INFINITY else limit_bytes


def keep_freed_memory() -> None:
    """In a process that we own, have glibc reuse freed tensors. Page faults would take a quarter of a fit."""
    if owns_process() and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TOP_PAD, 64 << 20)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)


def usable_cores() -> int:
    """The cores that this process may run on, which a cluster's job may have far fewer of than its node."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
