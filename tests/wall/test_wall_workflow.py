import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from keras import ops
from scipy.special import log_softmax

from carotid_tf.api.wall_evaluate import wall_evaluate
from carotid_tf.api.wall_segment import wall_segment
from carotid_tf.api.wall_train import wall_train
from carotid_tf.engine.optimizers import optimizer_for
from carotid_tf.engine.run import Run
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import dice
from carotid_tf.networks.nn_unet import nn_unet
from carotid_tf.phantoms.neck import simulate_neck
from carotid_tf.recipes.wall import WallRecipe
from carotid_tf.wall import nnunet_augment
from carotid_tf.wall.model import WallModel

STORED_RUN = Path(__file__).parents[1] / "fixtures/format_1/wall"  # Tiny, and trained on necks 0 to 9.
SMALL = [
    "sections={widths: [8, 16], pixels: 24, pixel_mm: 0.6, adversarial_weight: 0.01}",
    "sections.training={epochs: 1, steps_per_epoch: 120, batch_size: 8, learning_rate: 0.01}",
    "pseudo_labels.spacing_mm=1.2",
    "volume={widths: [0, 24], patch: [16, 16, 16]}",
    "volume.training={epochs: 2, steps_per_epoch: 30, learning_rate: 0.01}",
]
TINY_PAPER = [
    *SMALL[:3],
    "folds=2",
    "volume={widths: [2, 2], patch: [32, 32, 32], spacing_mm: 1.2}",
    "volume.training={epochs: 1, steps_per_epoch: 2}",
]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory, invoke):
    folder = tmp_path_factory.mktemp("necks")
    assert invoke("phantom", "neck", "--count", 2, "--seed", 4, "-o", folder).exit_code == 0
    return folder / "cohort.csv"


@pytest.fixture(scope="module")
def run(cohort, invoke):
    settings = [part for setting in SMALL for part in ("--set", setting)]
    result = invoke("wall", "train", cohort, "-o", cohort.parent / "run", "--config", "fast", *settings)
    assert result.exit_code == 0, result.output
    return cohort.parent / "run"


