import io
import json
import shutil
from base64 import b64decode

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from carotid_tf import wall_evaluate
from carotid_tf.cli.wall import wall as command
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.sections import score_section
from carotid_tf.measure.wall import Thickness, Wall
from carotid_tf.phantoms.neck import simulate_neck
from carotid_tf.phantoms.neck_shapes import read_trees
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.report.reformations import describe_reformations
from carotid_tf.vessel.tube import Tube
from carotid_tf.wall.arteries import by_side, separate_arteries, split_sides
from carotid_tf.wall.findings import findings
from carotid_tf.wall.reformations import straightened_carotids
from carotid_tf.wall.scores import score_sections, summary
from carotid_tf.wall.tidy import tidied
from carotid_tf.wall.trace import stenosis, trace_tree

UP = np.array([0, 0, 1.0])


def test_thickness_and_volume_of_a_tube(tube):
    figures = Thickness(tube((0, 3, 4.2), spacing_mm=0.6)).figures()
    assert figures["mean_thickness_mm"] == pytest.approx(1.2, abs=0.02)
    assert figures["wall_volume_mm3"] == pytest.approx(np.pi * (4.2**2 - 3**2) * 12, rel=0.03)


def test_thickness_follows_an_eccentric_plaque(tube):
    thickness = Thickness(tube((0, -9, 4), (1, 2, -9)))
    assert thickness.near(np.array([[-4, 0, 0], [4, 0, 0]])) == pytest.approx([3, 1], abs=0.03)


