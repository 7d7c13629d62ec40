from collections import Counter

import keras
import numpy as np
import pytest
from scipy import ndimage

from carotid_tf.engine.arrays import save_arrays
from carotid_tf.engine.optimizers import optimizer_for, schedule_for
from carotid_tf.engine.predictor import light_predictor
from carotid_tf.engine.weights import weights_of
from carotid_tf.networks import conv3d
from carotid_tf.networks.adversarial import Adversarial
from carotid_tf.networks.cells import CellsToChannels, ChannelsToCells
from carotid_tf.networks.fine_unet import fine_unet
from carotid_tf.networks.light_unet import light_unet
from carotid_tf.networks.losses import dice_and_cross_entropy, dice_loss
from carotid_tf.networks.nn_unet import nn_unet
from carotid_tf.networks.patch_discriminator import patch_discriminator
from carotid_tf.networks.res_unet import res_unet
from carotid_tf.networks.sc_gan import discriminator, generator
from carotid_tf.networks.seeding import seed_network
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.ica import IcaRecipe

to_numpy = keras.ops.convert_to_numpy


def test_the_papers_network_has_its_layers_and_parameters():
    settings = IcaRecipe.load("paper").network
    network = res_unet(settings.widths, settings.dropout)

    def block(inputs, width):  # Two 3 x 3 kernels, two batch norms, two PReLUs and a 1 x 1 shortcut.
        return 9 * inputs * width + 9 * width * width + 2 * 4 * width + 2 * width + inputs * width + width

    down = block(3, 64) + block(64, 128) + block(128, 256) + block(256, 512) + block(512, 1000)
    up = sum(4 * a * b + b + block(2 * b, b) for a, b in [(1000, 512), (512, 256), (256, 128), (128, 64)])
    assert network.count_params() == down + up + 65
    kinds = Counter(type(layer).__name__ for layer in network.layers)
    assert (kinds["AveragePooling2D"], kinds["Add"], kinds["PReLU"], kinds["BatchNormalization"]) == (
        4,
        9,
        18,
        18,
    )
    [dropout] = [layer for layer in network.layers if isinstance(layer, keras.layers.Dropout)]
    assert (dropout.rate, dropout.input.shape[-1]) == (0.6, 1000)
    assert network.layers[-1].activation is keras.activations.sigmoid


@pytest.mark.parametrize("config", ["paper", "default"])
def test_the_learning_rate_decays_as_published(config):
    training = IcaRecipe.load(config).training
    rates = [float(schedule_for(training, 1000)(step)) for step in (0, 253, 1000)]
    assert rates == pytest.approx([1e-4, 0.96e-4, 1e-4 * 0.96 ** (1000 / 253)], rel=1e-5)
    optimizer = optimizer_for(training, 10)
    assert type(optimizer) is keras.optimizers.Adam and not optimizer.weight_decay


def test_losses_ignore_what_is_unknown():
    targets = np.float32([1, 1, 0, -1]).reshape(1, 4, 1)
    predicted = np.float32([0.9, 0.5, 0.2, 0.7]).reshape(1, 4, 1)
    assert float(dice_loss(targets, predicted)) == pytest.approx(1 - (2 * 1.4 + 1) / (2 + 1.6 + 1))
    expected = 1 - (2 * 1.4 + 1) / (2 + 1.1 + 1) - 3 * np.log([0.9, 0.5, 0.8]).sum() / 4
    assert float(dice_and_cross_entropy(targets, predicted)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("by_slices", [True, False])
def test_both_ways_to_convolve_agree_with_scipy(monkeypatch, by_slices):
    monkeypatch.setattr(conv3d, "has_slow_3d_gradients", lambda: by_slices)
    volume = np.random.default_rng(0).random((1, 4, 5, 6, 2), np.float32)
    layer = conv3d.Conv3D(1, 3, padding="same")
    result, kernel = to_numpy(layer(volume, training=True)), layer.get_weights()[0]
    expected = sum(ndimage.correlate(volume[0, ..., c], kernel[..., c, 0], mode="constant") for c in range(2))
    np.testing.assert_allclose(result[0, ..., 0], expected, atol=1e-5)


def test_cells_become_channels_and_come_back():
    volume = np.arange(96, dtype=np.float32).reshape(1, 2, 4, 6, 2)
    cells = CellsToChannels()(volume)
    np.testing.assert_array_equal(to_numpy(cells)[0, 0, 1, 2], volume[0, :, 2:, 4:].ravel())
    np.testing.assert_array_equal(to_numpy(ChannelsToCells()(cells)), volume)


@pytest.mark.parametrize("widths", [(2, 3), (0, 2, 3)])
def test_folding_batch_norms_changes_no_prediction(widths, tmp_path):
    rng = np.random.default_rng(0)
    network = light_unet(widths)
    network.set_weights([weight + rng.uniform(0, 0.1, weight.shape) for weight in network.get_weights()])
    save_arrays(tmp_path / "weights.npz", dict(reversed(weights_of(network).items())))
    folded = light_predictor(widths, tmp_path / "weights.npz").network
    volume = rng.random((1, 8, 8, 8, 1), np.float32)
    np.testing.assert_allclose(to_numpy(folded(volume)), to_numpy(network(volume)), atol=1e-5)


@pytest.mark.parametrize(
    "build",
    [
        lambda: light_unet((2, 3)),
        lambda: Adversarial(res_unet((2, 3), 0.5), patch_discriminator(4), dice_loss, 1),
        lambda: nn_unet((2, 3), 3),
        lambda: fine_unet((2, 3, 4), PvsConstants()),
        lambda: Adversarial(generator((2,) * 5, 32), discriminator((2, 2)), dice_loss, 1),
    ],
    ids=["light", "res", "nn", "fine", "sc_gan"],
)
def test_names_are_lasting_and_the_seed_alone_decides_the_start(build):
    networks = [build() for _ in range(3)]
    for network, seed in zip(networks, (0, 0, 1), strict=True):
        seed_network(network, seed)
    first, again, other = ([variable.numpy() for variable in network.variables] for network in networks)
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first[0], other[0])
    assert list(weights_of(networks[0])) == [weight.path for weight in networks[1].weights]
