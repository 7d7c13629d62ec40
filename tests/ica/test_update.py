"""Each step of the paper's update, on one slice with a box of 6 x 6 in each half."""

import numpy as np

from carotid_tf.ica.update import update_mask

BOXES = np.zeros((20, 10, 1), np.uint8)
BOXES[2:8, 2:8], BOXES[12:18, 2:8] = 1, 2
SIDE = np.where(np.arange(20) < 10, 1, 2)[:, None, None] * np.ones_like(BOXES)


def filled(*regions):
    mask = np.zeros(BOXES.shape, bool)
    for region in regions:
        mask[region] = True
    return mask


def updated(mask, erode=False):
    return update_mask(np.where(mask, 0.6, 0.4), BOXES > 0, BOXES, SIDE, erode, iou=0.5)


def test_each_artery_passes_the_gate_or_falls_back_to_its_box():
    result = updated(filled(np.s_[2:6, 2:7], np.s_[12:15, 2:8]))  # IoU 20/36, and exactly one half.
    np.testing.assert_array_equal(result.labels, filled(np.s_[2:6, 2:7], np.s_[12:18, 2:8]))
    assert (result.passed, result.tested) == (1, 2)


def test_what_passes_is_cut_to_the_box():
    result = updated(filled(np.s_[3:9, 2:8], np.s_[13:19, 2:8]))
    np.testing.assert_array_equal(result.labels, filled(np.s_[3:8, 2:8], np.s_[13:18, 2:8]))


def test_erosion_comes_before_the_gate():
    result = updated(filled(np.s_[2:9, 2:9], np.s_[12:17, 2:8]), erode=True)  # It leaves 25 and 12 pixels.
    np.testing.assert_array_equal(result.labels, filled(np.s_[3:8, 3:8], np.s_[12:18, 2:8]))


def test_erosion_uses_a_disk_and_not_a_square():
    mask = filled(np.s_[1:9, 1:9])
    mask[1, 1] = False  # A square would take the box's corner with it.
    mask[1, 5] = False
    expected = BOXES > 0
    expected[2, 5] = False
    np.testing.assert_array_equal(updated(mask, erode=True).labels, expected)
