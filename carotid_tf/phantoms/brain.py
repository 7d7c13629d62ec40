"""Perivascular spaces and their look-alikes, set into a head, with the T2w that would go with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.phantoms.brain_anatomy import Anatomy
from carotid_tf.phantoms.paint import with_noise
from carotid_tf.vessel.tube import Tube, ramp

SPACES_PER_ML = (0.4, 1.2)
RADIUS_MM, LENGTH_MM = (0.5, 1.2), (4.0, 20.0)
DARKENING = (0.35, 0.7)  # What a voxel that a space fills loses, as a share of white matter's brightness.
LABELLED_FROM = 1 / 3  # The share of a voxel that a space must fill.
BLUR_MM = 0.4  # The scanner's, on top of the voxel's own width.
# Look-alikes: how many a litre, their darkening, and the width of their edge in mm.
LACUNES, LESIONS = (10, 0.7, 1.0), (20, 0.25, 3.0)
BLOB_RADIUS_MM = (2.0, 5.0)
# Air, fluid, grey and white matter, where white matter's T1w is 1.
T1_TO_T2 = ((0.02, 0.08, 0.25, 0.62, 1.0), (0, 1000, 1000, 450, 300))
T2_NOISE = 15.0
MOVEMENT = 2.0  # Between the two scans, in mm and degrees about each axis at most.


@dataclass(frozen=True, eq=False)
class BrainPhantom:
    t1: Scan
    t2: Scan  # The head has moved a little.
    mask: LabelMap
    spaces: LabelMap


def simulate_brain(anatomy: Anatomy, rng: Generator) -> BrainPhantom:
    grid = anatomy.t1.grid
    sites_mm = labelled_points_mm(anatomy.mask)
    volume_ml = len(sites_mm) * grid.voxel_mm3 / 1000
    darkening, spaces = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, bool)
    for tube in _tubes(rng, anatomy.mask, sites_mm, round(volume_ml * rng.uniform(*SPACES_PER_ML)) + 3):
        region = grid.around(tube.points_mm, RADIUS_MM[1] + 1)
        filled = _partial_volume(tube, grid.crop(region))
        darkening[region] = np.maximum(darkening[region], filled * rng.uniform(*DARKENING))
        spaces[region] |= filled >= LABELLED_FROM
    for per_litre, depth, edge_mm in (LACUNES, LESIONS):
        for centre_mm in rng.choice(sites_mm, round(volume_ml * per_litre / 1000) + 1):
            region = grid.around(centre_mm, BLOB_RADIUS_MM[1] + edge_mm)
            blob = (
                depth * _blob(rng, grid.crop(region), centre_mm, edge_mm) * (anatomy.mask.array[region] > 0)
            )
            spaces[region] &= blob < darkening[region]
            darkening[region] = np.maximum(darkening[region], blob)
    # Subtracting leaves the scan's own noise in each space, where scaling would give it away by its calm.
    lost = ndimage.gaussian_filter(darkening, BLUR_MM / grid.spacing_mm) * anatomy.white_level
    t1 = anatomy.t1.with_array(np.abs(anatomy.t1.array - lost))
    t2 = Scan(_t2_weighted(rng, anatomy, lost), _movement(rng, sites_mm.mean(axis=0)) @ grid.affine)
    return BrainPhantom(t1, t2, anatomy.mask, anatomy.mask.with_array(spaces.astype(np.uint8)))


def _tubes(rng: Generator, mask: LabelMap, sites_mm: np.ndarray, count: int) -> Iterator[Tube]:
    """Gently bent and tapered, roughly towards the brain's middle, and wholly in the mask."""
    middle_mm = sites_mm.mean(axis=0)
    for site_mm in rng.choice(sites_mm, 20 * count):
        outwards = (site_mm - middle_mm) / max(float(np.linalg.norm(site_mm - middle_mm)), 1)
        direction = outwards + rng.normal(0, 0.4, 3)
        along = np.linspace(-0.5, 0.5, 21)[:, None]
        path = along * direction / np.linalg.norm(direction) + along**2 * rng.normal(0, 0.25, 3)
        points_mm = site_mm + rng.uniform(-0.5, 0.5, 3) + path * rng.uniform(*LENGTH_MM)
        if ndimage.map_coordinates(mask.array, mask.grid.to_voxel(points_mm).T, order=0).all():
            radius_mm = RADIUS_MM[0] + np.ptp(RADIUS_MM) * rng.random() ** 2  # Most are thin.
            yield Tube.about(points_mm, radius_mm * (1 - np.square(along[:, 0])))
            if not (count := count - 1):
                return


def _partial_volume(tube: Tube, grid: Grid) -> np.ndarray:
    """The share of each voxel that the tube fills, from eight samples a voxel."""
    fine = Grid.centred(np.array(grid.shape) * 2, grid.affine[:3, :3] / 2, grid.centre_mm)
    filled = tube.fill(fine, edge_mm=float(fine.spacing_mm.mean()))
    return filled.reshape([part for size in grid.shape for part in (size, 2)]).mean(axis=(1, 3, 5))


def _blob(rng: Generator, grid: Grid, centre_mm: np.ndarray, edge_mm: float) -> np.ndarray:
    radii_mm = rng.uniform(*BLOB_RADIUS_MM, 3)
    offsets_mm = grid.points_mm - centre_mm
    reach = np.linalg.norm(offsets_mm @ Rotation.random(rng=rng).as_matrix() / radii_mm, axis=-1)
    return ramp((1 - reach) * radii_mm.mean(), edge_mm)


def _t2_weighted(rng: Generator, anatomy: Anatomy, lost: np.ndarray) -> np.ndarray:
    """The brain's contrast turned round, with noise of its own in place of most of the T1w's."""
    calm = ndimage.gaussian_filter(anatomy.t1.array, 0.7 / anatomy.t1.grid.spacing_mm)
    relative = np.abs(calm - lost) / anatomy.white_level
    t2 = 300 * np.minimum(relative, 2)
    t2[anatomy.brain] = np.interp(relative[anatomy.brain], *T1_TO_T2)
    return np.rint(with_noise(rng, t2, T2_NOISE))  # Whole numbers compress better.


def _movement(rng: Generator, about_mm: np.ndarray) -> np.ndarray:
    turn_deg, shift_mm = rng.uniform(-MOVEMENT, MOVEMENT, (2, 3))
    return rigid_motion(np.radians(turn_deg), shift_mm, about_mm)
