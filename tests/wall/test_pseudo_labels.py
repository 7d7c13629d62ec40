import numpy as np
import pytest

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid
from carotid_tf.measure.overlap import dice
from carotid_tf.measure.wall import Wall
from carotid_tf.recipes.wall import PseudoLabels
from carotid_tf.vessel.sections import plane
from carotid_tf.vessel.tree import VesselTree
from carotid_tf.wall.poisson import inside_field
from carotid_tf.wall.pseudo_labels import pseudo_labels
from carotid_tf.wall.stations import stations
from carotid_tf.wall.unknown import unknown_voxels

FORK = np.array([[[0, 0, -10], [0, 0, 0]], [[0, 0, 0], [12, 0, 16]], [[0, 0, 0], [-12, 0, 16]]], float)


@pytest.mark.parametrize("gap_mm", [0.3, 1.2])
def test_poisson_recovers_an_open_cone_from_its_contours(circle, gap_mm):
    heights_mm = np.arange(-6, 6.1, gap_mm)
    points_mm = np.vstack([circle(3 + 0.3 * z, (0, 0, z)) for z in heights_mm])
    grid = Grid.centred((48, 48, 64), np.eye(3) * 0.3)
    inside = inside_field(points_mm, np.tile(circle(1), (len(heights_mm), 1)), grid, gap_mm) > 0.5
    x, y, z = np.moveaxis(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    assert dice(inside[abs(z) < 5], (np.hypot(x, y) < 3 + 0.3 * z)[abs(z) < 5]) > 0.99


def test_a_bifurcation_is_cut_along_its_axis_with_a_centre_in_each_branch():
    (root,) = VesselTree.from_curves(FORK).roots
    joint = [each for each in stations(root, PseudoLabels()) if len(each.centres_mm) == 2]
    assert len(joint) == pytest.approx(10, abs=1)
    for number, station in enumerate(joint, 1):
        np.testing.assert_allclose(station.normal, [0, 0, 1], atol=0.03)
        expected_mm = number * np.array([[0.45, 0, 0.6]] * 2)
        np.testing.assert_allclose(np.abs(station.centres_mm), expected_mm, atol=0.3)
    plain = list(stations(root, PseudoLabels(spacing_mm=1.2, bifurcation_axis=False)))
    assert len(plain) == pytest.approx(50 / 1.2, abs=2)
    assert {len(each.centres_mm) for each in plain} == {1}


def test_exact_sections_give_nearly_exact_labels(neck):
    def exact(_, cuts):
        return [neck.truth.on(plane(*cut, 48, 0.42)) for cut in cuts]

    labels = pseudo_labels(neck.scan, neck.centerline, exact, PseudoLabels())
    known, truth = ~unknown_voxels(neck.centerline, labels.grid), neck.truth.on(labels.grid).labels
    for label in (1, 2):
        assert dice(labels.array[known] == label, truth.array[known] == label) > 0.99


def test_a_network_that_finds_nothing_is_reported(neck):
    def blind(_, cuts):
        return [Wall(*np.zeros((2, 8, 8, 1)), np.eye(4)) for _ in cuts]

    with pytest.raises(CarotidError, match="finds no artery"):
        pseudo_labels(neck.scan, neck.centerline, blind, PseudoLabels())


@pytest.mark.parametrize("both_sides", [True, False])
def test_what_has_no_centerline_is_not_taught_as_background(both_sides):
    grid = Grid.centred((121, 31, 61), np.eye(3))
    right, left = FORK + np.array([25, 0, 0]), FORK - np.array([25, 0, 0])
    unknown = unknown_voxels(VesselTree.from_curves([*right, *(left if both_sides else [])]), grid)
    places_mm = {(25, 0, -14): True, (40, 0, 22): True, (25, 0, -5): False, (25, 12, 0): False}
    for place_mm, expected in (places_mm | {(-25, 0, 0): not both_sides}).items():
        assert unknown[tuple(np.rint(grid.to_voxel(place_mm)).astype(int))] == expected
