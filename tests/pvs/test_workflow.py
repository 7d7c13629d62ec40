import csv
import json
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest

from carotid_tf.api.evaluate import evaluate
from carotid_tf.api.pvs_train import pvs_finetune
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.engine.run import Run
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import dice
from carotid_tf.pvs.model import PvsModel
from carotid_tf.pvs.spaces import space_probabilities

UNSEEN = "brain-03_T1w.nii.gz"
STORED_RUN = Path(__file__).parents[1] / "fixtures/format_1/pvs"  # Tiny, and trained on brains 1 and 2.


def recipe(steps, *overrides):
    values = ("training.epochs=1", f"training.steps_per_epoch={steps}", *overrides)
    return ["--config", "fast", *(word for value in values for word in ("--set", value))]


def table(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


@pytest.fixture(scope="module")
def pretrained(command, brains, tmp_path_factory):
    run = tmp_path_factory.mktemp("pretrained")
    command("pvs", "pretrain", brains / "cohort.csv", "-o", run, *recipe(20))
    return run


@pytest.fixture(scope="module")
def finetuned(command, brains, pretrained, tmp_path_factory):
    run = tmp_path_factory.mktemp("finetuned")
    command("pvs", "finetune", brains / "cohort.csv", "--from", pretrained, "-o", run, *recipe(250))
    return run


def test_an_unseen_brain_is_segmented_and_measured_by_region(command, brains, finetuned, tmp_path):
    mask = ("--mask", brains / "masks")
    command("pvs", "segment", brains / UNSEEN, *mask, "--model", finetuned, "-o", tmp_path, "--report")
    scores = evaluate(tmp_path / "brain-03_dseg.nii.gz", brains / "reference").mean["overall"]
    assert scores["voxel_f1"] > 0.45 and scores["cluster_f1"] > 0.45
    found = read_labels(tmp_path / "brain-03_dseg.nii.gz").array
    assert found.max() == 1 and not found[read_labels(brains / "masks/brain-03_mask.nii.gz").array == 0].any()
    whole, *regions = table(tmp_path / "brain-03_summary.tsv")
    assert float(whole["volume_mm3"]) == found.sum() == sum(float(row["volume_mm3"]) for row in regions)
    spaces = table(tmp_path / "brain-03_spaces.tsv")
    assert len(spaces) == int(whole["count"])
    off_the_midline = [row for row in spaces if abs(float(row["x_mm"])) > 2]
    assert all(("left" in row["region"]) == (float(row["x_mm"]) < 0) for row in off_the_midline)
    assert "left white matter" in (tmp_path / "report/index.html").read_text(encoding="utf-8")


def test_with_no_mask_the_scalp_stays_empty_however_the_scan_is_stored(command, brains, finetuned, tmp_path):
    image = nibabel.load(brains / UNSEEN).as_reoriented([[2, -1], [0, 1], [1, -1]])
    nibabel.Nifti1Image(image.get_fdata() * 1e4, image.affine).to_filename(tmp_path / "turned.nii")
    command("pvs", "segment", brains / UNSEEN, tmp_path / "turned.nii", "--model", finetuned, "-o", tmp_path)
    plain, turned = (read_labels(tmp_path / f"{name}_dseg.nii.gz") for name in ("brain-03", "turned"))
    np.testing.assert_array_equal(turned.affine, image.affine)
    assert plain.array.any() and dice(resample(turned, plain.grid).array > 0, plain.array > 0) > 0.99
    brain_radii_mm = (np.array(plain.grid.shape) - 28) / 2
    assert np.linalg.norm(plain.grid.to_world(np.argwhere(plain.array)) / brain_radii_mm, axis=1).max() < 1.2


def test_a_run_of_format_1_still_segments(command, brains, tmp_path):
    command(
        "pvs", "segment", brains / UNSEEN, "--mask", brains / "masks", "--model", STORED_RUN, "-o", tmp_path
    )
    assert (
        evaluate(tmp_path / "brain-03_dseg.nii.gz", brains / "reference").mean["overall"]["voxel_f1"] > 0.45
    )


def test_maps_can_be_saved_after_the_training(command, brains, pretrained):
    before = Run.open(pretrained).identity()
    command("pvs", "pretrain", brains / "cohort.csv", "-o", pretrained, *recipe(20), "--save-maps")
    assert Run.open(pretrained).identity() == before and not (pretrained / "examples").exists()
    truth = read_labels(brains / "reference/brain-01_dseg.nii.gz").array > 0
    enhanced, response = (read_scan(pretrained / f"maps/brain-01_{end}.nii.gz") for end in ("epc", "frangi"))
    assert enhanced.array[truth].mean() < 0.7 and response.array[truth].mean() > 0.05


def test_segment_says_what_is_doubtful(command, brains, pretrained, tmp_path):
    mask = brains / "masks/brain-03_mask.nii.gz"
    scan = read_scan(brains / UNSEEN)
    write_volume(Scan(scan.array, scan.affine + np.eye(4, k=3) * 300), tmp_path / "far.nii")
    given = ("pvs", "segment", "--model", pretrained, "-o", tmp_path / "out", tmp_path / "far.nii")
    output = command(*given, brains, "--mask", mask, exit_code=1).output
    assert "do not overlap" in output and "served all 3 scans" in output
    assert "pretrained_only" in str(
        json.loads((tmp_path / "out/brain-03_dseg.json").read_text(encoding="utf-8"))["Flags"]
    )
    assert "one image called far_mask" in command(*given, "--mask", mask.parent, exit_code=1).output


def test_every_fault_is_reported_by_subject_before_training(command, brains, tmp_path):
    folder = shutil.copytree(brains, tmp_path / "brains")
    mask, t2 = (
        read_labels(folder / "masks/brain-01_mask.nii.gz"),
        read_scan(folder / "t2/brain-02_T2w.nii.gz"),
    )
    (folder / "t2/brain-01_T2w.nii.gz").unlink()
    write_volume(mask.with_array(mask.array * 0), folder / "masks/brain-01_mask.nii.gz")
    write_volume(Scan(t2.array, t2.affine + np.eye(4, k=3) * 200), folder / "t2/brain-02_T2w.nii.gz")
    given = ("pvs", "pretrain", folder / "cohort.csv", "-o", tmp_path / "run", "--set", "pach=8")
    lines = command(*given, exit_code=1).output.splitlines()
    for subject, fault in (
        ("01", "T2w.nii.gz: cannot be read"),
        ("01", "is empty"),
        ("02", "do not overlap"),
    ):
        assert any(line.startswith(f"brain-{subject}: ") and fault in line for line in lines)
    assert "did you mean patch" in lines[0] and not (tmp_path / "run").exists()


def test_an_interrupted_run_resumes_to_the_same_weights(brains, tmp_path, monkeypatch):
    def train(name):
        overrides = ["training.epochs=3", "training.steps_per_epoch=2", "widths=[2, 2]", "patch=8"]
        return pvs_finetune(brains / "cohort.csv", tmp_path / name, "fast", overrides)

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("keras.callbacks.Callback.on_epoch_begin", lambda _, epoch, logs=None: epoch and stop())
        train("resumed")
    assert (tmp_path / "resumed/fit/checkpoint.npz").exists()
    resumed, whole = (load_arrays(train(name) / "model/network.npz") for name in ("resumed", "whole"))
    for ours, theirs in zip(resumed.values(), whole.values(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_the_export_gives_the_models_probabilities(command, brains, finetuned, tmp_path):
    import tensorflow as tf

    command("export", finetuned, "-o", tmp_path)
    volumes = read_scan(brains / UNSEEN).array[None, 5:66, 10:60, 7:70]
    served = tf.saved_model.load(tmp_path / "1").signatures["serving_default"](volumes=tf.constant(volumes))
    expected = PvsModel(Run.open(finetuned)).of_volume(volumes[0])[None]
    assert expected.max() > 0.5
    np.testing.assert_allclose(served["probabilities"], expected, atol=1e-3)


def test_the_papers_recipe_trains_and_segments_when_made_small(brains, tmp_path):
    small = ("widths=[4, 4]", "sc_gan.discriminator_widths=[2, 2]", "patch=32", "training.epochs=1")
    run = pvs_finetune(brains / "cohort.csv", tmp_path / "run", "paper", small)
    model, head = PvsModel(Run.open(run)), read_scan(brains / UNSEEN).array[20:52, 20:50, 20:52]
    assert len(load_arrays(run / "model/network.npz")) > len(model.predictor.network.weights)
    found = space_probabilities(head, np.ones(head.shape, bool), model)
    assert 0 < found.min() < found.max() < 1
    np.testing.assert_allclose(found, model.of_volume(head)[..., 0], atol=1e-5)


def test_another_subjects_mask_redoes_nothing_but_its_own_does(command, brains, tmp_path):
    masks = tmp_path / "masks"
    masks.mkdir()

    def written_at():
        command("pvs", "segment", brains / UNSEEN, "--mask", masks, "--model", STORED_RUN, "-o", tmp_path)
        return (tmp_path / "brain-03_dseg.nii.gz").stat().st_mtime_ns

    own = Path(shutil.copy(brains / "masks/brain-03_mask.nii.gz", masks))
    first = written_at()
    shutil.copy(own, masks / "brain-04_mask.nii.gz")
    assert written_at() == first
    mask = read_labels(own)
    write_volume(mask.with_array(mask.array > 0), own)
    assert written_at() != first
