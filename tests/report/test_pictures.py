import numpy as np
import pytest
from nibabel import aff2axcodes
from PIL import Image
from scipy.spatial.transform import Rotation

from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Grid, LabelMap, Scan
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.report.crop import crop_to_view, own_voxels, view_grid
from carotid_tf.report.pictures import write_overlay


def pair():
    grid = Grid.centred([60, 110, 60], 2 * np.eye(3))
    labels = np.zeros(grid.shape, np.uint8)
    labels[18:21, 53:56, 15:45], labels[39:42, 53:56, 15:45] = 1, 2
    return Scan(np.random.default_rng(0).random(grid.shape, np.float32), grid.affine), LabelMap(
        labels, grid.affine
    )


def test_a_stray_voxel_in_the_face_does_not_bring_the_face_into_view():
    scan, mask = pair()
    mask.array[30, 105, 30] = 1
    grey, labels = crop_to_view(scan, mask)
    assert grey.grid.corners_mm[:, 1].max() < 40
    assert np.count_nonzero(labels.array) * labels.grid.voxel_mm3 == 2 * 3 * 3 * 30 * 8


def test_the_patients_left_is_on_the_left_however_the_scan_is_stored(tmp_path):
    mirror = np.array([[-1, 0, 0, 59], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    write_overlay(*(type(v)(v.array[::-1], v.affine @ mirror) for v in pair()), tmp_path / "overlay.png")
    pixels = np.asarray(Image.open(tmp_path / "overlay.png"))
    left, right = (np.nonzero((pixels == colour).all(axis=2))[1].min() for colour in LABEL_COLOURS.values())
    assert left < right


def test_the_viewer_gets_the_masks_own_voxels_in_ras_order():
    axes_mm = np.array([[0, 0, -1.3], [0.9, 0, 0], [0, -1.1, 0]])
    grid = Grid.centred([60, 70, 50], Rotation.from_euler("x", 12, degrees=True).as_matrix() @ axes_mm)
    labels = np.zeros(grid.shape, np.uint8)
    labels[28:32, 10:60, 36:39], labels[28:33, 10:60, 10:13] = 1, 2
    mask = LabelMap(labels, grid.affine)
    shown = resample(mask, own_voxels(grid, view_grid(grid, mask)))
    assert aff2axcodes(shown.affine) == ("R", "A", "S")
    assert shown.grid.voxel_mm3 == pytest.approx(grid.voxel_mm3)
    assert np.bincount(shown.array.ravel())[1:].tolist() == [600, 750]
