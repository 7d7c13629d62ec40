"""The recipe of `selftrain`. Its defaults are the recipe called `default`."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from carotid_tf.recipes.settings import Recipe, Settings
from carotid_tf.recipes.training import (
    Augmentation,
    LightWidths,
    PatchLearner,
    Share,
    Training,
    Widths,
    require_poolable,
)

REFINER_TUNING_SHORTER = (
    5  # Than the student's, when --from brings a refiner that the recipe does not describe.
)


class SliceNetwork(Settings):
    """The 2.5D Res-UNet that each fold trains."""

    widths: Widths = (16, 32, 64, 128, 1000)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.6
    slice_size: PositiveInt = 64  # The side of the square that is cut from each slice.

    @model_validator(mode="after")
    def _slice_survives_pooling(self) -> Self:
        require_poolable((self.slice_size,), self.widths)
        return self


class Update(Settings):
    """How a round's predictions become the next round's labels."""

    erosion_rounds: NonNegativeInt = 4
    gate_iou: Share = 0.5


class Student(PatchLearner):
    augmentation: Augmentation = Augmentation(sharpen=0.45, noisy_air=0.05, cut=0.05)
    graft: Share = 0.5  # The share of patches that are partly another artery's, bent to the same course.
    repaint: Share = 0.5  # The share of patches whose lumen gets another brightness.
    erase: Share = 0.03  # The share whose artery is painted out.


class Refiner(PatchLearner):
    widths: LightWidths = (0, 32, 64)
    patch: tuple[PositiveInt, PositiveInt, PositiveInt] = (24, 24, 32)
    graft: Share = 0.5
    repaint: Share = 0.4
    ghost: Share = 0.25  # The share of patches with a faint copy of other tissue over them.
    calibre: NonNegativeFloat = 0.3  # The most that the logarithm of a lumen's radius is changed by.
    off_centre_mm: NonNegativeFloat = 1.8  # The largest standard deviation of the centerline's error.

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | {"augmentation.elastic_voxels": "its patches are straightened"}


class Pose(PatchLearner):
    widths: Widths = (16, 32, 64)

    def idle_keys(self) -> dict[str, str]:
        keys = ("augmentation.rotation_deg", "augmentation.zoom")
        return super().idle_keys() | dict.fromkeys(keys, "it learns every pose and size")


class IcaRecipe(Recipe):
    seed: NonNegativeInt = 0
    rounds: PositiveInt = 7
    folds: Annotated[int, Field(ge=2)] = 5
    pseudo_rgb: bool = True  # False: the plain 2D comparison.
    labels: Literal["tube", "as_drawn"] = "tube"
    lumen_radius_mm: PositiveFloat = 2.3  # What a tube starts from.
    warm_start: bool = True  # A fold goes on from its weights of the round before.
    network: SliceNetwork = SliceNetwork()
    training: Training = Training(
        epochs=100,
        steps_per_epoch=None,
        batch_size=12,
        patience=10,
        learning_rate=1e-4,
        weight_decay=0,
        schedule="exponential",
    )
    update: Update = Update()
    locator: PatchLearner = PatchLearner(
        widths=(0, 16, 32),
        augmentation=Augmentation(
            rotation_deg=25, elastic_voxels=1, blur_voxels=0.6, sharpen=0.4, noisy_air=0.2, cut=0.4
        ),
        training=Training(epochs=10),
    )
    # None: the folds' ensemble segments.
    student: Student | None = Student(widths=(0, 32, 64, 96), training=Training(epochs=100))
    refiner: Refiner | None = None  # Redraws the lumen on the straightened artery.
    pose: Pose | None = None  # Tells when a head must be turned or enlarged first.
    # Train those networks once for each fold, without its heads. The model is then their ensemble.
    cross_validate: bool = False

    @property
    def whole_head_networks(self) -> dict[str, PatchLearner]:
        """The networks that are trained after the last round, by name."""
        named = {"locator": self.locator, "pose": self.pose, "student": self.student, "refiner": self.refiner}
        return {name: learner for name, learner in named.items() if learner}

    @model_validator(mode="after")
    def _members_are_students(self) -> Self:
        if self.cross_validate and not self.student:
            raise ValueError("cross_validate needs a student, since the folds' ensemble has seen every head")
        return self

    def idle_keys(self) -> dict[str, str]:
        unused = {} if self.labels == "tube" else {"lumen_radius_mm": "the labels are not tubes"}
        return super().idle_keys() | unused

    def with_networks_of(self, source: Self) -> Self:
        """This recipe with the widths and slices of another, whose weights it can then start from."""
        values = self.model_dump()
        values.update(pseudo_rgb=source.pseudo_rgb, network=source.network.model_dump())
        values["locator"]["widths"] = source.locator.widths
        if self.student and source.student:
            values["student"]["widths"] = source.student.widths
        if source.pose and (self.pose or self.student):
            values["pose"] = source.pose.model_dump()
        if source.refiner and self.refiner:
            values["refiner"]["widths"] = source.refiner.widths
        elif source.refiner and self.student:
            epochs = max(self.student.training.epochs // REFINER_TUNING_SHORTER, 1)
            values["refiner"] = source.refiner.model_dump()
            values["refiner"]["training"] = self.student.training.model_dump() | {"epochs": epochs}
        return self.from_values(values, "adopted with --from")
