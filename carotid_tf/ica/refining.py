"""The second stage: a network redraws each lumen on the straightened artery, between the voxels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carotid_tf.ica.sighting import Sighting
from carotid_tf.ica.straightened import PAST_ENDS_MM, with_run_outs
from carotid_tf.ica.tracking import smooth_radius_mm
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.recentre import STEP_MM
from carotid_tf.vessel.sections import square_offsets_mm
from carotid_tf.vessel.tube import Tube

PASSES = 3  # Each sees sections that are better centred, squarer to the artery, and nearer to its scale.
SHIFT_SMOOTHING_MM = 1.5
EMPTY_SECTION_MASS = 1.0  # In pixels. Where the refiner sees no lumen, the line stays where it is.
# A hesitant network spreads faint probability far outside the lumen, which must not count as area.
EDGE_SHARPENING = 1.5
USUAL_RADIUS_MM = 2.2  # The mean of the traced arteries.
ZOOMS = (0.7, 1.4)  # Beyond these, the tissue round the lumen would look unlike any in training.
BETWEEN_ENDS = np.s_[PAST_ENDS_MM:-PAST_ENDS_MM]

Network = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Refined:
    """A tube, and the cross-section that each of its points was found in."""

    tube: Tube
    pixels_mm: np.ndarray  # [point, u, v, xyz]
    probabilities: np.ndarray  # [point, u, v]


def refine(tubes: Mapping[str, Tube], sighting: Sighting, refiner: Network) -> dict[str, Refined]:
    """Each side's tube, moved and resized to the lumen that the refiner sees."""
    for _ in range(PASSES):
        lines = {side: tube.centerline.resampled(STEP_MM) for side, tube in tubes.items()}
        pixels_mm = {
            side: _pixels_mm(side, line, _zoom(tubes[side]), sighting) for side, line in lines.items()
        }
        predicted = _in_one_batch(refiner, [sighting.image_at(pixels) for pixels in pixels_mm.values()])
        refined = {
            side: _redrawn(lines[side], pixels_mm[side][BETWEEN_ENDS], probabilities[BETWEEN_ENDS], sighting)
            for side, probabilities in zip(lines, predicted, strict=True)
        }
        tubes = {side: each.tube for side, each in refined.items()}
    return refined


def _zoom(tube: Tube) -> float:
    """How much larger the pixels must be for this artery to look as wide as a usual one.

    A network's answers lean towards the usual calibre. At this scale, that pull is no longer a bias.
    """
    return float(np.clip(np.median(tube.radius_mm) / USUAL_RADIUS_MM, *ZOOMS))


def _pixels_mm(side: str, line: Centerline, zoom: float, sighting: Sighting) -> np.ndarray:
    """Where each pixel of each cross-section lies. A right artery is mirrored, as in training."""
    offsets_mm = square_offsets_mm(sighting.constants.section_pixels, sighting.constants.section_pixel_mm)
    mirror, rightwards = [-1 if side == "right" else 1, 1], sighting.window.affine[:3, 0]
    return with_run_outs(line).cross_sections_mm(offsets_mm * mirror * zoom, rightwards)


def _in_one_batch(refiner: Network, stacks: list[np.ndarray]) -> list[np.ndarray]:
    """The probabilities for stacks [point, u, v] of any lengths. The network takes the points last."""
    longest = max(map(len, stacks))
    batch = np.stack(
        [np.pad(stack, [(0, longest - len(stack)), (0, 0), (0, 0)], "reflect") for stack in stacks]
    )
    predicted = np.moveaxis(refiner(np.moveaxis(batch, 1, -1)[..., None])[..., 0], -1, 1)
    return [probabilities[: len(stack)] for probabilities, stack in zip(predicted, stacks, strict=True)]


def _redrawn(
    line: Centerline, pixels_mm: np.ndarray, probabilities: np.ndarray, sighting: Sighting
) -> Refined:
    """The tube through the sections' centroids, with their area."""
    weights = np.square(probabilities)
    masses, moments_mm = (
        ndimage.gaussian_filter1d(sums, SHIFT_SMOOTHING_MM / STEP_MM, axis=0)
        for sums in (
            weights.sum(axis=(1, 2)) + EMPTY_SECTION_MASS,
            np.einsum("puv,puvx->px", weights, pixels_mm - line.points_mm[:, None, None]),
        )
    )
    inside = np.clip(0.5 + EDGE_SHARPENING * (probabilities - 0.5), 0, 1)
    area_mm2 = inside.sum(axis=(1, 2)) * np.square(pixels_mm[0, 1, 0] - pixels_mm[0, 0, 0]).sum()
    radius_mm = smooth_radius_mm(
        area_mm2 * STEP_MM, np.full(len(inside), STEP_MM), probabilities.max(axis=(1, 2))
    )
    centred = Centerline(line.points_mm + moments_mm / masses[:, None])
    return Refined(Tube(centred, radius_mm), pixels_mm, probabilities)
