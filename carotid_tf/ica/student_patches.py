"""The patches that the student trains on. A cohort has few arteries, so most patches show made-up ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from carotid_tf.engine.patches import Patch, augment_intensity, blur, sample, warp
from carotid_tf.engine.targets import UNKNOWN
from carotid_tf.ica.heads import Head
from carotid_tf.ica.search import tissue_gain
from carotid_tf.ica.tracking import track_artery
from carotid_tf.imaging.fields import smooth_field, stretch
from carotid_tf.imaging.volume import Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import Student
from carotid_tf.vessel.sides import RIGHT, SIDES

LATTICE_VOXELS = 4


@dataclass(frozen=True)
class _LeftArtery:
    """One artery in its head. A right one is mirrored, so the student has only one side to learn."""

    image: np.ndarray
    gain: float
    target: np.ndarray
    centerline_ijk: np.ndarray  # From the top down, a point a millimetre.

    def at(self, positions_ijk: np.ndarray) -> Patch:
        return sample(self.image, positions_ijk) * self.gain, sample(self.target, positions_ijk, UNKNOWN)


class StudentPatches:
    def __init__(
        self, heads: Sequence[Head], labels: Sequence[np.ndarray], settings: Student, constants: IcaConstants
    ) -> None:
        self.settings = settings
        self.arteries = [
            a for head, label in zip(heads, labels, strict=True) for a in _arteries(head, label, constants)
        ]

    def __call__(self, rng: Generator) -> Patch:
        artery, donor = (self.arteries[index] for index in rng.integers(len(self.arteries), size=2))
        centre = rng.normal(rng.choice(artery.centerline_ijk), 12 if rng.random() < 0.25 else 6)
        positions = warp(rng, centre, self.settings.patch, self.settings.augmentation, (1, 1, 1))
        image, target = artery.at(positions)
        if rng.random() < self.settings.graft:
            image, target = _graft(rng, (image, target), donor.at(_matching(positions, artery, donor)))
        if rng.random() < self.settings.erase:
            image, target = _erase(rng, image, target)
        elif rng.random() < self.settings.repaint:
            image = _repaint(rng, image, np.maximum(target, 0))
        return augment_intensity(rng, image, target, self.settings.augmentation)


def _arteries(head: Head, labels: np.ndarray, constants: IcaConstants) -> list[_LeftArtery]:
    gain = float(tissue_gain(head.image[head.window].astype(np.float32), constants.tissue_level))
    target = head.target(labels)
    arteries = []
    for side in SIDES.values():
        mirror = np.s_[:: -1 if side == RIGHT else 1]
        own = Scan((labels * (head.side == side))[mirror], np.eye(4))
        if own.array.any() and (
            tube := track_artery(own.crop(bounding_region(own.array > 0, margin=3)), constants)
        ):
            arteries.append(_LeftArtery(head.image[mirror], gain, target[mirror], tube.points_mm[::-1]))
    return arteries


def _matching(positions: np.ndarray, artery: _LeftArtery, donor: _LeftArtery) -> np.ndarray:
    """The positions in the donor's head that lie round its artery as `positions` lie round the other."""
    own, other = artery.centerline_ijk, donor.centerline_ijk
    count, most = min(len(own), len(other)), min(len(own), len(other)) // 8
    slides = [
        (own[max(k, 0) : count + min(k, 0)], other[max(-k, 0) : count - max(k, 0)])
        for k in range(-most, most + 1)
    ]
    own, other = min(slides, key=lambda pair: (pair[1] - pair[0]).var(axis=0).sum())
    shape = positions.shape[1:]
    x, y, z = np.ix_(*(np.linspace(0, n - 1, max(n // LATTICE_VOXELS, 2)).round().astype(int) for n in shape))
    lattice = positions[:, x, y, z]
    weights = 1 / np.square(np.square(cdist(lattice.reshape(3, -1).T, own[::2], "sqeuclidean") + 9))
    shifts = (weights @ (other - own)[::2]).T / weights.sum(axis=1)
    return positions + stretch(shifts.reshape(lattice.shape).astype(np.float32), shape)


def _graft(rng: Generator, host: Patch, donor: Patch) -> Patch:
    """Take from the donor its artery and wall, random regions, or a share of everything."""
    kind = rng.integers(3)
    if kind == 0:
        lumens = np.maximum(np.maximum(host[1], donor[1]), 0)
        share = np.clip(8 * blur(lumens, np.full(3, rng.uniform(1, 2.5))) - 0.5, 0, 1)
    elif kind == 1:
        share = np.clip(0.5 + 3 * smooth_field(rng, host[0].shape, 16)[0], 0, 1)
    else:
        share = np.array(rng.random(), np.float32)
    return host[0] + share * (donor[0] - host[0]), host[1] * (1 - share) + share * donor[1]


def _erase(rng: Generator, image: np.ndarray, target: np.ndarray) -> Patch:
    """Without such patches, the student would draw an artery where one belongs even if it is not there."""
    share = np.clip(12 * blur(np.maximum(target, 0), np.full(3, rng.uniform(1.7, 4))) - 0.2, 0, 1)
    filling = rng.uniform(0, 0.45) + rng.uniform(0, 0.5) * (np.flip(image) - image.mean())
    return image + share * (filling - image), np.minimum(target, 0)


def _repaint(rng: Generator, image: np.ndarray, lumen: np.ndarray) -> np.ndarray:
    """Blood is bright in one scan and dark in the next, and changes along the vessel."""
    texture = image - (image * lumen).sum() / (lumen.sum() + 1e-3)
    blood = 0.9 * rng.random() ** 2 + smooth_field(rng, image.shape, 16)[0] * (0.17 * rng.random())
    return image + lumen * (np.maximum(blood, 0) + rng.uniform(0, 0.6) * texture - image)