def test_a_stored_run_measures_an_unseen_neck_in_another_voxel_order_and_scale(tmp_path, invoke):
    neck = simulate_neck(50)
    turned = neck.scan.array[::-1].transpose(2, 0, 1) / 1000
    from_turned = np.array([[0, -1, 0, len(neck.scan.array) - 1], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    write_volume(Scan(turned, neck.scan.affine @ from_turned), tmp_path / "n.nii")
    result = invoke("wall", "segment", tmp_path / "n.nii", "--model", STORED_RUN, "-o", tmp_path, "--report")
    assert result.exit_code == 0, result.output
    mask = read_labels(tmp_path / "n_dseg.nii.gz").array
    assert dice(mask.transpose(1, 2, 0)[::-1] == 1, neck.truth.labels.array == 1) > 0.85
    assert np.array_equal(read_scan(tmp_path / "n_thickness.nii.gz").array > 0, mask == 2)
    assert list(json.loads((tmp_path / "n_dseg.json").read_text(encoding="utf-8"))["Measures"]) == [
        "left",
        "right",
    ]
    assert (tmp_path / "n_thickness.ply").read_bytes().startswith(b"ply")
    assert "mean" in (tmp_path / "report" / "index.html").read_text(encoding="utf-8")


def test_a_scan_without_carotids_fails_by_name(tmp_path):
    ramp = np.indices((20, 20, 20)).sum(axis=0) + 100.0
    write_volume(Scan(ramp[:8, :8, :8], np.diag([0.5, 0.5, 0.5, 1])), tmp_path / "small.nii")
    write_volume(Scan(ramp, np.diag([29, 29, 29, 1.0])), tmp_path / "vast.nii")
    failures = wall_segment(tmp_path, tmp_path / "out", STORED_RUN).failures
    assert "no carotid artery found" in failures[tmp_path / "small.nii"]
    assert "crop it to the neck" in failures[tmp_path / "vast.nii"]


def test_the_3d_network_learns_from_the_pseudo_labels(run):
    first, last = json.loads((run / "fold_0" / "history.json").read_text(encoding="utf-8"))
    assert last["loss"] < 0.9 * first["loss"]
    assert (run / "model" / "fold_0.npz").exists()


def test_pseudo_labels_are_an_nnunet_dataset(run, cohort):
    dataset = run / "nnUNet_raw" / "Dataset001_CarotidWall"
    description = json.loads((dataset / "dataset.json").read_text(encoding="utf-8"))
    assert description["labels"] == {"background": 0, "lumen": 1, "wall": 2, "ignore": 3}
    labels = read_labels(dataset / "labelsTr" / "neck_004.nii.gz")
    assert np.unique(labels.array).tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(labels.grid.spacing_mm, 0.3, atol=1e-5)
    np.testing.assert_allclose(read_scan(dataset / "imagesTr" / "neck_004_0000.nii.gz").affine, labels.affine)
    assert wall_evaluate(dataset / "labelsTr/neck_004.nii.gz", cohort).overall["lumen_dice"] > 0.7


def test_the_papers_recipe_resumes_from_its_pseudo_labels_and_ensembles_its_folds(run, cohort, tmp_path):
    paper = tmp_path / "paper"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("carotid_tf.wall.train.WallTraining.train", lambda _: None)
        wall_train(cohort, paper, "paper", TINY_PAPER)
    for done in ("sections", "nnUNet_raw"):
        shutil.copytree(run / done, paper / done)
    labels = next(paper.rglob("labelsTr/*"))
    written = labels.stat().st_mtime_ns
    wall_train(cohort, paper, "paper", TINY_PAPER)
    assert labels.stat().st_mtime_ns == written
    with (paper / "metrics.csv").open() as table:
        assert [(row["fold"], row["held_out"]) for row in csv.DictReader(table)] == [
            ("0", "True"),
            ("1", "True"),
        ]
    model = WallModel(Run.finished(paper))
    volume = np.random.default_rng(0).random((10, 8, 6), np.float32)
    probabilities = model.of_volume(volume)
    np.testing.assert_allclose(probabilities.sum(axis=-1), 1, atol=1e-5)
    singles = [np.log(WallModel(Run.open(paper), [file]).of_volume(volume)) for file in paper.glob("model/*")]
    np.testing.assert_allclose(log_softmax(np.mean(singles, axis=0), -1), np.log(probabilities), atol=1e-3)


def test_all_faults_are_reported_by_subject_before_training(cohort, tmp_path):
    contours = json.loads((cohort.parent / "contours/neck_004.json").read_text(encoding="utf-8"))
    del contours["LEFT_3"]["outer_contour"][2:]
    (tmp_path / "few.json").write_text(json.dumps(contours))
    image, line = cohort.parent / "images/neck_004.nii.gz", tmp_path / "none.json"
    rows = ["subject,image,centerline,contours", f"Ann,{image},{line},few.json", "Bo,gone.nii,a,b"]
    (tmp_path / "cohort.csv").write_text("\n".join(rows))
    with pytest.raises(CarotidError) as caught:
        wall_train(tmp_path / "cohort.csv", tmp_path / "run")
    caught.match("5 folds need")
    caught.match("subject Ann: .*none.json: cannot be read")
    caught.match("subject Ann: .*section LEFT_3: its outer contour has too few points")
    caught.match("subject Bo: .*gone.nii")
    assert not (tmp_path / "run").exists()


def test_masks_and_contours_must_pair_up(cohort, tmp_path):
    with pytest.raises(CarotidError, match="holds 2 masks"):
        wall_evaluate(cohort.parent / "truth", cohort.parent / "contours/neck_004.json")
    shutil.copy(cohort.parent / "truth/neck_004_dseg.nii.gz", tmp_path / "other_dseg.nii.gz")
    with pytest.raises(CarotidError, match="no mask has the name"):
        wall_evaluate(tmp_path, cohort)


def test_the_deeply_supervised_loss_is_cross_entropy_plus_dice_on_known_voxels():
    rng = np.random.default_rng(0)
    classes = rng.integers(-1, 3, (1, 8, 8, 8, 1)).astype("f4")
    levels = [rng.normal(size=(1, size, size, size, 3)).astype("f4") for size in (8, 4, 2)]

    def expected(classes, logits):
        known = classes[..., 0] >= 0
        true, log = np.eye(3)[classes[known, 0].astype(int)], log_softmax(logits[known], -1)
        dices = (2 * (true * np.exp(log)).sum(0) + 1) / ((true + np.exp(log)).sum(0) + 1)
        return -(true * log).sum(-1).mean() + 1 - dices[1:].mean()

    total = (2 * expected(classes, levels[0]) + expected(classes[:, ::2, ::2, ::2], levels[1])) / 3
    loss = nn_unet((1, 1), 3).compute_loss(y=ops.array(classes), y_pred=list(map(ops.array, levels)))
    assert float(loss) == pytest.approx(total, rel=1e-4)


def test_the_papers_learning_rate_falls_as_nnunets_does():
    optimizer = optimizer_for(WallRecipe.load("paper").volume.training, 250)
    optimizer.iterations.assign(250 * 400)
    assert float(optimizer.learning_rate) == pytest.approx(0.01 * 0.6**0.9)
    assert (optimizer.momentum, optimizer.nesterov) == (0.99, True)


def test_nnunets_restyling_changes_some_patches_and_keeps_their_picture():
    rng = np.random.default_rng(0)
    image = np.sin(np.indices((12, 12, 12)).sum(axis=0) / 4).astype("f4")
    restyled = [nnunet_augment.with_nnunet_intensities(rng, image) for _ in range(60)]
    assert 25 < sum(not np.array_equal(each, image) for each in restyled) < 55
    assert min(np.corrcoef(each.ravel(), image.ravel())[0, 1] for each in restyled) > 0.85