def test_scores_of_concentric_circles(tube, circle):
    scores = score_section(tube((0, 3, 4.5)), circle(2.5), circle(4.5), UP)
    assert scores["lumen_dice"] == pytest.approx(2 * 2.5**2 / (2.5**2 + 3**2), abs=0.01)
    assert scores["wall_dice"] == pytest.approx(2 * 11.25 / (11.25 + 14), abs=0.01)
    assert scores["lumen_acd_mm"] == pytest.approx(0.5, abs=0.05)
    assert scores["wall_hausdorff_mm"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("apart_mm", [6, 9], ids=["with a shared wall", "separate"])
def test_a_second_vessel_in_the_plane_is_background(tube, circle, apart_mm):
    scores = score_section(tube((0, 2, 3), (apart_mm, 2, 3.2)), circle(2), circle(3), UP)
    assert scores["wall_dice"] > 0.95
    assert scores["wall_hausdorff_mm"] < 0.7


@pytest.mark.parametrize("vessel", [(8, 2, 3), (0, -9, 3)], ids=["another vessel", "no lumen"])
def test_a_section_without_its_artery_fails(tube, circle, vessel):
    assert score_section(tube(vessel), circle(2), circle(3), UP) is None


def test_evaluate_counts_failed_sections_and_missing_masks_against_the_means(tmp_path, tube, circle):
    write_volume(tube((0, 3, 4)).labels, tmp_path / "a_dseg.nii.gz")
    places = {"LEFT_1": (0, 0, 0), "RIGHT_1": (0, 0, 2), "LEFT_2": (7.5, 7.5, 0)}
    contours = {
        name: {"inner_contour": circle(3, at).tolist(), "outer_contour": circle(4, at).tolist()}
        for name, at in places.items()
    }
    (tmp_path / "c.json").write_text(json.dumps(contours))
    call = ["evaluate", str(tmp_path / "a_dseg.nii.gz"), str(tmp_path / "c.json")]
    result = json.loads(CliRunner().invoke(command, [*call, "--json"]).stdout)
    assert (result["overall"]["failed"], result["overall"]["sections"]) == (1, 3)
    good = result["planes"]["1"]["lumen_dice"]
    assert result["not_failed"]["lumen_dice"] == good > 0.98
    assert result["overall"]["lumen_dice"] == pytest.approx(good * 2 / 3)
    assert result["overall"]["lumen_acd_mm"] is None and result["not_failed"]["lumen_acd_mm"] < 0.1
    failed_plane = CliRunner().invoke(command, call).stdout.splitlines()[2].split()
    assert failed_plane == ["2", *["0.000", "n/a", "n/a"] * 2, "1", "1"]
    for name in "ab":
        shutil.copy(tmp_path / "a_dseg.nii.gz", tmp_path / f"{name}.nii.gz")
    (cohort := tmp_path / "c.csv").write_text(
        "subject,image,contours\na,a.nii.gz,c.json\nb,b.nii.gz,c.json\n"
    )
    overall = wall_evaluate(tmp_path, cohort).overall
    assert (overall["failed"], overall["lumen_dice"]) == (4, pytest.approx(good / 3))
    (tmp_path / "a_dseg.json").write_text('{"Workflow": "ica"}')
    assert "this needs wall masks" in str(CliRunner().invoke(command, call).exception)


def test_stenosis_is_that_which_the_phantom_was_given(neck):
    for side, artery in split_sides(neck.truth).items():
        assert neck.nascet_percent[side] > 30
        assert stenosis(artery).nascet_percent == pytest.approx(neck.nascet_percent[side], abs=4)


def findings_of(wall):
    arteries = by_side([tidied(artery, WallConstants()) for artery in separate_arteries(wall)])
    return findings({side: Thickness(artery) for side, artery in arteries.items()}, wall.grid)


def fork(side, throat_mm, internal_mm):
    """A bifurcation whose internal leaves backwards and outwards, and whose external is 4 mm wide."""
    grid = Grid.centred((48, 48, 96), np.eye(3) * 0.6, np.array([0, 0, 12]))
    up_mm = np.arange(0, 50, 0.5)[:, None]
    aside_mm = 5 * np.tanh(up_mm / 8) * [0.6 if side == "right" else -0.6, -0.8, 0]
    stenosed_mm = internal_mm - (internal_mm - throat_mm) * np.exp(-np.square((up_mm[:, 0] - 18) / 6))
    lines_mm = [-up_mm * UP, up_mm * UP + aside_mm, up_mm * UP - aside_mm]
    lumens = list(map(Tube.about, lines_mm, (3, stenosed_mm / 2, 2)))
    inner, outer = (np.max([tube.widened(mm).fill(grid, 2) for tube in lumens], axis=0) for mm in (0, 1.2))
    return {side: Thickness(Wall(inner, outer, grid.affine))}, grid


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_internal_that_is_the_narrower_branch_is_still_the_one_graded(side):
    found = findings(*fork(side, throat_mm=1.8, internal_mm=3))
    assert found["Measures"][side]["nascet_percent"] == pytest.approx(40, abs=5)
    assert found["Flags"][1:] == [f"{side}_narrow_internal"]


def test_a_lumen_of_too_few_voxels_across_the_neck_gets_no_grade():
    walls, grid = fork("left", throat_mm=1.8, internal_mm=5)
    thick_slices, wide_voxels = (Grid(grid.shape, np.diag([*mm, 1])) for mm in ((0.5, 0.5, 2), (0.5, 1, 0.5)))
    graded, ungraded = findings(walls, thick_slices), findings(walls, wide_voxels)
    assert graded["Measures"]["left"]["nascet_percent"] == pytest.approx(64, abs=4)
    assert ungraded["Measures"]["left"]["nascet_percent"] is None
    assert (graded["Flags"], ungraded["Flags"]) == (["right_absent"], ["right_absent", "left_unresolved"])


def test_calcium_is_wall_and_no_lumen_is_drawn_where_none_was_seen(tube):
    artery = tube((0, 2, 7), spacing_mm=0.6)
    artery.inner[..., 8:12] *= 0.1
    artery.inner[27, 20, 3:5], artery.outer[12, 20, 3:5] = 1, 0
    labels = tidied(artery, WallConstants()).labels.array
    assert labels[27, 20, 3] == labels[12, 20, 3] == 2
    assert set(np.unique(labels[..., 8:12])) == {0, 2}


@pytest.mark.parametrize("length_mm", [2, 8, 100], ids=["a web", "a short plug", "never to return"])
def test_a_lumen_that_vanishes_is_reported_with_its_place_and_not_graded(neck, length_mm):
    internal = neck.centerline.roots[0].children[0]
    distance_mm, nearest = internal.nearest(neck.truth.grid.points_mm)
    along_mm = internal.along_mm[nearest]
    plug = (distance_mm < 4.5) & (along_mm > 22) & (along_mm < 22 + length_mm)
    if length_mm == 100:
        plug |= (distance_mm < 9) & (nearest == nearest.max())
    found = findings_of(Wall(neck.truth.inner * ~plug, neck.truth.outer, neck.truth.affine))
    assert found["Flags"] == ["left_occluded"]
    assert found["Measures"]["left"]["nascet_percent"] is None
    assert found["Measures"]["right"]["nascet_percent"] == pytest.approx(neck.nascet_percent["right"], abs=4)
    assert np.linalg.norm(found["Occlusions_mm"]["left"][0] - internal.at(24)[0]) < 6


def test_a_lone_bifurcation_at_the_far_side_of_its_picture_keeps_its_side(neck):
    right = neck.truth.crop(np.s_[80:, :, :])
    inner, outer = (np.pad(field, [(0, 120), (0, 0), (0, 0)]) for field in (right.inner, right.outer))
    found = findings_of(Wall(inner, outer, right.affine))
    assert (list(found["Measures"]), found["Flags"]) == (["right"], ["left_absent"])


def test_a_lone_stump_is_refused_and_a_pair_of_them_is_measured_but_not_graded(tube):
    with pytest.raises(CarotidError, match="whether it is the left or the right"):
        findings_of(tube((4, 3, 4), (-8, 0.8, 1.5)))
    found = findings_of(tube((11, 2.5, 3), (-11, 2.5, 3)))
    assert [figures["nascet_percent"] for figures in found["Measures"].values()] == [None, None]
    assert found["Flags"] == ["left_ungraded", "right_ungraded"]


@pytest.mark.parametrize("file", ["bifurcations/spl_carotids.nii.gz", "formats/neck_centerlines.json"])
def test_phantoms_of_real_shapes_have_contours_that_fit_their_truth(real_data, file):
    neck = simulate_neck(0, read_trees(real_data / file))
    scores = summary(score_sections("", Wall.from_labels(neck.truth.labels), neck.sections))
    assert (scores["failed"], scores["sections"]) == (0, 16)
    assert scores["wall_hausdorff_mm"] < 0.45
    drawn = sorted(neck.centerline.roots, key=lambda root: root.points_mm[-1, 0])
    for artery, root in zip(split_sides(neck.truth).values(), drawn, strict=True):
        internal, _ = trace_tree(artery).children
        assert root.children[0].nearest(internal.at(15)[0])[0] < 2


def test_a_shape_needs_two_bifurcations(tmp_path, tube):
    write_volume(tube((0, 3, 4)).labels, tmp_path / "tube.nii")
    with pytest.raises(CarotidError, match="two carotid bifurcations"):
        read_trees(tmp_path / "tube.nii")


def test_a_curved_reformation_keeps_the_dark_lumen_in_its_middle(neck):
    views = describe_reformations(neck.scan, straightened_carotids(neck.truth.labels, {}), neck.scan.grid)
    assert [view["title"] for view in views] == ["left, ICA", "left, ECA", "right, ICA", "right, ECA"]
    first = np.asarray(Image.open(io.BytesIO(b64decode(views[0]["image"].partition(",")[2]))), float)
    assert first[:, first.shape[1] // 2].mean() < 0.5 * first.mean()
    assert [bool(outline["path"]) for outline in views[0]["outlines"]] == [True, True]
