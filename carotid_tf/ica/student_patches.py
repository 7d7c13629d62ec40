"""The patches that the student trains on. A cohort has few arteries, so most patches show made-up ones."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from carotid_tf.engine.patches import Patch, augment_intensity, warp
from carotid_tf.ica.heads import Head
from carotid_tf.ica.left_arteries import LeftArteries, LeftArtery
from carotid_tf.ica.lumen_changes import erase, graft, repaint
from carotid_tf.imaging.fields import stretch
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import Student

# How far a patch's middle lies from the artery. Some lie farther, among its look-alikes.
NEAR_SD_MM, FAR_SD_MM, FAR_SHARE = 6, 12, 0.25
LATTICE_VOXELS = 4  # A bend is smooth, so it is computed this far apart and interpolated.
LARGEST_SLIDE = 1 / 8  # Of an artery's length, since two people's labels end at different places.
RIGID_WITHIN_MM = 3  # Round the centerline, so that a bend does not change the lumen's shape.


class StudentPatches:
    def __init__(self, labels: Mapping[Head, np.ndarray], settings: Student, constants: IcaConstants) -> None:
        self.settings, self.constants, self.arteries = settings, constants, LeftArteries(labels, constants)

    def __call__(self, rng: Generator) -> Patch:
        settings, artery, donor = self.settings, self.arteries.draw(rng), self.arteries.draw(rng)
        spread_mm = FAR_SD_MM if rng.random() < FAR_SHARE else NEAR_SD_MM
        centre = rng.normal(rng.choice(artery.tube.points_mm), spread_mm)
        positions = warp(rng, centre, settings.patch, settings.augmentation, (1, 1, 1))
        image, target = artery.at(positions)
        if rng.random() < settings.graft:
            image, target = graft(rng, (image, target), donor.at(_matching(positions, artery, donor)))
        if rng.random() < settings.erase:
            image, target = erase(rng, image, target)
        elif rng.random() < settings.repaint:
            image = repaint(rng, image, target)
        return augment_intensity(rng, image, target, settings.augmentation, self.constants.highlight_slope)


def _matching(positions: np.ndarray, artery: LeftArtery, donor: LeftArtery) -> np.ndarray:
    """The positions in the donor's head that lie round its artery as `positions` lie round the other."""
    own, other = _paired_points(artery, donor)
    shape = positions.shape[1:]
    x, y, z = np.ix_(*(np.linspace(0, n - 1, max(n // LATTICE_VOXELS, 2)).round().astype(int) for n in shape))
    lattice = positions[:, x, y, z]
    squares_mm2 = cdist(lattice.reshape(3, -1).T, own, "sqeuclidean") + RIGID_WITHIN_MM**2
    weights = 1 / np.square(np.square(squares_mm2))  # Steep, so that the nearest points decide.
    shifts = (weights @ (other - own)).T / weights.sum(axis=1)
    return positions + stretch(shifts.reshape(lattice.shape).astype(np.float32), shape)


def _paired_points(artery: LeftArtery, donor: LeftArtery) -> tuple[np.ndarray, np.ndarray]:
    """Every other point of two centerlines, from the top down, slid until their courses are most alike."""
    own, other = artery.tube.points_mm[::-1], donor.tube.points_mm[::-1]
    count = min(len(own), len(other))
    most = int(count * LARGEST_SLIDE)
    slides = [
        (own[max(k, 0) : count + min(k, 0)], other[max(-k, 0) : count - max(k, 0)])
        for k in range(-most, most + 1)
    ]
    own, other = min(slides, key=lambda pair: (pair[1] - pair[0]).var(axis=0).sum())
    return own[::2], other[::2]
