"""A generator and its conditional discriminator as one model, which the ordinary fit loop can train."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from carotid_tf.networks.losses import known_only


class Adversarial(keras.Model):
    """Compile it with no loss. Each step updates both networks at once, each along its own loss.

    The discriminator takes images and masks joined along the channels. It returns a map of logits for
    "drawn, not generated", or a list of feature maps that ends with one. Targets have the shape of the
    generator's output, in any number of dimensions; negative ones are unknown, and hidden from it.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        mask_loss: Callable[[Any, Any], Any],
        adversarial_weight: float,
        feature_weight: float = 0.0,
    ) -> None:
        super().__init__(name="adversarial", dtype="float32")
        self.generator = generator  # First, as in the unnamed weights of format 1.
        self.discriminator = discriminator
        self.mask_loss = mask_loss
        self.adversarial_weight, self.feature_weight = adversarial_weight, feature_weight
        self.built = True

    def call(self, images: Any, training: bool = False) -> Any:
        return self.generator(images, training=training)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        """The value is the generator's loss. The gradient also holds the discriminator's."""
        drawn, generated = (ops.concatenate([x, masks], axis=-1) for masks in known_only(y, y_pred)[:2])
        *wanted, on_drawn = _maps(self.discriminator(drawn, training=training))
        *_, on_generated = _maps(self.discriminator(ops.stop_gradient(generated), training=training))
        judging = ops.mean(ops.softplus(-on_drawn)) + ops.mean(ops.softplus(on_generated))

        *features, verdict = _maps(self._frozen_discriminator(generated, training))
        loss = ops.mean(self.mask_loss(y, y_pred)) + self.adversarial_weight * ops.mean(
            ops.softplus(-verdict)
        )
        for ours, theirs in zip(features, wanted, strict=True):
            loss += self.feature_weight / len(features) * ops.mean(ops.abs(ours - ops.stop_gradient(theirs)))
        return loss + (judging - ops.stop_gradient(judging)) + sum(self.losses)

    def _frozen_discriminator(self, pairs: Any, training: bool) -> Any:
        """Gradients pass through it to the generator, but do not reach its own weights."""
        trainable = [ops.stop_gradient(weight.value) for weight in self.discriminator.trainable_variables]
        others = [weight.value for weight in self.discriminator.non_trainable_variables]
        return self.discriminator.stateless_call(trainable, others, pairs, training=training)[0]


def _maps(outputs: Any) -> list[Any]:
    return [ops.cast(output, "float32") for output in keras.tree.flatten(outputs)]
