"""A program that hosts the library: `python host.py FOLDER` prints the settings that its calls changed."""

import gc
import json
import logging
import os
import random
import sys
from pathlib import Path

import cv2
import numpy as np
import rich.style  # noqa: F401 (its import draws a random number)
import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
import sklearn  # noqa: F401 (and this an OpenMP)
from SimpleITK import ProcessObject
from threadpoolctl import threadpool_info

# TensorFlow and Keras set these themselves, whoever imports them.
THEIR_OWN = {
    "TF2_BEHAVIOR",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "TPU_ML_PLATFORM",
}
THEIR_OWN |= {"TPU_ML_PLATFORM_VERSION", "HDF5_PLUGIN_PATH"}
meddling = []


def settings():
    return {
        **{f"${name}": value for name, value in os.environ.items() if name not in THEIR_OWN},
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "itk": ProcessObject.GetGlobalDefaultNumberOfThreads(),
        "opencv": cv2.getNumThreads(),
        "gc": (gc.get_threshold(), gc.get_freeze_count()),
        "logging": [
            (each.level, list(each.filters)) for each in map(logging.getLogger, (None, "tensorflow"))
        ],
        "random": random.getstate(),
        "numpy's random": np.random.get_state()[1].tolist(),
        "numpy": (np.geterr(), np.get_printoptions()),
        "mallopt or dup2": list(meddling),
    }


def watch(event, arguments):
    if event == "ctypes.dlsym" and arguments[1] == "mallopt":
        meddling.append(event)


sys.addaudithook(watch)
dup2, os.dup2 = os.dup2, lambda *files: (meddling.append("dup2"), dup2(*files))[1]
ProcessObject.SetGlobalDefaultNumberOfThreads(3)
folder, before = Path(sys.argv[1]), settings()

import carotid_tf  # noqa: E402

carotid_tf.phantom_brain(folder / "brains", count=1, length_mm=64)
tiny = ["training.epochs=1", "training.steps_per_epoch=1", "widths=[2, 2]", "patch=8"]
run = carotid_tf.pvs_finetune(folder / "brains/cohort.csv", folder / "run", "fast", tiny, threads=1)
carotid_tf.export(run, folder / "export", 1)

head = carotid_tf.phantom_head(folder / "heads", 1).parent / "images"
carotid_tf.measure_masks(carotid_tf.segment_scan(next(head.iterdir())))

import carotid_tf.ica.slices  # noqa: E402 (it imports albumentations)

after = settings()
print(json.dumps(sorted(name for name in before | after if before.get(name) != after.get(name))))
