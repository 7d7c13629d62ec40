"""What a batch does with its files, whatever the workflow."""

import errno
import json
import shutil

import pytest
from commands.threshold import Threshold, names, write_scan

from carotid_tf import CarotidError
from carotid_tf.api.batch import segment_batch
from carotid_tf.imaging.write import write_volume


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / "in" / "a_T1w.nii.gz")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_rerun_repeats_only_what_is_stale(scan, out):
    def repeats(**settings):
        segmenter = Threshold(**settings)
        assert segment_batch(scan, out, segmenter).masks == {scan: out / "a_dseg.nii.gz"}
        return bool(segmenter.seen)

    assert [repeats(), repeats(), repeats(note=True), repeats(note=True), repeats()] == [1, 0, 1, 0, 0]
    assert repeats(model="two")
    assert names(out) == ["a_dseg.json", "a_dseg.nii.gz"]  # The other model's note went with its mask.
    write_scan(scan, seed=1)
    assert repeats(model="two")


def test_a_scan_that_now_fails_keeps_no_old_mask(scan, out):
    segment_batch(scan, out, Threshold())
    scan.write_bytes(b"damaged")
    assert str(scan) in segment_batch(scan, out, Threshold()).failures[scan]
    assert names(out) == [".carotid-tf"]  # It holds a note of the failure.


def test_a_mask_that_somebody_corrected_is_never_replaced(scan, out):
    mask = segment_batch(scan, out, Threshold()).masks[scan]
    mask.write_bytes(b"corrected")
    assert not segment_batch(scan, out, Threshold(note=True)).failures
    assert "was edited" in segment_batch(scan, out, Threshold("two")).failures[scan]
    assert mask.read_bytes() == b"corrected"


@pytest.mark.parametrize(
    ("failure", "cause"),
    [(OSError(errno.ENOSPC, "No space left"), "No space left"), (MemoryError(), "memory")],
)
def test_a_full_disk_or_memory_leaves_nothing(scan, out, failure, cause):
    assert cause in segment_batch(scan, out, Threshold(note=True, failure=failure)).failures[scan]
    assert names(out) == [".carotid-tf"]  # It holds a note of the failure.


def test_ctrl_c_leaves_nothing(scan, out):
    with pytest.raises(KeyboardInterrupt):
        segment_batch(scan, out, Threshold(note=True, failure=KeyboardInterrupt()))
    assert names(out) == []


def test_clashing_names_are_refused_before_any_work(scan, out, tmp_path):
    with pytest.raises(CarotidError, match="same output name"):
        segment_batch([scan, write_scan(tmp_path / "other" / "A.nii")], out, Threshold())
    with pytest.raises(CarotidError, match="is an input"):
        segment_batch([scan, shutil.copy(scan, scan.with_name("a_dseg.nii.gz"))], scan.parent, Threshold())
    assert not out.exists()


def test_a_folder_of_scans_may_also_take_the_masks(scan):
    write_scan(scan.with_name("b.nii"))
    for _ in range(2):
        batch = segment_batch([scan.parent, scan], scan.parent, Threshold())
        assert [mask.name for mask in batch.masks.values()] == ["a_dseg.nii.gz", "b_dseg.nii.gz"]


def test_a_bids_dataset_gives_a_derivative(scan, out, tmp_path):
    for subject in ("01", "02"):
        write_scan(tmp_path / f"bids/sub-{subject}/ses-a/anat/sub-{subject}_ses-a_T1w.nii.gz")
    batch = segment_batch(tmp_path / "bids", out, Threshold(), participant_labels=["02"])
    assert list(batch.masks.values()) == [out / "sub-02/ses-a/anat/sub-02_ses-a_dseg.nii.gz"]
    assert (
        json.loads((out / "dataset_description.json").read_text(encoding="utf-8"))["DatasetType"]
        == "derivative"
    )
    assert (out / "dseg.tsv").read_text(encoding="utf-8") == "index\tname\n1\tbright\n"
    with pytest.raises(CarotidError, match="needs a BIDS dataset"):
        segment_batch(scan, out, Threshold(), participant_labels=["02"])


def test_one_bad_scan_stops_no_other_and_the_command_fails(invoke, phantom, scan, out):
    write_volume(phantom.scan, good := scan.with_name("good.nii"))
    result = invoke("segment", scan, scan.with_name("lost.nii"), good, "-o", out, "--report")
    assert (result.exit_code, result.stdout) == (1, f"{out / 'good_dseg.nii.gz'}\n")
    assert "2 of 3 scans failed" in result.stderr and f"{scan}: shows no plausible" in result.stderr
    assert names(out) == [".carotid-tf", "good_dseg.json", "good_dseg.nii.gz", "report"]
