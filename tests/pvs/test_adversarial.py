import keras
import numpy as np
from keras import layers, ops

from carotid_tf.networks.adversarial import Adversarial


def dense(inputs, outputs, activation=None):
    pixels = keras.Input((None, None, inputs))
    return keras.Model(pixels, layers.Dense(outputs, activation, use_bias=False)(pixels))


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def test_each_network_follows_its_own_loss_alone():
    keras.utils.set_random_seed(0)
    generator, discriminator = dense(1, 1, "sigmoid"), dense(2, 1)
    model = Adversarial(generator, discriminator, lambda y, p: ops.square(y - p), adversarial_weight=0.5)
    g, d = (weights.ravel().copy() for weights in model.get_weights())
    x = np.random.default_rng(0).normal(size=(2, 3, 3, 1)).astype(np.float32)
    y = (x > 0).astype(np.float32)
    model.compile(keras.optimizers.SGD(1.0))
    loss = model.train_on_batch(x, y)

    p = sigmoid(g * x)
    real, fake = sigmoid(d[0] * x + d[1] * y), sigmoid(d[0] * x + d[1] * p)
    g_slope = np.mean((2 * (p - y) + 0.5 * (fake - 1) * d[1]) * p * (1 - p) * x)
    d_slope = [np.mean((real - 1) * x + fake * x), np.mean((real - 1) * y + fake * p)]
    np.testing.assert_allclose(loss, np.mean((y - p) ** 2 - 0.5 * np.log(fake)), rtol=1e-5)
    np.testing.assert_allclose(discriminator.get_weights()[0].ravel(), d - d_slope, atol=1e-5)
    (alone,) = generator.get_weights()
    np.testing.assert_allclose(alone.ravel(), g - g_slope, atol=1e-5)
