"""The settings that all workflows share."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    model_validator,
)

from carotid_tf.recipes.settings import NEW_RUN, Settings

Share = Annotated[float, Field(ge=0, le=1)]
Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=8)]
LightWidths = Annotated[tuple[NonNegativeInt, ...], Field(min_length=2, max_length=8)]

UNVALIDATED = {"training.patience": "nothing validates this network while it trains"}


class Training(Settings):
    """One fit. The defaults suit a small U-Net that has minutes to learn."""

    epochs: PositiveInt = 10
    steps_per_epoch: PositiveInt | None = 200  # None: once through the slices, sections or subjects.
    batch_size: PositiveInt = 4
    patience: PositiveInt | None = None  # Epochs without a better validation score before stopping.
    optimizer: Literal["adam", "sgd"] = "adam"  # sgd is nnU-Net's: Nesterov momentum, clipped gradients.
    momentum: Share = 0.9  # Adam's beta 1 too.
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    schedule: Literal["cosine", "exponential", "polynomial"] = "cosine"
    decay_steps: PositiveInt = 253  # These two shape the exponential schedule.
    decay_rate: Share = 0.96

    def idle_keys(self) -> dict[str, str]:
        keys = () if self.schedule == "exponential" else ("decay_steps", "decay_rate")
        return dict.fromkeys(keys, "the schedule is not exponential")


class Augmentation(Settings):
    """The largest random changes to a 3D patch whose intensities run from 0 to 1."""

    rotation_deg: NonNegativeFloat = 20  # About each axis.
    zoom: NonNegativeFloat = 0.15
    elastic_voxels: NonNegativeFloat = 3
    contrast: NonNegativeFloat = 0.4
    blur_voxels: NonNegativeFloat = 1.0
    sharpen: Share = 0.0  # The share of patches that get back the detail which interpolation took.
    noise: NonNegativeFloat = 0.07
    noisy_air: Share = 0.0  # The share of patches whose dark parts become bright noise, as in MP2RAGE.
    cut: Share = 0.0  # The share that lose everything beyond a plane, as at the edge of a scan.


class PatchLearner(Settings):
    """A light 3D U-Net, and how it learns from random patches."""

    widths: LightWidths = (8, 24, 48, 96)
    patch: tuple[PositiveInt, PositiveInt, PositiveInt] = (32, 32, 32)
    augmentation: Augmentation = Augmentation()
    training: Training = Training()

    @model_validator(mode="after")
    def _patch_survives_pooling(self) -> Self:
        if 0 in self.widths[1:]:
            raise ValueError("only the first width may be 0")
        require_poolable(self.patch, self.widths)
        return self

    @model_validator(mode="after")
    def _epochs_have_a_length(self, info: ValidationInfo) -> Self:
        if info.context == NEW_RUN and self.training.steps_per_epoch is None:
            raise ValueError("training.steps_per_epoch must be a number, as random patches never run out")
        return self

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | UNVALIDATED


def pooling_factor(widths: Sequence[int]) -> int:
    """A U-Net takes only sizes that are a multiple of this."""
    return 2 ** (len(widths) - 1)


def require_poolable(sizes: tuple[int, ...], widths: tuple[int, ...]) -> None:
    if any(size % pooling_factor(widths) for size in sizes):
        raise ValueError(f"{len(widths)} widths need sizes that are multiples of {pooling_factor(widths)}")
