import json

import numpy as np
import pytest

from carotid_tf.annotations.centerlines import read_centerline
from carotid_tf.annotations.contour_faults import read_sound_sections
from carotid_tf.annotations.contours import read_sections
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid
from carotid_tf.vessel.tree import VesselTree

GRID = Grid.centred((100, 100, 100), np.eye(3))
NODE, LOW, ONE, OTHER = np.array([[5, 2, 0], [5, 2, -20], [17, 2, 16], [-4, 2, 12]], float)


def save(path, content):
    path.write_text(json.dumps(content, default=np.ndarray.tolist))
    return path


def markups(kind, **curves):
    """In LPS, as Slicer writes them."""
    return {
        "markups": [
            {"type": kind, "name": name, "controlPoints": [{"position": p * [-1, -1, 1]} for p in points]}
            for name, points in curves.items()
        ]
    }


def graph(*edges):
    nodes = [{"id": number, "pos": point} for number, point in enumerate([NODE, LOW, ONE, OTHER])]
    return {"nodes": nodes, "edges": [{"source": source, "target": target} for source, target in edges]}


def assert_is_the_fork(centerline):
    (root,) = centerline.roots
    np.testing.assert_allclose(root.points_mm[[0, -1]], [LOW, NODE], atol=0.5)
    tips = sorted(child.points_mm[-1].tolist() for child in root.children)
    np.testing.assert_allclose(tips, [OTHER, ONE], atol=0.01)


@pytest.mark.parametrize(
    "curves",
    [
        [[LOW, NODE], [NODE, ONE], [NODE, OTHER]],
        [[OTHER, NODE], [NODE, LOW], [ONE, NODE]],
        [[LOW, NODE, ONE], [LOW + 0.2, NODE, OTHER]],
        [[LOW, NODE, ONE], [NODE, OTHER], [LOW / 2 + [2.5, 1, 0], [6.5, 2, -10]]],
    ],
    ids=["three branches", "any direction", "a shared trunk", "a spur"],
)
def test_curves_join_into_one_tree_however_they_were_drawn(curves):
    assert_is_the_fork(VesselTree.from_curves([np.array(curve) for curve in curves]))


def test_a_graph_and_a_folder_of_slicer_curves_are_read_alike(tmp_path):
    assert_is_the_fork(read_centerline(save(tmp_path / "graph.json", graph((1, 0), (0, 2), (3, 0)))))
    for name, end in {"cca": LOW, "ica": ONE, "eca": OTHER}.items():
        save(tmp_path / f"{name}.mrk.json", markups("Curve", curve=np.linspace(NODE, end, 4)))
    assert_is_the_fork(read_centerline(tmp_path))


def test_a_centerline_is_clipped_to_the_scan(tmp_path):
    path = save(tmp_path / "graph.json", graph((1, 0), (0, 2), (0, 3)))
    heights_mm = read_centerline(path, Grid.centred((100, 100, 20), np.eye(3))).points_mm[:, 2]
    assert [heights_mm.min(), heights_mm.max()] == pytest.approx([-10, 10], abs=0.3)
    with pytest.raises(CarotidError, match="inside the scan"):
        read_centerline(path, Grid.centred((9, 9, 9), np.eye(3), (200, 0, 0)))


@pytest.mark.parametrize(
    "content, message",
    [
        (graph((0, 7)), "names node 7"),
        (graph(), "holds no centerline"),
        ({"nodes": []}, "not a centerline graph: edges"),
        (markups("ClosedCurve", a=[NODE, LOW]), "type Curve"),
        (markups("Curve", a=[NODE, LOW * 1000]), "check its unit"),
    ],
)
def test_a_bad_centerline_is_named(tmp_path, content, message):
    with pytest.raises(CarotidError, match=f"line.json: .*{message}"):
        read_centerline(save(tmp_path / "line.json", content))


def test_the_authors_files_are_read_and_incomplete_sections_are_skipped(real_data, capsys):
    centerline = read_centerline(real_data / "formats/neck_centerlines.json")
    lengths_mm = sorted(branch.along_mm[-1] for branch in centerline.branches)
    assert lengths_mm == pytest.approx([14.85, 18.07, 25.75, 31.99, 33.04, 35.53], abs=0.3)
    grid = Grid.centred((200, 200, 200), np.eye(3))
    assert len(read_sound_sections(real_data / "formats/neck_contours.json", grid, centerline)) == 14
    said = capsys.readouterr().err
    assert all(f"section {name} is skipped" in said for name in ("empty", "LEFT_1", "RIGHT_7", "RIGHT_8"))


