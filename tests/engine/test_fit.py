import json
from dataclasses import replace

import keras
import numpy as np
import pytest

from carotid_tf import CarotidError
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.engine.fit import Fit, fit
from carotid_tf.engine.weights import weights_of
from carotid_tf.recipes.training import Training

SCORES = [0.1, 0.5, 0.4, 0.3, 0.2, 0.9]


def build():
    layers, inputs = keras.layers, keras.Input((3,))
    hidden = layers.Dropout(0.5, name="dropout")(layers.Dense(4, name="hidden")(inputs))
    return keras.Model(inputs, layers.Dense(1, name="head")(hidden))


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


def test_divergence_is_named(tmp_path):
    broken = replace(job(tmp_path, [], []), batch=lambda step: (batch(step)[0] * np.nan, batch(step)[1]))
    with pytest.raises(CarotidError, match="diverged"):
        fit(broken)
