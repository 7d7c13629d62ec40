import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from carotid_tf.api.measure import measure_masks
from carotid_tf.cli.measure import measure as command
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.arteries import measure_arteries, trace_arteries
from carotid_tf.measure.mesh import surface_mesh
from carotid_tf.vessel.polyline import arc_length_mm
from carotid_tf.vessel.tube import Tube

OBLIQUE = Rotation.from_euler("xyz", [21, -33, 14], degrees=True).as_matrix()


def mask_of(left, right=None, spacing_mm=1.0, axes=OBLIQUE):
    """The voxels whose centres pass a test of x, y and z."""
    grid = Grid.centred([round(84 / spacing_mm)] * 3, axes * spacing_mm)
    x, y, z = np.moveaxis(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    return LabelMap((left(x, y, z) + 2 * (right(x, y, z) if right else 0)).astype(np.uint8), grid.affine)


def rod(radius_mm, x_mm=0, low_mm=-30):
    return lambda x, y, z: (np.hypot(x - x_mm, y) < radius_mm) & (z > low_mm) & (z < 30)


def figures_of(mask):
    return measure_arteries(trace_arteries(mask))


def read_rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def pair():
    return mask_of(rod(2.5, -15), rod(2, 15, low_mm=-20))


@pytest.mark.parametrize("spacing_mm", [0.7, 1.2])
def test_a_half_ring(spacing_mm):
    ring = mask_of(lambda x, y, z: (np.hypot(np.hypot(x, z) - 22, y) < 2.5) & (x > 0), spacing_mm=spacing_mm)
    left = figures_of(ring)["left"]
    assert left["length_mm"] == pytest.approx(np.pi * 22, rel=0.03)
    assert left["volume_mm3"] == pytest.approx(np.pi * 22 * np.pi * 2.5**2, rel=0.03)
    assert left["tortuosity"] == pytest.approx(np.pi / 2, rel=0.03)
    assert [left["mean_diameter_mm"], left["min_diameter_mm"]] == pytest.approx([5, 5], abs=0.2)
    assert left["stretch_length_mm"] == pytest.approx(44 * np.arcsin(40 / 44), rel=0.03)


def test_a_narrowing_is_found_at_its_place():
    narrowed = mask_of(lambda x, y, z: rod(2.5 - np.exp(-(((z - 10) / 7) ** 2)))(x, y, z))
    line = trace_arteries(narrowed)["left"].calibre
    assert np.nanmin(line.diameter_mm) == pytest.approx(3, abs=0.2)
    assert line.from_top_mm[np.nanargmin(line.diameter_mm)] == pytest.approx(20, abs=1.5)


def test_the_stretch_does_not_depend_on_how_much_neck_there_is(pair):
    figures = figures_of(pair)
    for side, radius_mm, length_mm in (("left", 2.5, 60), ("right", 2, 50)):
        assert figures[side]["length_mm"] == pytest.approx(length_mm, rel=0.03)
        assert figures[side]["stretch_volume_mm3"] == pytest.approx(40 * np.pi * radius_mm**2, rel=0.03)
        assert figures[side]["diameter_asymmetry_percent"] == pytest.approx(100 / 4.5, abs=1.5)
        assert figures[side]["volume_asymmetry_percent"] == pytest.approx(200 * 2.25 / 10.25, abs=3)


def test_a_gap_is_crossed_and_is_no_narrowing_and_a_speck_is_no_branch():
    def broken(x, y, z):
        return (rod(2.5)(x, y, z) & (np.abs(z) > 2)) | (np.hypot(np.hypot(x - 25, y), z) < 2)

    left = figures_of(mask_of(broken))["left"]
    assert left["length_mm"] == pytest.approx(60, rel=0.03)
    assert left["min_diameter_mm"] == pytest.approx(5, abs=0.2)


def test_the_centerline_goes_round_a_bend_whose_limbs_touch():
    angle = np.linspace(-0.3, 1.5 * np.pi + 0.3, 50)
    loop_mm = np.column_stack([6 * np.cos(angle), 0.9 * angle, 6 * np.sin(angle)])
    line_mm = np.vstack([loop_mm[0] - [0, 0, 25], loop_mm, loop_mm[-1] + [25, 0, 0]])
    grid = Grid.centred([80] * 3, OBLIQUE)
    mask = LabelMap(Tube.about(line_mm, 2.2).fill(grid) > 0.5, grid.affine)
    assert figures_of(mask)["left"]["length_mm"] == pytest.approx(arc_length_mm(line_mm)[-1] + 4.4, rel=0.03)


@pytest.mark.parametrize("low_mm", [30, 25, 18, 0])
def test_what_a_short_artery_cannot_give_is_left_empty(low_mm):
    left = figures_of(mask_of(rod(2.5, low_mm=low_mm), spacing_mm=1.2))["left"]
    assert left["volume_mm3"] == pytest.approx((30 - low_mm) * np.pi * 2.5**2, rel=0.1)
    assert left["stretch_length_mm"] is left["volume_asymmetry_percent"] is None


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_mesh_faces_outwards_and_holds_the_volume(mirror):
    mesh = surface_mesh(mask_of(rod(2.5), axes=OBLIQUE * [mirror, 1, 1]), 1)
    assert np.linalg.det(mesh.vertices_mm[mesh.faces]).sum() / 6 == pytest.approx(
        60 * np.pi * 2.5**2, rel=0.05
    )


def test_the_command_writes_tables_centerlines_and_surfaces(pair, tmp_path):
    write_volume(pair, tmp_path / "=SUM(1) é_dseg.nii.gz")
    assert CliRunner().invoke(command, [str(tmp_path), "-o", str(tmp_path / "out")]).exit_code == 0
    rows = read_rows(tmp_path / "out/measures.csv")
    assert [(row["name"], row["side"]) for row in rows] == [("'=SUM(1) é", "left"), ("'=SUM(1) é", "right")]
    right = [row for row in read_rows(tmp_path / "out/diameters.csv") if row["side"] == "right"]
    assert np.array([[row["x_mm"], row["diameter_mm"]] for row in right], float).mean(0) == pytest.approx(
        [15, 4], abs=0.1
    )

    left = json.loads((tmp_path / "out/=SUM(1) é_centerline.mrk.json").read_text(encoding="utf-8"))[
        "markups"
    ][0]
    assert (left["type"], left["coordinateSystem"]) == ("Curve", "RAS")
    assert left["controlPoints"][0]["position"] == pytest.approx([-15, 0, 30], abs=0.7)

    header, body = (tmp_path / "out/=SUM(1) é_surface.ply").read_bytes().split(b"end_header\n")
    vertices, faces = (int(line.split()[2]) for line in header.splitlines() if line.startswith(b"element"))
    assert len(body) == 15 * vertices + 13 * faces
    corners = np.frombuffer(body, "u1,3<i4", faces, 15 * vertices)["f1"]
    assert len(np.unique(corners)) == vertices == 4 + faces // 2  # Euler's rule for two closed surfaces.


def test_one_bad_mask_is_named_and_the_rest_are_measured(pair, tmp_path):
    write_volume(pair.with_array(np.ones_like(pair.array)), tmp_path / "brain_dseg.nii.gz")
    write_volume(pair.with_array(np.zeros_like(pair.array)), tmp_path / "empty_dseg.nii.gz")
    with pytest.raises(CarotidError, match=r"brain_dseg.nii.gz: label 1 fills 593 mL"):
        measure_masks([tmp_path], tmp_path)
    rows = read_rows(tmp_path / "measures.csv")
    assert [(row["name"], row["volume_mm3"], row["length_mm"]) for row in rows[::2]] == [
        ("brain", "", ""),
        ("empty", "0.0", ""),
    ]
    assert [row["failure"][:13] for row in rows] == ["label 1 fills", "label 1 fills", "", ""]
    with pytest.raises(CarotidError, match="positive length"):
        measure_masks([tmp_path], tmp_path, float("nan"))
