import json

import numpy as np
import pytest
from click.testing import CliRunner

from carotid_tf.api.evaluate import evaluate
from carotid_tf.cli.evaluate import evaluate as command
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.imaging.write import write_volume


def save(path, left=1, right=2):
    labels = np.zeros((10, 10, 10), np.uint8)
    labels[1:3, 2:5, 2:8], labels[6:8, 2:5, 2:8] = left, right
    write_volume(LabelMap(labels, np.eye(4)), path)
    return path


@pytest.fixture
def folders(tmp_path):
    save(tmp_path / "ours/a_desc-ica_dseg.nii.gz")
    save(tmp_path / "ours/b_dseg.nii.gz", right=0)
    save(tmp_path / "ours/extra_dseg.nii.gz")
    (tmp_path / "ours/._a_dseg.nii.gz").write_text("left by macOS")
    for name in "abc":
        save(tmp_path / f"true/{name}_dseg.nii.gz")
    return tmp_path / "ours", tmp_path / "true"


def test_folders_are_paired_by_name_and_the_json_is_strict(folders):
    run = CliRunner().invoke(command, [*map(str, folders), "--json"])
    result = json.loads(run.stdout, parse_constant=pytest.fail)
    assert result["cases"]["b"]["right"]["hd95_mm"] is None
    assert (result["mean"]["right"]["dice"], result["mean"]["right"]["hd95_mm"]) == (1 / 3, None)
    assert (result["mean_of_found"]["right"]["dice"], result["mean_of_found"]["right"]["hd95_mm"]) == (1, 0)
    assert (result["without_prediction"], result["without_reference"]) == (["c"], ["extra"])
    assert "want of a prediction: c" in run.stderr


def test_the_table_ends_with_the_mean(folders):
    lines = CliRunner().invoke(command, list(map(str, folders))).stdout.splitlines()
    assert lines[0].split() == ["name", "side", "dice", "iou", "mean_iou", "hd95_mm", "mean_surface_mm"]
    assert lines[-1].split()[:5] == ["mean", "of", "3", "overall", "0.556"]


@pytest.mark.parametrize(("kind", "score"), [("ica", "dice"), ("ica", "mean_iou"), ("pvs", "cluster_f1")])
def test_a_missing_mask_scores_0_even_against_an_empty_reference(tmp_path, kind, score):
    good = save(tmp_path / "ours/a_dseg.nii.gz")
    for name in "abc":
        save(tmp_path / f"true/{name}_dseg.nii.gz")
    save(tmp_path / "true/d_dseg.nii.gz", left=0, right=0)
    assert evaluate(good.parent, tmp_path / "true", kind).mean["overall"][score] == 0.25
    assert evaluate(good, tmp_path / "true", kind).mean["overall"][score] == 1  # Only it was asked about.


def test_the_kind_picks_among_two_workflows_masks_of_one_scan(folders):
    save(folders[0] / "b_desc-pvs_dseg.nii.gz")
    (folders[0] / "b_desc-pvs_dseg.json").write_text('{"Workflow": "pvs"}')
    with pytest.raises(CarotidError, match="choose with --kind"):
        evaluate(*folders)
    assert evaluate(*folders, "ica").cases["b"]["right"]["dice"] == 0


def test_spaces_get_f1_when_asked_or_when_the_sidecar_says_so(tmp_path):
    ours, true = save(tmp_path / "x_dseg.nii.gz", right=0), save(tmp_path / "truth.nii.gz", right=1)
    expected = pytest.approx({"voxel_f1": 2 / 3, "cluster_f1": 2 / 3})
    assert evaluate(ours, true, "pvs").mean["overall"] == expected
    (tmp_path / "x_dseg.json").write_text('{"Workflow": "pvs"}')
    assert evaluate(ours, true).mean["overall"] == expected
    with pytest.raises(CarotidError, match="is a pvs mask"):
        evaluate(ours, true, "ica")


@pytest.mark.parametrize(
    ("sidecar", "message"),
    [
        ('{"Workflow": "wall"}', "cannot score ica and wall"),
        ("{", "cannot be read as JSON"),
        ("[]", "object"),
    ],
)
def test_bad_sidecars_are_named(folders, sidecar, message):
    (folders[0] / "b_dseg.json").write_text(sidecar)
    with pytest.raises(CarotidError, match=message):
        evaluate(*folders)


def test_bad_input_is_named_all_at_once(folders, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(CarotidError, match=r"(?s)absent: no such.*empty: holds no"):
        evaluate(tmp_path / "absent", tmp_path / "empty")
    with pytest.raises(CarotidError, match="no mask has the name"):
        evaluate(folders[0] / "extra_dseg.nii.gz", folders[1])
    save(folders[0] / "b_dseg.nii.gz", left=255)
    save(folders[1] / "b_dseg.nii.gz", left=7)
    with pytest.raises(CarotidError, match=r"(?s)label 255.*label 7"):
        evaluate(*folders)
    save(folders[0] / "a_dseg.nii.gz")
    with pytest.raises(CarotidError, match="same name"):
        evaluate(*folders)
