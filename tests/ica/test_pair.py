"""Tracking and sides, on probabilities that are drawn by hand."""

import numpy as np
import pytest

from carotid_tf import CarotidError, Scan
from carotid_tf.ica.bridges import find_bridges
from carotid_tf.ica.pair import by_side, track_pair
from carotid_tf.imaging.volume import Grid
from carotid_tf.phantoms.head import CAROTID_MM
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.tube import Tube

GRID = Grid.centred((96, 64, 80), np.eye(3), (0, 0, -10))
STRAIGHT_MM = np.array([[25.0, 0, -49], [25, 0, 29]])


def window_of(*courses_mm):
    return Scan(np.max([Tube.about(course, 2.5).fill(GRID) for course in courses_mm], axis=0), GRID.affine)


def arteries_in(window):
    return by_side(track_pair(window, IcaConstants()), window, IcaConstants())


def test_a_lone_artery_with_no_telling_bend_is_refused():
    with pytest.raises(CarotidError, match="whether it is the left or the right"):
        arteries_in(window_of(STRAIGHT_MM))


def test_a_vein_to_its_right_does_not_make_a_right_artery_the_left_one():
    assert list(arteries_in(window_of(np.subtract(CAROTID_MM, [42, 0, 0]), STRAIGHT_MM))) == ["right"]


def test_a_gap_in_the_probabilities_is_a_bridge_but_blood_that_fades_for_good_is_none():
    tube, window = Tube.about(np.linspace(*STRAIGHT_MM, 79), 2.5), window_of(STRAIGHT_MM)
    heights_mm = GRID.points_mm[..., 2]
    head = window.with_array(window.array * np.where(heights_mm < 10, 1, 0.05))
    assert not find_bridges(tube, window, head)
    (bridge,) = find_bridges(tube, window.with_array(window.array * (np.abs(heights_mm + 20) > 4)), head)
    assert bridge.length_mm == pytest.approx(8, abs=1.5)
