import json
import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest

from carotid_tf import CarotidError
from carotid_tf.engine.arrays import load_arrays, save_arrays
from carotid_tf.engine.fit import Fit, fit
from carotid_tf.engine.weights import copy_weights, weights_of
from carotid_tf.recipes.training import Training

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format_1"
SCORES = [0.1, 0.5, 0.4, 0.3, 0.2, 0.9]


def build():
    layers, inputs = keras.layers, keras.Input((3,))
    hidden = layers.Dropout(0.5, name="dropout", dtype="float32")(
        layers.Dense(4, name="hidden", dtype="float32")(inputs)
    )
    return keras.Model(inputs, layers.Dense(1, name="head", dtype="float32")(hidden))


def batch(step):
    inputs = np.random.default_rng(step).random((8, 3), np.float32)
    return inputs, inputs.sum(axis=1, keepdims=True)


def job(folder, scores, seen):
    """Stops early at epoch 4, three after its best. It is interrupted if `scores` run out."""

    def validate(model):
        if not scores:
            raise KeyboardInterrupt
        seen.append(weights_of(model))
        return scores.pop(0)

    training = Training(epochs=6, steps_per_epoch=3, patience=3)
    return Fit(folder, build, batch, keras.losses.mean_squared_error, training, 0, validate=validate)


def test_an_interrupted_fit_resumes_to_the_same_weights_and_stops_as_early(tmp_path):
    whole, resumed = [], []
    fit(job(tmp_path / "whole", list(SCORES), whole))
    with pytest.raises(KeyboardInterrupt):
        fit(job(tmp_path / "resumed", SCORES[:3], resumed))
    fit(job(tmp_path / "resumed", SCORES[3:], resumed))
    history = json.loads((tmp_path / "resumed" / "history.json").read_text(encoding="utf-8"))
    assert [epoch["val_iou"] for epoch in history] == SCORES[:5]
    np.testing.assert_equal(resumed, whole)
    np.testing.assert_equal(load_arrays(tmp_path / "resumed" / "weights.npz"), whole[1])


def test_a_checkpoint_of_format_1_goes_on_to_the_weights_that_the_first_release_reached(tmp_path):
    shutil.copy(FORMAT_1 / "half_fit/checkpoint.npz", tmp_path)
    fit(job(tmp_path, [0.6, 0.7, 0.8], []))
    weights = load_arrays(tmp_path / "weights.npz")
    assert list(weights) == ["hidden/kernel", "hidden/bias", "head/kernel", "head/bias"]
    found = np.concatenate([weight.ravel() for weight in weights.values()])
    np.testing.assert_allclose(found, load_arrays(FORMAT_1 / "answers.npz")["half_fit"], atol=1e-6)


def test_float16_is_not_forced_on_weights_that_it_cannot_hold(tmp_path):
    save_arrays(tmp_path / "in.npz", {"small": np.float32([0.5]), "large": np.float32([1, -1e6])})
    copy_weights(tmp_path / "in.npz", tmp_path / "out.npz", "float16")
    small, large = load_arrays(tmp_path / "out.npz").values()
    assert (small.dtype, small.tolist(), large.tolist()) == (np.float16, [0.5], [1, -1e6])


def test_divergence_is_named(tmp_path):
    broken = replace(job(tmp_path, [], []), batch=lambda step: (batch(step)[0] * np.nan, batch(step)[1]))
    with pytest.raises(CarotidError, match="diverged"):
        fit(broken)