def test_closed_curves_pair_by_place_and_follow_a_spline(tmp_path, circle):
    curves = {
        "left_1_inner": circle(3, points=6),
        "CC_2": circle(4.2, (0, 0, 3), 8),
        "left_1_outer": circle(4, points=6),
        "CC_1": circle(2, (0, 0, 3), 8),
        "alone": circle(3, (20, 0, 0)),
        "unplaced": [],
    }
    sections = read_sections(save(tmp_path / "c.mrk.json", markups("ClosedCurve", **curves)), GRID)
    assert [(each.name, bool(each.missing)) for each in sections] == [
        ("CC_1", False),
        ("alone", True),
        ("left_1", False),
        ("unplaced", True),
    ]
    np.testing.assert_allclose(np.linalg.norm(sections[2].inner_mm, axis=1), 3, atol=0.02)


def cascade(path, points):
    listed = "".join(f'<Point x="{x}" y="{y}"/>' for x, y in points)
    contours = "".join(
        f"<QVAS_Contour><Contour_Point>{listed}</Contour_Point><ContourType>{kind}</ContourType></QVAS_Contour>"
        for kind in ("Lumen", "Outer Wall")
    )
    images = f'<QVAS_Image xmlns="" ImageName="S101I1"/><QVAS_Image xmlns="">{contours}</QVAS_Image>'
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'<QVAS_Series xmlns="vil.rad.washington.edu">{images}</QVAS_Series>')


@pytest.mark.parametrize("rows", [-1, 1], ids=["as DICOM", "rows flipped, as dcm2niix writes"])
def test_cascade_contours_land_on_the_strip_in_the_middle_of_their_canvas(tmp_path, rows):
    dicom = Grid.centred((1024, 100, 5), np.diag([-0.25, -0.25, 1]))
    cascade(tmp_path / "CASCADE-ICAL" / "E1S101_L.QVS", [(100, 240), (100, 240), (110, 240), (110, 250)])
    (section,) = read_sections(tmp_path, Grid.centred(dicom.shape, np.diag([-0.25, 0.25 * rows, 1])))
    assert section.name.endswith("E1S101_L slice 2")
    np.testing.assert_allclose(dicom.to_voxel(section.outer_mm), [[200, 18, 1], [220, 18, 1], [220, 38, 1]])


@pytest.mark.parametrize("value", ["nan", "left", '"'])
def test_a_damaged_cascade_file_is_named(tmp_path, value):
    cascade(tmp_path / "a.QVS", [(value, 1)])
    with pytest.raises(CarotidError, match=r"a\.QVS: is not a CASCADE series"):
        read_sections(tmp_path / "a.QVS", GRID)


def test_every_faulty_contour_is_reported_at_once(tmp_path, circle):
    crossed = circle(3)
    crossed[[5, 9]] = crossed[[9, 5]]
    cases = {
        "sound": (np.vstack([circle(3), circle(3)[:1]]), circle(4), None),
        "few": (circle(3, points=3), circle(4), "its inner contour has too few points: 3"),
        "dot": (np.zeros((9, 3)), circle(4), "its inner contour has too few points: 1"),
        "many": (circle(3), circle(4, points=2001), "its outer contour has 2,001 points"),
        "huge": (circle(3), circle(30), "its outer contour measures 59.9 by"),
        "crossed": (crossed, circle(4), "its inner contour crosses itself"),
        "far": (circle(3, (9, 0, 0)), circle(4, (9, 0, 0)), "it is far from the centerline: 9.0 mm"),
        "outside": (circle(3, (0, 0, 55)), circle(4, (0, 0, 55)), "it lies outside the scan"),
        "swapped": (circle(4), circle(3), "its inner contour is not inside"),
        "apart": (circle(3), circle(4, (0, 0, 3)), "its contours do not lie in one plane"),
    }
    content = {name: {"inner_contour": case[0], "outer_contour": case[1]} for name, case in cases.items()}
    centerline = VesselTree.from_curves([np.array([[0, 0, -20], [0, 0, 60.0]])])
    with pytest.raises(CarotidError) as caught:
        read_sound_sections(save(tmp_path / "c.json", content), GRID, centerline)
    expected = [f"section {name}: {case[2]}" for name, case in cases.items() if case[2]]
    for part, line in zip(expected, str(caught.value).splitlines(), strict=True):
        assert part in line


@pytest.mark.parametrize(
    "content, message",
    [
        ({}, "holds no contour"),
        ({"a": {"inner_contour": [[1, 2]]}}, "is not a file of contours: a.inner_contour.0"),
        ({"a": {"inner_contour": [[1, 2, 3]]}}, "no section has both"),
    ],
)
def test_a_file_without_usable_contours_is_refused(tmp_path, content, message):
    with pytest.raises(CarotidError, match=message):
        read_sound_sections(save(tmp_path / "c.json", content), GRID)
