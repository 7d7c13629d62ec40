"""The recipe of `wall train`. Its defaults are the recipe called `default`."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from carotid_tf.recipes.settings import Recipe, Settings
from carotid_tf.recipes.training import (
    UNVALIDATED,
    Augmentation,
    PatchLearner,
    Training,
    Widths,
    require_poolable,
)

Spacing = Annotated[float, Field(ge=0.3, le=1.2)]


class SectionLearner(Settings):
    """Step 1: the 2D U-Net that learns from the contoured cross-sections."""

    widths: Widths = (12, 24, 48, 64)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    pixels: PositiveInt = 48
    pixel_mm: Annotated[float, Field(ge=0.1, le=1)] = 0.42
    adversarial_weight: NonNegativeFloat = 0.01  # 0: no discriminator.
    training: Training = Training(epochs=30, batch_size=12)

    @model_validator(mode="after")
    def _section_survives_pooling(self) -> Self:
        require_poolable((self.pixels,), self.widths)
        return self

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | UNVALIDATED


class PseudoLabels(Settings):
    """Step 2: where that network is asked for contours."""

    spacing_mm: Spacing = 0.6
    bifurcation_axis: bool = True  # False: every section is perpendicular to the centerline.


class VolumeLearner(PatchLearner):
    """Step 3: the 3D U-Net. nnU-Net brings its own augmentation, loss and mirrored prediction."""

    network: Literal["light", "nnunet"] = "light"
    spacing_mm: Spacing = 0.6
    widths: Annotated[tuple[NonNegativeInt, ...], Field(min_length=2, max_length=8)] = (0, 32, 48, 64)
    patch: tuple[PositiveInt, PositiveInt, PositiveInt] = (32, 32, 24)
    augmentation: Augmentation = Augmentation(elastic_voxels=1, contrast=0.3, blur_voxels=0.6, noise=0.05)
    training: Training = Training(epochs=50, learning_rate=0.005)

    @model_validator(mode="after")
    def _nnunet_has_every_level(self) -> Self:
        if self.network == "nnunet" and not self.widths[0]:
            raise ValueError("nnunet needs a first width above 0")
        return self

    @model_validator(mode="after")
    def _no_patch_is_cut(self) -> Self:
        if self.network == "light" and self.augmentation.cut:
            raise ValueError("augmentation.cut must be 0, as it is for heads")
        return self

    def idle_keys(self) -> dict[str, str]:
        unused = {"augmentation": "nnunet brings its own"} if self.network == "nnunet" else {}
        return super().idle_keys() | unused


class WallRecipe(Recipe):
    shipped_in = "wall"

    seed: NonNegativeInt = 0
    folds: PositiveInt = 5  # 1: one network learns from every subject, and nothing is validated.
    sections: SectionLearner = SectionLearner()
    pseudo_labels: PseudoLabels = PseudoLabels()
    volume: VolumeLearner = VolumeLearner()
