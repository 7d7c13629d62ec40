"""The geometry round the refiner and the pose network, with stand-ins that know the answer."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, special
from scipy.spatial.transform import Rotation

from carotid_tf.ica.doubt import SIGNS
from carotid_tf.ica.left_out import fit_assessor
from carotid_tf.ica.pose_patches import PosePatches
from carotid_tf.ica.posing import read_pose
from carotid_tf.ica.refining import refine
from carotid_tf.ica.sighting import Sighting
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import Pose
from carotid_tf.recipes.training import Augmentation
from carotid_tf.vessel.tube import Tube

GRID = Grid.centred((70, 40, 70), np.eye(3))


def test_a_tube_that_is_off_centre_and_too_wide_lands_on_the_lumen():
    x, y, _ = np.moveaxis(GRID.points_mm, -1, 0)
    radii_mm = {"left": 1.7, "right": 2.9}
    depth_mm = np.maximum(radii_mm["left"] - np.hypot(x + 15, y), radii_mm["right"] - np.hypot(x - 15, y))
    head = Scan(np.float32(100 + 100 * np.clip(0.5 + depth_mm, 0, 1)), GRID.affine)
    sighting = Sighting(head, head, [], np.eye(4), IcaConstants())
    heights_mm = {"left": np.arange(-20, 20), "right": np.arange(-25, 25)}
    first = {
        side: Tube.about(np.array([(at + 1.2, -1, z) for z in heights_mm[side]]), 2.3)
        for side, at in (("left", -15), ("right", 15))
    }
    refined = refine(first, sighting, lambda image: np.float32(image > (image.min() + image.max()) / 2))
    for side, at in (("left", -15), ("right", 15)):
        tube = refined[side].tube
        assert np.abs(tube.points_mm[:, :2] - (at, 0)).max() < 0.15
        assert tube.radius_mm == pytest.approx(radii_mm[side], abs=0.1)


def test_the_pose_that_a_patch_is_labelled_with_undoes_it():
    """A head with one spot ahead of its middle and above it, seen as training shows it."""
    coarse = Grid.centred((40, 40, 40), 4 * np.eye(3))
    spot_mm = np.array([0, 24, 20])
    image = np.float32(np.exp(-np.square((coarse.points_mm - spot_mm) / 8).sum(axis=-1)))
    head = SimpleNamespace(coarse=Scan(image, coarse.affine), grid=GRID)
    plain = Pose(augmentation=Augmentation(elastic_voxels=0, contrast=0, blur_voxels=0, noise=0))
    draw, rng, errors_mm = PosePatches([head], plain, IcaConstants()), np.random.default_rng(0), []
    for patch, label in (draw(rng) for _ in range(60)):
        seen_mm = 4 * (np.array(ndimage.center_of_mass(patch**4)) - 15.5)
        motion = read_pose(
            Scan(np.ones(GRID.shape), GRID.affine), np.zeros(3), lambda _, known=label: known, IcaConstants()
        ).to_standard
        errors_mm.append(motion[:3, :3] @ seen_mm - spot_mm)
    assert np.sqrt(np.mean(np.square(errors_mm))) < 7  # The patch's middle is off by 6 mm on each axis.


def test_a_head_in_the_usual_pose_is_left_alone():
    slight = np.array([*Rotation.from_euler("x", 10, degrees=True).as_rotvec(), np.log(0.95)])
    assert read_pose(
        Scan(np.ones(GRID.shape), GRID.affine), np.zeros(3), lambda _: slight, IcaConstants()
    ).is_usual


def test_the_assessor_finds_the_sign_that_tells_despite_outliers():
    rng = np.random.default_rng(0)
    signs = rng.random((400, len(SIGNS)))
    true = special.expit(3 * signs[:, 0] - 0.5)
    dice = np.where(np.arange(400) % 40, true, 0)
    rows = [
        dict(zip(SIGNS, row, strict=True), head=index % 10, dice=dice[index])
        for index, row in enumerate(signs)
    ]
    weights = fit_assessor(rows)
    expected = special.expit(signs @ weights["head/kernel"] + weights["head/bias"])[:, 0]
    assert np.abs(expected - true).mean() < 0.025
    assert fit_assessor([row for row in rows if row["head"] < 3]) is None
