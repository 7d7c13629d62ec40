"""The recipe of `pvs pretrain` and `pvs finetune`. Its defaults are the recipe called `default`."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from carotid_tf.recipes.settings import Recipe, Settings
from carotid_tf.recipes.training import UNVALIDATED, Training, Widths, pooling_factor

ScalesMm = Annotated[tuple[Annotated[float, Field(gt=0, le=10)], ...], Field(min_length=1, max_length=20)]


class Targets(Settings):
    """How pre-training makes its own labels from T1w and T2w."""

    align: bool = True  # False trusts the headers.
    denoise_voxels: Annotated[int, Field(ge=0, le=5)] = 2  # How far non-local means searches. 0: not at all.
    polarity: Literal["dark", "bright"] = "dark"  # Of the spaces in T1w/T2w.
    scales_mm: ScalesMm = (0.5, 0.8, 1.2)
    threshold: PositiveFloat = 3.0  # In interquartile ranges of the filter's response.
    smallest_mm3: NonNegativeFloat = 5


class ScGan(Settings):
    """The discriminator, and its two terms in the generator's loss, beside a mask loss of weight 1."""

    discriminator_widths: Widths = (64, 128, 256, 512)
    adversarial_weight: NonNegativeFloat = 1 / 200
    feature_weight: NonNegativeFloat = 20 / 200


class Loss(Settings):
    focal_gamma: NonNegativeFloat = 2  # 0 is plain cross-entropy.
    dice_weight: NonNegativeFloat = 1


class Restyling(Settings):
    """The largest random changes to a patch in which white matter is about 0.5."""

    contrast: NonNegativeFloat = 0.1
    blur_voxels: NonNegativeFloat = 0.4
    noise: NonNegativeFloat = 0.02


class PvsRecipe(Recipe):
    shipped_in = "pvs"

    seed: NonNegativeInt = 0
    spacing_mm: Annotated[float, Field(ge=0.4, le=2)] = 1.0
    targets: Targets = Targets()
    sc_gan: ScGan | None = None  # None: the fine U-Net.
    widths: Widths = (8, 16)
    patch: Annotated[int, Field(gt=0, le=256)] = 16  # The side of a cube.
    loss: Loss = Loss()
    restyling: Restyling | None = Restyling()
    training: Training = Training(epochs=60, batch_size=8, learning_rate=0.006, weight_decay=0.01)

    @property
    def multiple(self) -> int:
        """The network takes only sizes that are a multiple of this."""
        if self.sc_gan:
            return 2 ** max(len(self.widths), len(self.sc_gan.discriminator_widths))
        return pooling_factor(self.widths)

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.patch % self.multiple:
            raise ValueError(f"these widths need a patch that is a multiple of {self.multiple}")
        return self

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | UNVALIDATED

    def with_networks_of(self, source: Self) -> Self:
        """This recipe with the network of another, whose weights it can then start from."""
        adopted = {"spacing_mm", "sc_gan", "widths"}
        if source.sc_gan or self.patch % source.multiple:  # Attention has learnt for one size of patch.
            adopted.add("patch")
        return self.from_values(self.model_dump() | source.model_dump(include=adopted), "adopted with --from")
