import numpy as np
import pytest

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.clusters import describe_clusters, summarise_clusters
from carotid_tf.measure.overlap import dice
from carotid_tf.pvs.bias import bias_corrected
from carotid_tf.pvs.examples import PvsPatches, write_example
from carotid_tf.pvs.regions import read_regions
from carotid_tf.pvs.targets import enhanced_contrast, make_pretext
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe, Targets


@pytest.fixture(scope="module")
def head(brains):
    t1, t2 = read_scan(brains / "brain-02_T1w.nii.gz"), read_scan(brains / "t2/brain-02_T2w.nii.gz")
    return t1, t2, read_regions(brains / "masks/brain-02_mask.nii.gz").labels


def test_spaces_are_dark_in_the_ratio_and_found_only_once_aligned(brains, head):
    t1, t2, mask = head
    moved = Scan(t2.array, t2.affine + np.outer([3, -4, 2, 0], [0, 0, 0, 1]))

    def f1(**settings):
        targets = make_pretext(
            t1, moved, mask, Targets(denoise_voxels=1, threshold=1.5, **settings), 1
        ).targets
        truth = resample(read_labels(brains / "reference/brain-02_dseg.nii.gz"), targets.grid)
        return dice(targets.array > 0, truth.array > 0)

    found = f1()
    assert found > 0.55
    assert f1(polarity="bright") < 0.02
    assert f1(align=False) < found - 0.15


def test_the_ratio_is_exact_in_tissue_and_bounded_where_t2_vanishes():
    t1, t2 = np.array([[8.0, 8, 8, 4, 8, 8, 8, 0], [5, 5, 5, 10, 0, 1e-9, -3, 0]])
    ratio = enhanced_contrast(t1, t2, np.arange(8) < 3)
    np.testing.assert_allclose(ratio, [1, 1, 1, 0.25, 0, 0, 0, 0], atol=1e-6)


def test_a_t2_that_is_blank_in_the_mask_is_refused(head):
    t1, t2, mask = head
    with pytest.raises(CarotidError, match="blank throughout the mask"):
        make_pretext(t1, t2.with_array(t2.array * 0), mask, Targets(align=False), 1)


def test_levelling_undoes_scale_and_drift_and_ignores_a_hot_voxel(head):
    t1, _, mask = head
    white = resample(mask, t1.grid).array > 0
    changed = t1.array * np.linspace(0.8e-6, 1.2e-6, len(t1.array))[:, None, None]
    changed[0, 0, 0] = 1e6
    assert (
        np.abs(bias_corrected(changed, PvsConstants()) - bias_corrected(t1.array, PvsConstants()))[
            white
        ].mean()
        < 0.01
    )


def test_patches_turn_image_and_target_together_in_seven_ways(tmp_path):
    image, labels = np.full((3, 4, 4), 100, np.float32), np.zeros((3, 4, 4), np.uint8)
    image[0, 1, 2], labels[0, 1, 2] = 20, 1
    write_example(Scan(image, np.eye(4)), LabelMap(labels, np.eye(4)), PvsConstants(), tmp_path / "example")
    rng, places = np.random.default_rng(0), set()
    for _ in range(80):
        patch, target = PvsPatches([tmp_path / "example"], 6, None)(rng)
        np.testing.assert_array_equal((patch > 0) & (patch < 0.3), target == 1)
        places.add(target.argmax())
    assert len(places) == 7
    with pytest.raises(CarotidError, match="no spaces"):
        write_example(
            Scan(image, np.eye(4)), LabelMap(labels * 0, np.eye(4)), PvsConstants(), tmp_path / "empty"
        )


def regions_of(codes, tmp_path):
    write_volume(LabelMap(np.reshape(codes * 4, (2, 2, -1)), np.eye(4)), tmp_path / "mask.nii")
    regions = read_regions(tmp_path / "mask.nii")
    return [(None, *regions.names)[label] if regions.names else label for label in regions.labels.array[0, 0]]


def test_masks_are_binary_or_freesurfers(tmp_path):
    assert regions_of([255, 0, 255], tmp_path) == [1, 0, 1]
    assert regions_of([3024, 1024, 4, 77, 51, 5002], tmp_path) == [
        *("left white matter", None, None, None, "right basal ganglia", "right white matter")
    ]
    with pytest.raises(CarotidError, match="3 labels, but not FreeSurfer's"):
        regions_of([1, 2, 3], tmp_path)


def test_a_cluster_counts_once_in_the_region_that_holds_most_of_it():
    labels = np.zeros((9, 9, 9), np.uint8)
    labels[range(6), range(6), 1] = [1, 1, 2, 2, 2, 2]
    labels[8, 0, 8] = 1
    names = ["a", "b", "c"]
    diagonal, dot = clusters = describe_clusters(LabelMap(labels, np.diag([2, 2, 2, 1])), names)
    assert (diagonal["region"], diagonal["volume_mm3"]) == ("b", 48)
    assert diagonal["length_mm"] == pytest.approx(10 * 2**0.5 + 2, abs=1e-3)
    assert (dot["region"], dot["x_mm"], dot["y_mm"], dot["z_mm"]) == ("a", 16, 0, 16)
    summary = summarise_clusters(clusters, names)
    assert list(summary["all"].values()) == [2, 56, 28, 0, 1, 0, 1, 0, 0]
    assert [summary[name]["count"] for name in names] == [1, 1, 0]


def test_recipes():
    paper, fast = PvsRecipe.load("paper"), PvsRecipe.load("fast")
    assert paper.sc_gan and paper.patch == paper.multiple == 128
    adopted = fast.with_networks_of(paper)
    assert (adopted.widths, adopted.patch, adopted.training) == (paper.widths, 128, fast.training)
    assert paper.with_networks_of(fast).sc_gan is None
    for override, message in (("patch=15", "multiple of 2"), ("training.patience=3", "nothing validates")):
        with pytest.raises(CarotidError, match=message):
            PvsRecipe.load("default", [override])
