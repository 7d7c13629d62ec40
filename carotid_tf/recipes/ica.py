"""The recipe of `selftrain`. Its defaults are the recipe called `default`."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from carotid_tf.recipes.settings import Recipe, Settings
from carotid_tf.recipes.training import Augmentation, PatchLearner, Share, Training, Widths, require_poolable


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
        return self.from_values(values, "adopted with --from")
