import csv
import json
import shutil

import numpy as np
import pytest

from carotid_tf import phantom_head
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.write import write_volume

# The paper's method, shrunk.
SHRUNK = ["rounds=1", "folds=2", "network.widths=[2, 4]", "network.slice_size=32", "locator.widths=[0, 2]"]
SHRUNK += [f"{fit}training.{count}=1" for fit in ("", "locator.") for count in ("epochs", "steps_per_epoch")]
PAPER = ["--config=paper", *(f"--set={change}" for change in SHRUNK)]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return phantom_head(tmp_path_factory.mktemp("cohort"), count=2)


@pytest.fixture(scope="module")
def run(invoke, cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "première run"
    result = invoke("selftrain", cohort, "-o", folder, *PAPER)
    assert (result.exit_code, result.stdout) == (0, f"{folder}\n"), result.output
    return folder


def test_a_run_holds_its_recipe_masks_metrics_and_report(run, cohort):
    manifest = json.loads((run / "run.json").read_text(encoding="utf-8"))
    assert (manifest["format"], manifest["recipe"]["labels"]) == (2, "as_drawn")
    assert sorted(manifest["folds"]) == [["head_000"], ["head_001"]]
    [row] = csv.DictReader((run / "metrics.csv").read_text(encoding="utf-8").splitlines())
    assert {"validation_dice", "validation_iou", "validation_mean_iou"} < set(row)
    assert float(row["passed_gate"]) == 0  # So the masks fell back to the boxes.
    mask = read_labels(run / "round_0" / "masks" / "head_000_dseg.nii.gz")
    np.testing.assert_array_equal(
        mask.array, read_labels(cohort.parent / "boxes/head_000_boxes.nii.gz").array
    )
    assert (run / "report.html").exists()


def test_a_killed_run_resumes_to_the_same_model_without_its_references(invoke, run, cohort, tmp_path):
    killed = shutil.copytree(run, tmp_path / "killed")
    for lost in ("model", "round_0/fold_1"):
        shutil.rmtree(killed / lost)
    (killed / "round_0" / "labels.npz").unlink()
    (killed / "round_0" / ".partial-x").mkdir()
    finished = (killed / "round_0/fold_0/weights.npz").stat().st_mtime_ns
    unscored = cohort.with_name("unscored.csv")
    unscored.write_text(cohort.read_text(encoding="utf-8").replace("reference", "notes"))
    assert invoke("selftrain", unscored, "-o", killed, *PAPER).exit_code == 0
    assert (killed / "round_0/fold_0/weights.npz").stat().st_mtime_ns == finished
    assert not list(killed.rglob(".partial-*"))
    for file in ("model/fold_1.npz", "round_0/labels.npz"):
        np.testing.assert_equal(load_arrays(killed / file), load_arrays(run / file))


def test_another_recipe_or_cohort_is_refused(invoke, run, cohort):
    result = invoke("selftrain", cohort, "-o", run, *PAPER, "--set=seed=1")
    assert result.exit_code == 1 and "different recipe (seed was 0, now 1)" in result.stderr
    other = cohort.with_name("other.csv")
    other.write_text(cohort.read_text(encoding="utf-8").replace("head_001_boxes", "head_000_boxes"))
    assert "different cohort (head_001" in invoke("selftrain", other, "-o", run, *PAPER).stderr


def test_a_folder_of_other_files_is_left_alone(invoke, cohort):
    assert "holds other files" in invoke("selftrain", cohort, "-o", cohort.parent, *PAPER).stderr


def test_from_adopts_the_networks_and_weights_of_its_source(invoke, run, cohort, tmp_path):
    still = ["--set=locator.widths=[8, 16]", "--set=locator.training.learning_rate=1.0e-9", "--set=seed=5"]
    assert invoke("selftrain", cohort, "-o", tmp_path, *PAPER, *still, "--from", run).exit_code == 0
    kernels = [load_arrays(folder / "model" / "locator.npz")["head/kernel"] for folder in (tmp_path, run)]
    np.testing.assert_allclose(*kernels, atol=1e-6)


def test_all_faults_are_named_at_once_before_training(invoke, cohort, tmp_path):
    image = cohort.parent / "images" / "head_000_T1w.nii.gz"
    boxes = read_labels(cohort.parent / "boxes" / "head_000_boxes.nii.gz")
    moved = boxes.affine.copy()
    moved[:3, 3] += 500
    short = boxes.array.copy()
    short[..., np.flatnonzero(short.any(axis=(0, 1)))[3] :] = 0
    faulty = {
        "empty": boxes.with_array(boxes.array * 0),
        "away": type(boxes)(boxes.array, moved),
        "short": boxes.with_array(short),
    }
    rows = ["subject,image,boxes", "lost,lost.nii.gz,gone.nii.gz"]
    for name, volume in faulty.items():
        write_volume(volume, tmp_path / f"{name}.nii.gz")
        rows.append(f"{name},{shutil.copy(image, tmp_path / f'{name}_T1w.nii.gz')},{name}.nii.gz")
    (tmp_path / "cohort.csv").write_text("\n".join(rows))
    result = invoke("selftrain", tmp_path / "cohort.csv", "-o", tmp_path / "run", "--set=fold=2")
    assert result.exit_code == 1 and not (tmp_path / "run").exists()
    for named in ("did you mean folds", "lost.nii.gz", "gone.nii.gz", *(f"{name}.nii.gz" for name in faulty)):
        assert named in result.stderr


def test_too_few_subjects_for_the_folds(invoke, cohort, tmp_path):
    assert "5 folds need as many subjects" in invoke("selftrain", cohort, "-o", tmp_path).stderr
