"""Cross-sections as the 2D network sees them, and random batches of the contoured ones."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from carotid_tf.imaging.fields import smooth_field
from carotid_tf.imaging.resample import resample
from carotid_tf.measure.sections import fill_contours
from carotid_tf.recipes.wall import SectionLearner
from carotid_tf.vessel.sections import plane
from carotid_tf.wall.cohort import Annotated
from carotid_tf.wall.repaint import repaint

STORED_PIXEL_MM, STORED_PIXELS = 0.2, 160  # Fine and wide enough to be turned and zoomed.
EDGE_PIXELS = 2  # A soft edge lets the network place a contour between pixels.
SHIFT_MM = 0.7  # About how far a drawn centerline is off.
ZOOM, STRETCH = 0.15, 0.2  # A stretched artery looks like one that is about to divide.
BEND_MM, BEND_CELL_MM = 0.6, 5  # An elastic warp, as no artery is quite round.
CONTRAST = 0.3  # The logarithm of the greatest gamma.
BIAS_CELLS = 3  # Across a section: a surface coil's fall-off.
NOISE_GRAIN_MM = 0.3  # Half a scan's voxel.
NOISE = 0.15  # Of the mean intensity.


def standardised(sections: np.ndarray) -> np.ndarray:
    """Each of [section, x, y, 1] with mean 0 and spread 1."""
    centred = sections - sections.mean(axis=(1, 2), keepdims=True)
    return centred / np.maximum(centred.std(axis=(1, 2), keepdims=True, dtype=float), 1e-30).astype(
        np.float32
    )


class SectionBatches:
    """Gives each step its own images, and their inner and outer fields."""

    def __init__(self, cohort: Sequence[Annotated], learner: SectionLearner, seed: int) -> None:
        self.learner, self.seed = learner, seed
        self.cutouts = [cutout for annotated in cohort for cutout in self._cut(annotated)]
        self.steps_per_pass = math.ceil(len(self.cutouts) / learner.training.batch_size)

    def __call__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.seed, step])
        batch = np.stack([self._draw(rng) for _ in range(self.learner.training.batch_size)])
        return standardised(batch[..., :1]), batch[..., 1:]

    def _cut(self, annotated: Annotated) -> list[np.ndarray]:
        """[image, inner field, outer field] for each of a scan's sections."""
        scan, cutouts = annotated.scan(), []
        for section in annotated.sections:
            grid = plane(section.centre_mm, section.normal, STORED_PIXELS, STORED_PIXEL_MM)
            image = resample(scan, grid).array
            image = (image - image.min()) / max(np.mean(image - image.min()), 1e-30)
            wall = fill_contours(
                section.inner_mm, section.outer_mm, grid, EDGE_PIXELS * self.learner.pixel_mm
            )
            cutouts.append(np.stack([image, wall.inner, wall.outer], dtype=np.float16)[..., 0])
        return cutouts

    def _draw(self, rng: Generator) -> np.ndarray:
        """A random section after augmentation."""
        positions = self._positions(rng)
        image, inner, outer = (
            ndimage.map_coordinates(layer, positions, order=1, mode="nearest")
            for layer in self.cutouts[rng.integers(len(self.cutouts))].astype(np.float32)
        )
        image = repaint(rng, image, inner, outer, self.learner.pixel_mm)
        bias = smooth_field(rng, image.shape, self.learner.pixels // BIAS_CELLS)[0] * (
            CONTRAST / 2 * rng.random()
        )
        image = image ** math.exp(CONTRAST * rng.uniform(-1, 1)) * np.exp(bias)
        noise = ndimage.gaussian_filter(
            rng.standard_normal(image.shape), NOISE_GRAIN_MM / self.learner.pixel_mm
        )
        image += noise / noise.std() * NOISE * rng.random()
        return np.stack([image, inner, outer], axis=-1)

    def _positions(self, rng: Generator) -> np.ndarray:
        """Where each pixel of a turned, mirrored, stretched and bent section lies in a stored one."""
        pixels, pixel_mm = self.learner.pixels, self.learner.pixel_mm
        offsets_mm = (np.indices((pixels, pixels)) - (pixels - 1) / 2) * pixel_mm
        offsets_mm += rng.normal(0, SHIFT_MM, (2, 1, 1))
        bend = smooth_field(rng, (pixels, pixels), round(BEND_CELL_MM / pixel_mm), channels=2)
        zoom = np.exp(ZOOM * rng.uniform(-1, 1) + STRETCH * rng.uniform(-1, 1, 2)) * [rng.choice([-1, 1]), 1]
        change = _turn(rng) * zoom @ _turn(rng)
        moved_mm = np.tensordot(change, offsets_mm + bend * BEND_MM * rng.random(), 1)
        return moved_mm / STORED_PIXEL_MM + (STORED_PIXELS - 1) / 2


def _turn(rng: Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
