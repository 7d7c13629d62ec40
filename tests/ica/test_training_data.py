import numpy as np
import pytest

from carotid_tf.annotations.boxes import boxes_around
from carotid_tf.annotations.cohort import Case
from carotid_tf.ica.heads import prepare_head
from carotid_tf.ica.refiner_patches import RefinerPatches
from carotid_tf.ica.search import axial_slices
from carotid_tf.ica.slices import augmentation, draws_per_epoch
from carotid_tf.ica.student_patches import StudentPatches
from carotid_tf.ica.update import update_labels
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe, Refiner, Student
from carotid_tf.recipes.training import Augmentation


@pytest.fixture(scope="module")
def prepare(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("head")
    files = {"image": folder / "image.nii", "boxes": folder / "boxes.nii"}
    write_volume(phantom.scan, files["image"])

    def prepared(**boxing):
        write_volume(boxes_around(phantom.truth, **boxing), files["boxes"])
        return prepare_head(Case("head", "head", "", files), (80, 64, 80), IcaRecipe(), headroom=1)

    return prepared


@pytest.fixture(scope="module")
def head(prepare):
    return prepare(margin_mm=1)


def test_red_is_the_slice_below_and_blue_the_slice_above():
    image = np.broadcast_to([10, 20, 30], (1, 1, 3))
    assert axial_slices(image, True)[:, 0, 0].tolist() == [[10, 10, 20], [10, 20, 30], [20, 30, 30]]
    assert axial_slices(image, False)[1, 0, 0].tolist() == [20, 20, 20]


def test_large_masks_are_drawn_7_times_and_the_others_1_3():
    counts = np.bincount(draws_per_epoch(np.array([10] * 20 + [100] * 2), np.random.default_rng(0)))
    assert counts[20:].tolist() == [7, 7]
    assert (counts[:20].mean(), counts[:20].min()) == (1.3, 1)


def test_augmentation_has_the_papers_probabilities_and_keeps_masks_binary():
    augment = augmentation(seed=0)
    assert [step.p for step in augment.transforms] == [0.9, 0.5, 0.5, 0.8, 0.5, 0.05, 0.05, 0.5]
    mask = np.float32(np.random.default_rng(0).random((32, 32)) > 0.5)
    masks = [augment(image=np.zeros((32, 32, 3), np.uint8), mask=mask)["mask"] for _ in range(10)]
    assert set(np.unique(masks)) == {-1, 0, 1}


@pytest.mark.parametrize(("margin_mm", "every", "least"), [(0, 1, 0.85), (3, 1, 0.85), (1, 4, 0.7)])
def test_a_tube_through_any_boxes_is_near_the_truth(prepare, phantom, margin_mm, every, least):
    head = prepare(margin_mm=margin_mm, every=every)
    scores = score_carotids(head.on_scan(head.first_labels), phantom.truth)
    assert min(scores["left"]["dice"], scores["right"]["dice"]) > least


def test_slices_past_the_boxes_are_unknown(head):
    boxed = head.boxes.any(axis=(0, 1))
    assert not head.known[..., ~boxed].any()
    assert head.known[head.boxes > 0].all()


@pytest.mark.parametrize("erode", [False, True])
def test_the_update_moves_a_tube_without_shrinking_it(head, erode):
    moved = update_labels(head, np.roll(head.first_labels, 1, axis=0), erode, iou=0.3).labels
    shift = np.argwhere(moved > 0.5).mean(axis=0) - np.argwhere(head.first_labels > 0.5).mean(axis=0)
    assert 0.05 < shift[0] < 1
    assert moved.sum() == pytest.approx(head.first_labels.sum(), rel=0.06)


def test_grafted_patches_keep_their_labels_on_the_bright_lumen(head):
    draw = StudentPatches({head: head.first_labels}, Student(graft=1, repaint=0), IcaConstants())
    rng = np.random.default_rng(0)
    patches = [(image, target) for image, target in (draw(rng) for _ in range(20)) if (target > 0.9).any()]
    assert len(patches) > 12
    assert np.median([image[target > 0.9].mean() / image.mean() for image, target in patches]) > 1.8


def test_a_warped_lumen_and_its_label_change_calibre_together(head):
    plain = Augmentation(contrast=0, blur_voxels=0, noise=0)
    settings = Refiner(graft=0, repaint=0, ghost=0, off_centre_mm=0, augmentation=plain)
    draw, rng = RefinerPatches({head: head.first_labels}, settings, IcaConstants()), np.random.default_rng(0)
    middle = np.s_[5:-5, 5:-5, 12:20]
    patches = [(image[middle], target[middle]) for image, target in (draw(rng) for _ in range(30))]
    seen, labelled = np.transpose(
        [((image > 0.65 * np.percentile(image, 95)).sum(), (target > 0.5).sum()) for image, target in patches]
    )
    assert labelled.max() > 2 * labelled.min()
    assert np.corrcoef(seen, labelled)[0, 1] > 0.85
