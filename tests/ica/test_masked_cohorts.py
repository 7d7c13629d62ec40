"""Learning from exact masks, and with a member for each fold."""

import json

import numpy as np
import pytest

from carotid_tf import phantom_head
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.write import write_volume

NETWORKS = ("locator", "pose", "student", "refiner")
SHRUNK = ["folds=2", "network.widths=[2, 4]", "network.slice_size=32", "update.gate_iou=0"]
SHRUNK += [f"{name}.widths=[2, 2]" for name in NETWORKS]
SHRUNK += [
    f"{fit}training.{count}=1"
    for fit in ("", *(f"{name}." for name in NETWORKS))
    for count in ("epochs", "steps_per_epoch")
]
BUNDLED = ["--config=bundled", *(f"--set={change}" for change in SHRUNK)]


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    return phantom_head(tmp_path_factory.mktemp("heads"), count=3).parent


def write_cohort(heads, folder, masks=None, folds=("b", "A", "")):
    rows = ["Subject,Image,Mask,Left out in"]
    for index, fold in enumerate(folds):
        mask = masks[index] if masks else heads / f"truth/head_00{index}_dseg.nii.gz"
        rows.append(f"head_{index},{heads}/images/head_00{index}_T1w.nii.gz,{mask},{fold}")
    (folder / "cohort.csv").write_text("\n".join(rows))
    return folder / "cohort.csv"


@pytest.fixture(scope="module")
def run(invoke, heads, tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    result = invoke("selftrain", write_cohort(heads, folder), "-o", folder / "run", *BUNDLED)
    assert result.exit_code == 0, result.output
    assert "will give no expected Dice" in result.stderr
    return folder / "run"


def test_each_chosen_fold_has_a_member_of_each_network(run):
    assert json.loads((run / "run.json").read_bytes())["folds"] == [["head_1"], ["head_0"]]
    members = {f"{name}_{fold}.npz" for name in (*NETWORKS, "fold") for fold in (0, 1)}
    assert {file.name for file in (run / "model").iterdir()} == members


def test_no_round_changes_an_exact_mask(run, heads):
    truth = read_labels(heads / "truth/head_000_dseg.nii.gz").array
    np.testing.assert_array_equal(read_labels(run / "round_0/masks/head_0_dseg.nii.gz").array, truth % 3)


def test_boxes_leave_an_adopted_refiner_as_it_is(invoke, run, heads, tmp_path):
    brief = [f"--set={change}" for change in SHRUNK if not change.startswith(("pose", "refiner"))]
    words = "selftrain", heads / "cohort.csv", "-o", tmp_path, "--config=fast", "--set=rounds=1", *brief
    assert invoke(*words, "--from", run).exit_code == 0
    for name in ("pose", "refiner"):
        np.testing.assert_equal(
            load_arrays(tmp_path / f"model/{name}.npz"), load_arrays(run / f"model/{name}_0.npz")
        )


def test_masks_that_would_teach_the_wrong_thing_are_named(invoke, heads, tmp_path):
    truth = read_labels(heads / "truth/head_000_dseg.nii.gz")
    relabelled = {"swapped": [0, 2, 1, 0], "binary": [0, 1, 1, 0], "empty": [0, 0, 0, 3]}
    for name, labels in relabelled.items():
        write_volume(truth.with_array(np.uint8(labels)[truth.array]), tmp_path / f"{name}.nii")
    cohort = write_cohort(heads, tmp_path, [f"{name}.nii" for name in relabelled])
    result = invoke("selftrain", cohort, "-o", tmp_path / "run", *BUNDLED)
    assert result.exit_code == 1
    assert "swapped.nii: has label 1 on the patient's right" in result.stderr
    assert "binary.nii: has one label on both sides" in result.stderr
    assert "empty.nii: marks no artery" in result.stderr


def test_folds_that_the_recipe_does_not_have_are_refused(invoke, heads, tmp_path):
    result = invoke("selftrain", write_cohort(heads, tmp_path, folds="abc"), "-o", tmp_path / "run", *BUNDLED)
    assert "left_out_in names 3 folds (a, b, c), but the recipe has 2" in result.stderr


def test_a_refiner_is_not_taught_from_boxes(invoke, heads, tmp_path):
    assert (
        "learns from exact masks"
        in invoke("selftrain", heads / "cohort.csv", "-o", tmp_path, *BUNDLED).stderr
    )
