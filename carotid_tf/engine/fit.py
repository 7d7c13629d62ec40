"""The one fit loop. Stopped at any moment, it goes on from its last whole epoch to the same result."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np
from threadpoolctl import threadpool_limits

from carotid_tf.engine import format_1
from carotid_tf.engine.arrays import load_arrays, save_arrays
from carotid_tf.engine.optimizers import optimizer_for
from carotid_tf.engine.runtime import keep_freed_memory, usable_cores
from carotid_tf.engine.weights import Weights, load_weights, weights_of
from carotid_tf.engine.workers import Workers
from carotid_tf.errors import CarotidError
from carotid_tf.files import write_json
from carotid_tf.networks.hardware import fastest_precision, has_gpu
from carotid_tf.networks.seeding import seed_network
from carotid_tf.progress import Meter
from carotid_tf.recipes.training import Training

Batch = tuple[np.ndarray, np.ndarray]

_one_at_a_time = threading.Lock()  # A fit takes all the cores, and a Dask worker may have threads.


@dataclass(frozen=True)
class Fit:
    """One network to train. It ends as `weights.npz` and `history.json` in its folder."""

    folder: Path
    build: Callable[[], keras.Model]
    batch: Callable[[int], Batch]  # The same inputs and targets whenever it is given the same step.
    loss: Callable[[Any, Any], Any] | None  # None if the model computes its own.
    training: Training
    seed: int
    steps_per_pass: int = 1  # An epoch's length, unless the recipe sets one.
    validate: Callable[[keras.Model], float] | None = None  # IoU. With none, the last weights are kept.
    start_from: Path | None = None
    work_per_step: float = 1.0

    @property
    def weights(self) -> Path:
        return self.folder / "weights.npz"

    @property
    def steps_per_epoch(self) -> int:
        return self.training.steps_per_epoch or self.steps_per_pass

    @property
    def work(self) -> float:
        return self.training.epochs * self.steps_per_epoch * self.work_per_step


def fit_all(fits: Sequence[Fit], workers: Workers, meter: Meter) -> None:
    """Finish each fit that is not finished yet."""
    meter.skip(sum(job.work for job in fits if job.weights.exists()))
    waiting = [job for job in fits if not job.weights.exists()]
    if workers.executor is None:
        for job in waiting:
            fit(job, meter)
    else:
        for job, _ in zip(waiting, workers.map(fit, waiting), strict=True):
            meter.advance(job.work)


def fit(job: Fit, meter: Meter | None = None) -> None:
    keep_freed_memory()
    with _one_at_a_time, _batches_on_one_thread():
        with fastest_precision():
            model = job.build()
        seed_network(model, job.seed)
        if job.start_from:
            load_weights(model, job.start_from)
        model.compile(optimizer_for(job.training, job.steps_per_epoch), job.loss)
        model.optimizer.build(model.trainable_variables)
        state = _State(job, model, meter)
        if not state.is_finished():
            model.fit(
                _Batches(job, first_step=len(state.history) * job.steps_per_epoch),
                initial_epoch=len(state.history),
                epochs=job.training.epochs,
                steps_per_epoch=job.steps_per_epoch,
                callbacks=[state],
                shuffle=False,
                verbose=0,
            )
        state.finish()


@contextmanager
def _batches_on_one_thread() -> Iterator[None]:
    """Hold BLAS and OpenCV to one thread. Between small patches, the others would spin on the cores."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)


def batch_threads() -> int:
    """Enough to keep a GPU fed. On a CPU, more than one would only take cores from the network."""
    return min(usable_cores(), 8) if has_gpu() else 1


class _Batches(keras.utils.PyDataset):
    def __init__(self, job: Fit, first_step: int) -> None:
        super().__init__(workers=batch_threads())
        self.batch = job.batch
        self.steps = range(first_step, job.training.epochs * job.steps_per_epoch)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> Batch:
        return self.batch(self.steps[index])


def _by_name(model: keras.Model) -> dict[str, keras.Variable]:
    """All that training changes. Keras gives the state of dropout and of the optimiser no lasting names."""
    named = {weight.path for weight in model.weights}
    variables = enumerate([*model.variables, *model.optimizer.variables])
    return {each.path if each.path in named else f"state/{index}": each for index, each in variables}


class _State(keras.callbacks.Callback):
    """Early stopping and checkpoints in one file. Keras's own callbacks forget the first on resuming."""

    def __init__(self, job: Fit, model: keras.Model, meter: Meter | None) -> None:
        super().__init__()
        self.job, self.meter = job, meter
        self.variables = _by_name(model)
        self.checkpoint = job.folder / "checkpoint.npz"
        self.history: list[dict[str, Any]] = []
        self.best_weights: Weights = {}
        if self.checkpoint.exists():
            self._resume([weight.path for weight in model.weights])
        self._skip(len(self.history))

    def _resume(self, weight_names: list[str]) -> None:
        names = ["history", *self.variables, *(f"best/{name}" for name in weight_names)]
        stored = format_1.with_names(load_arrays(self.checkpoint), names)
        if set(stored) != set(names):
            raise CarotidError(f"{self.checkpoint}: is another network's: delete it to begin this fit again")
        self.history = json.loads(str(stored["history"]))
        self.best_weights = {name: stored[f"best/{name}"] for name in weight_names}
        for name, variable in self.variables.items():
            variable.assign(stored[name])

    def epochs_since_best(self) -> int:
        if self.job.validate is None or not self.history:
            return 0
        return len(self.history) - 1 - int(np.argmax([epoch["val_iou"] for epoch in self.history]))

    def is_finished(self) -> bool:
        training = self.job.training
        return len(self.history) >= training.epochs or self.epochs_since_best() == training.patience

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.meter:
            self.meter.advance(self.job.work_per_step)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not np.isfinite(logs["loss"]):
            raise CarotidError(f"{self.job.folder}: training diverged: lower the recipe's learning_rate")
        score = {"val_iou": self.job.validate(self.model)} if self.job.validate else {}
        self.history.append({"epoch": epoch, "loss": float(logs["loss"]), **score})
        if self.epochs_since_best() == 0:
            self.best_weights = weights_of(self.model)
        latest = {name: variable.numpy() for name, variable in self.variables.items()}
        best = {f"best/{name}": weight for name, weight in self.best_weights.items()}
        save_arrays(self.checkpoint, {"history": json.dumps(self.history), **latest, **best})
        self.model.stop_training = self.is_finished()

    def finish(self) -> None:
        write_json(self.job.folder / "history.json", self.history)
        save_arrays(self.job.weights, self.best_weights)
        self.checkpoint.unlink(missing_ok=True)
        self._skip(self.job.training.epochs - len(self.history))

    def _skip(self, epochs: int) -> None:
        if self.meter:
            self.meter.skip(epochs * self.job.steps_per_epoch * self.job.work_per_step)
