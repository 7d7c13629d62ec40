"""The numbers that are tuned to a model's input and output. Its run and its export store them.

Each default is the value that format 1 used without storing it, and so must never change. To add a
constant, give it the default with which stored models predict as before. To give new runs another value,
put it in the class's `for_new_runs`.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from carotid_tf.errors import CarotidError
from carotid_tf.recipes.settings import Settings
from carotid_tf.recipes.training import Share

Overlap = Annotated[
    float, Field(ge=0, lt=1)
]  # The share of each side that neighbouring windows have in common.


class Constants(Settings):
    for_new_runs: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def current(cls) -> Self:
        """Those that a run begun now gets."""
        return cls.model_validate(cls.for_new_runs)

    @classmethod
    def stored(cls, values: Any) -> Self:
        """Those of a run or an export."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, ("constants", *fault["loc"])))
            if fault["type"] == "extra_forbidden":
                raise CarotidError(
                    f"has {name}, which this version does not know: upgrade carotid-tf"
                ) from None
            raise CarotidError(f"is damaged: {name}: {fault['msg']}") from None


class IcaConstants(Constants):
    for_new_runs: ClassVar[Mapping[str, Any]] = {"headroom": 2.5, "highlight_slope": 0.6, "tallest_mm": 90}

    # Keeping bright blood apart from fat. With 2.5, the brightest tissue is exactly level 102 of 255.
    headroom: Annotated[float, Field(ge=1)] = 1.0  # White, as a multiple of the brightest tissue.
    highlight_slope: NonNegativeFloat = 0.0  # Of the logarithm that a network sees such blood on.
    # Finding the skull base in the locator's heatmap.
    heat_floor: Share = 0.1  # Fainter heat is noise.
    heat_reach: PositiveFloat = 0.7  # In windows. Heat farther from the hottest place is something else.
    heat_cap: Share = 0.4  # So that one side's greater heat does not pull the window over.
    least_heat: float = 1.5  # For each mm of the window's height. A whole head gives 4 to 7.
    faintest_heat: Share = 0.35  # Where the taught extent ends, as a share of the greatest heat.
    neck_share: Share = 0.6  # The window's lower part, in which an artery may go on past that extent.
    # Posing a head. Adults as they lie are read as turned by up to 12 degrees, and of size 0.92 or more.
    pose_voxels: PositiveInt = 32  # The side of the coarse cube that the pose is read from.
    usual_turn_deg: NonNegativeFloat = 18
    smallest_usual_size: NonNegativeFloat = 0.88
    # What the student sees.
    tissue_level: PositiveFloat = 0.36  # The brightness that each window's tissue is brought to.
    midline_overlap_mm: NonNegativeInt = 8  # How far each half of the window reaches into the other.
    # Tracking an artery through the probabilities.
    faintest_end: Share = 0.15  # The least probability at which a path may end.
    cost_scale: PositiveFloat = 4.0  # A path pays, for each mm, its negative log probability over this.
    max_cost: PositiveFloat = 30.0  # The most that it pays to reach an end.
    # What the refiner sees of it.
    section_pixels: PositiveInt = 24
    section_pixel_mm: PositiveFloat = 0.65
    # Judging it. Lengths are shares of the window's height, up to `tallest_mm`.
    tallest_mm: PositiveInt = 1000  # One long annotation must not raise what is asked of every other head.
    sure_in_a_pair: NonNegativeFloat = 0.3  # The length that the model must be sure of.
    sure_in_a_posed_pair: NonNegativeFloat = 0.5  # If the head showed only one artery before it was posed.
    sure_alone: NonNegativeFloat = 0.75
    short: NonNegativeFloat = 0.7  # A shorter artery is flagged.
    doubtful_dice: Share = 0.75  # And so is one whose expected Dice is lower.
    doubtful_rival: Share = 0.45  # With a stronger look-alike, the track follows that about half of the time.
    doubtful: Share = 0.85  # A model with no assessor flags a lower mean probability instead.
    doubtful_stretch_dice: Share = 0.7  # A stretch is named if an artery like it would score less.
    mask_level: Share = 0.42  # The threshold on the mean of the tube and the probabilities.

    def usual_height_mm(self, window_shape: Sequence[int]) -> int:
        return min(window_shape[2], self.tallest_mm)


class WallConstants(Constants):
    # A light U-Net predicts alike in a window of any size, so it gets large ones that overlap little.
    light_window: tuple[PositiveInt, PositiveInt, PositiveInt] = (192, 160, 128)
    light_overlap: Overlap = 0.2
    nnunet_overlap: Overlap = 0.5  # nnU-Net's own.
    island_mm3: NonNegativeFloat = 40  # A dark spot under this size that joins no lumen is calcium.
    smoothing_mm: NonNegativeFloat = 0.4  # Of the outer surface.


class PvsConstants(Constants):
    # The bias correction: the local level is a mean over so many steps of so many voxels.
    level_step_voxels: PositiveInt = 4
    level_reach_steps: PositiveInt = 7
    lowest_level: Share = 0.25  # Of the whole volume's, so that the noise of air is not turned up.
    # The fine U-Net's first step.
    tissue_level: Share = 0.55  # The input's usual value.
    tissue_gain: PositiveFloat = 5.0
    detail_gain: PositiveFloat = 4.0
    # The fine U-Net sees only nearby, and a 1 mm brain is one window.
    fine_window: PositiveInt = 192
    fine_overlap: Overlap = 1 / 8
    sc_gan_overlap: Overlap = 0.5
    context_voxels: NonNegativeInt = 8  # What the network sees beyond the mask.
    mask_level: Share = 0.5  # The threshold on the probabilities.
