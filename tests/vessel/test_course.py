import json
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from carotid_tf.phantoms.head import CAROTID_MM
from carotid_tf.phantoms.neck_arteries import random_courses
from carotid_tf.phantoms.neck_shapes import read_trees
from carotid_tf.vessel.centerline import Centerline, unit
from carotid_tf.vessel.course import side_at_bifurcation, side_at_skull_base
from carotid_tf.vessel.tree import Branch

AXES = unit(np.vstack([np.eye(3), [[0, 1, 1], [0, 1, -1], [1, 1, 1]]]))
TURNS = [np.eye(3), *Rotation.from_rotvec(20 * np.vstack([AXES, -AXES]), degrees=True).as_matrix()]
CUTS = [np.s_[-75:], np.s_[-62:], np.s_[-45:], np.s_[:75], np.s_[:62], np.s_[:45]]


def verdicts(courses, cuts):
    """How often the side is told rightly (True), wrongly (False) or not at all (None)."""
    return Counter(
        (told := side_at_skull_base(Centerline(points_mm[cut] @ turn.T))) and told == side
        for side, course_mm in courses
        for points_mm in [Centerline(np.array(course_mm, float)[:, :3]).resampled(1).points_mm]
        for cut in cuts
        for turn in TURNS
    )


def turned(branch, turn):
    return Branch(branch.points_mm @ turn.T, tuple(turned(child, turn) for child in branch.children))


def test_a_drawn_course_tells_its_side_wherever_it_lies():
    courses = [("right", np.add(CAROTID_MM, [-200, 0, 0])), ("left", np.multiply(CAROTID_MM, [-1, 1, 1]))]
    assert set(verdicts(courses, [np.s_[:]])) == {True}
    assert set(verdicts(courses, CUTS)) == {True, None}


def test_no_traced_artery_gets_the_wrong_side_when_turned_or_cut_short(real_data):
    files = sorted(real_data.glob("reference/*_centerline.json"))
    courses = [course for file in files for course in json.loads(file.read_bytes()).items()]
    whole = verdicts(courses, [np.s_[:]])
    assert whole[True] > 0.98 * whole.total() and not whole[False]
    assert not verdicts(courses, CUTS)[False]


@pytest.mark.parametrize(("side", "sign"), [("left", -1), ("right", 1)])
def test_no_random_bifurcation_gets_the_wrong_side(side, sign):
    told = set()
    for seed in range(20):
        common, *daughters = random_courses(np.random.default_rng(seed), sign)
        tree = Branch(common[-40:], tuple(map(Branch, daughters)))
        told |= {side_at_bifurcation(turned(tree, turn)) for turn in TURNS}
    assert told == {side, None}


@pytest.mark.parametrize("file", ["bifurcations/spl_carotids.nii.gz", "formats/neck_centerlines.json"])
def test_no_real_bifurcation_gets_the_wrong_side(real_data, file):
    trees = sorted(read_trees(real_data / file), key=lambda tree: tree.points_mm[-1, 0])
    for side, tree in zip(("left", "right"), trees, strict=True):
        assert {side_at_bifurcation(turned(tree, turn)) for turn in TURNS} <= {side, None}
