import numpy as np
import pytest
from measure.cornered_carotid import ANTERIOR_GENU, GENU, LACERUM, RADIUS_MM, RIGHT, mask_of
from scipy.spatial.transform import Rotation

from carotid_tf.measure.arteries import measure_arteries, trace_arteries
from carotid_tf.measure.parts import label_parts
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.course import TYPICAL_COURSE
from carotid_tf.vessel.parts import PARTS, Borders, find_borders


def along_mm(corner_mm):
    return RIGHT.along_mm[RIGHT.nearest(corner_mm)[1]]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("turn_deg", [(0, 0, 0), (20, 0, 0), (-20, 0, 0), (0, 20, 0), (0, 0, -20)])
def test_the_borders_keep_their_distance_from_the_bends_however_the_head_lies(side, turn_deg):
    points_mm = RIGHT.points_mm * [-1 if side == "left" else 1, 1, 1]
    borders = find_borders(Centerline(Rotation.from_rotvec(turn_deg, degrees=True).apply(points_mm)), side)
    assert borders.carotid_canal == pytest.approx(along_mm(GENU) - 8, abs=1.5)
    assert borders.petrolingual_ligament == pytest.approx(along_mm(LACERUM) + 4.5, abs=1.5)
    assert borders.anterior_genu == pytest.approx(along_mm(ANTERIOR_GENU) + 1, abs=1.5)


def test_what_does_not_run_like_that_carotid_has_no_borders():
    assert find_borders(RIGHT, "left") == Borders()
    assert find_borders(Centerline(np.linspace((0, 0, 0), (0, 0, 100), 200)), "right") == Borders()


def test_kinks_in_the_neck_are_not_taken_for_the_skull_base():
    kinks_mm = TYPICAL_COURSE.points_at(np.arange(70, 126, 0.5))
    line = Centerline(np.vstack([kinks_mm - kinks_mm[-1] + RIGHT.points_mm[0], RIGHT.points_mm[1:]]))
    canal_mm = line.points_at(find_borders(line, "right").carotid_canal)
    assert canal_mm == pytest.approx(RIGHT.points_at(along_mm(GENU) - 8), abs=1.5)


def test_each_part_is_measured_and_labelled():
    mask = mask_of()
    arteries = trace_arteries(mask)
    figures = measure_arteries(arteries)
    labels = label_parts(mask, {side: artery.calibre for side, artery in arteries.items()}).array
    for side, first_label in (("left", 1), ("right", 4)):
        assert figures[side]["cervical_length_mm"] == pytest.approx(10)
        assert figures[side]["cervical_tortuosity"] == pytest.approx(1, abs=0.01)
        assert figures[side]["petrous_tortuosity"] > 1.2
        for label, part in enumerate(PARTS, first_label):
            volume_mm3 = figures[side][f"{part}_length_mm"] * np.pi * RADIUS_MM**2
            assert figures[side][f"{part}_volume_mm3"] == pytest.approx(volume_mm3, rel=0.05)
            assert figures[side][f"{part}_mean_diameter_mm"] == pytest.approx(2 * RADIUS_MM, abs=0.15)
            assert np.sum(labels == label) == pytest.approx(volume_mm3, rel=0.08)
    assert set(mask.array[labels > 3]) == {2}


@pytest.mark.parametrize(
    ("keep", "whole"),
    [
        (lambda points_mm: points_mm[..., 2] > -41, {"petrous", "cavernous"}),
        (lambda points_mm: points_mm[..., 1] < 0, {"cervical", "petrous"}),
        (lambda points_mm: np.abs(points_mm[..., 0] - 14) > 2.5, {"cervical", "cavernous"}),
        (lambda points_mm: points_mm[..., 2] < -32, set()),
    ],
    ids=["short neck", "no anterior genu", "gap", "neck alone"],
)
def test_a_part_that_is_not_wholly_in_view_is_empty(keep, whole):
    right = measure_arteries(trace_arteries(mask_of(keep)))["right"]
    assert {part for part in PARTS if right[f"{part}_volume_mm3"]} == whole
