"""The straightened arteries that the refiner trains on: off centre, and of every calibre."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from carotid_tf.engine.patches import Patch, augment_intensity, blur, sample
from carotid_tf.engine.targets import UNKNOWN
from carotid_tf.ica.heads import Head
from carotid_tf.ica.left_arteries import LeftArteries, LeftArtery
from carotid_tf.ica.lumen_changes import graft, repaint
from carotid_tf.ica.straightened import PAST_ENDS_MM
from carotid_tf.imaging.fields import smooth_field
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import Refiner
from carotid_tf.vessel.sections import square_offsets_mm

WANDER_MM = 8  # The length over which a tracked centerline's error changes.
CALIBRE_CHANGE_MM, CALIBRE_DRIFT = 16, 0.06  # Along the vessel, so that one section does not tell the next.
WARP_REACH_RADII = 2  # Tissue round a widened lumen gives way over about this distance.
OWN_LUMEN_RADII = 1.7  # A lumen farther out is another limb of the siphon.
GHOST_SHIFT_SD_MM, GHOST_STRENGTHS = np.array([10, 10, 2]), (0.05, 0.35)
GRAIN_PIXELS, STRONGEST_GRAIN = 0.7, 0.25  # A scan's noise is coarser than these pixels.


@dataclass(frozen=True)
class _View:
    """How a patch looks at an artery, apart from which artery that is."""

    place: float  # Of the patch along the artery, from 0 at the neck to 1.
    offsets_mm: np.ndarray  # [u, v, section, 2]: where each voxel lies from the lumen's centre.
    radius_mm: np.ndarray  # What the lumen's radius is made to be, in each section.
    zoom: float  # Of the tissue round it.


class RefinerPatches:
    def __init__(self, labels: Mapping[Head, np.ndarray], settings: Refiner, constants: IcaConstants) -> None:
        self.settings, self.constants, self.arteries = settings, constants, LeftArteries(labels, constants)

    def __call__(self, rng: Generator) -> Patch:
        settings, artery, donor = self.settings, self.arteries.draw(rng), self.arteries.draw(rng)
        view = self._view(rng, artery)
        positions, is_past_end = _positions(artery, view)
        image, target = artery.at(positions)
        if rng.random() < settings.graft:
            image, target = graft(rng, (image, target), donor.at(_positions(donor, view)[0]))
        is_own = np.linalg.norm(view.offsets_mm, axis=-1) < OWN_LUMEN_RADII * view.radius_mm
        target = np.where(is_past_end, UNKNOWN, np.where(is_own, target, np.minimum(target, 0)))
        if rng.random() < settings.repaint:
            image = repaint(rng, image, target)
        if rng.random() < settings.ghost:
            shifted = positions + rng.normal(0, GHOST_SHIFT_SD_MM).reshape(3, 1, 1, 1)
            image += rng.uniform(*GHOST_STRENGTHS) * (
                artery.gain * sample(artery.image, shifted) - image.mean()
            )
        grain = blur(
            rng.standard_normal(image.shape, np.float32), np.array([GRAIN_PIXELS, GRAIN_PIXELS, 0.4])
        )
        image += grain * (STRONGEST_GRAIN * rng.random() ** 2)
        return augment_intensity(rng, image, target, settings.augmentation, self.constants.highlight_slope)

    def _view(self, rng: Generator, artery: LeftArtery) -> _View:
        settings, (pixels, _, length) = self.settings, self.settings.patch
        wander_mm = smooth_field(rng, [length], WANDER_MM, 2).T * (settings.off_centre_mm * rng.random())
        spin_deg = settings.augmentation.rotation_deg * rng.uniform(-1, 1)
        spin = Rotation.from_euler("z", spin_deg, degrees=True).as_matrix()[:2, :2]
        offsets_mm = (square_offsets_mm(pixels, self.constants.section_pixel_mm) @ spin)[
            :, :, None
        ] + wander_mm
        change = settings.calibre * rng.uniform(-1, 1)
        change += CALIBRE_DRIFT * smooth_field(rng, [length], CALIBRE_CHANGE_MM)[0]
        place = np.clip(rng.uniform(-0.15, 1.15), 0, 1)  # The ends would otherwise hardly be seen.
        radius_mm = artery.course[2][_sections(artery, place, length)] * np.exp(change)
        return _View(place, offsets_mm, radius_mm, np.exp(settings.augmentation.zoom * rng.uniform(-1, 1)))


def _positions(artery: LeftArtery, view: _View) -> tuple[np.ndarray, np.ndarray]:
    """Where in its head each voxel of a view of `artery` comes from, and which sections lie past its ends."""
    sections = _sections(artery, view.place, len(view.radius_mm))
    points, frames, radius_mm = (values[sections] for values in artery.course)
    distance_mm = np.linalg.norm(view.offsets_mm, axis=-1) + 1e-6
    radii = distance_mm / view.radius_mm
    # The radial warp: the view's radius lands on the true one, and far tissue is only zoomed.
    share = np.where(radii < 1, radii, np.exp(-np.square((radii - 1) / WARP_REACH_RADII)))
    source_mm = view.zoom * distance_mm + (radius_mm - view.zoom * view.radius_mm) * share
    across, up = np.moveaxis(view.offsets_mm * (source_mm / distance_mm)[..., None], -1, 0)
    positions = (
        points.T[:, None, None] + across * frames[:, 0].T[:, None, None] + up * frames[:, 1].T[:, None, None]
    )
    is_past_end = (sections < PAST_ENDS_MM) | (sections >= PAST_ENDS_MM + len(artery.tube.points_mm))
    return positions.astype(np.float32), is_past_end


def _sections(artery: LeftArtery, place: float, length: int) -> np.ndarray:
    count = len(artery.course[0])
    return np.minimum(round(place * max(count - length, 0)) + np.arange(length), count - 1)
