"""A batch loses nothing that another workflow, another scan's run or the user wrote."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands.threshold import Threshold, contents, names, write_scan
from imaging.dicom_writer import write_series
from report.study import report_of

from carotid_tf import CarotidError
from carotid_tf.api.batch import segment_batch
from carotid_tf.files import fingerprint, write_json

NOT_UTF_8 = os.fsdecode(b"M\xfcller")


def other():
    return Threshold("two", workflow="other", labels={"dark": 1})


def listed(out):
    """The names in the report, each of which has its page."""
    scans = [scan for scan in report_of(out)["scans"] if "key" in scan]
    assert all((out / f"report/scans/{scan['key']}.js").exists() for scan in scans)
    return sorted(scan["name"] for scan in scans)


def failed(out):
    return {scan["name"]: scan["failure"] for scan in report_of(out)["scans"] if "failure" in scan}


def without_scan(out):
    return [scan["name"] for scan in report_of(out)["scans"] if "shown_without_its_scan" in scan["flags"]]


def results(out):
    """The files of the folder, less the notes of failures."""
    return {file: content for file, content in contents(out).items() if file.parent.name != "failures"}


def amend(path, **changes):
    write_json(path, json.loads(path.read_bytes()) | changes)


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / "in/a_T1w.nii.gz")


@pytest.fixture
def bids(tmp_path):
    for seed in (1, 2, 3):
        write_scan(tmp_path / f"bids/sub-{seed}/anat/sub-{seed}_T1w.nii.gz", seed)
    return tmp_path / "bids"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_two_workflows_share_a_folder(scan, out):
    segment_batch(scan, out, Threshold(note=True))
    before = contents(out)
    second = write_scan(scan.with_name("b_desc-x.nii"), 1)
    masks = segment_batch([scan, second], out, other(), report=True).masks
    assert [mask.name for mask in masks.values()] == ["a_desc-other_dseg.nii.gz", "b_desc-xother_dseg.nii.gz"]
    assert before.items() <= contents(out).items()
    assert listed(out) == ["a", "a_desc-other", "b_desc-xother"]
    for segmenter in (Threshold(), other()):
        assert not segment_batch(scan, out, segmenter).failures and not segmenter.seen


def test_a_workflow_that_arrives_during_another_takes_nothing_from_it(scan, out):
    class Overtaken(Threshold):
        def find(self, *arguments):
            segment_batch(scan, out, other())
            return super().find(*arguments)

    assert segment_batch(scan, out, Overtaken()).masks[scan].name == "a_desc-test_dseg.nii.gz"
    assert json.loads((out / "a_dseg.json").read_bytes())["Workflow"] == "other"


def test_a_derivative_keeps_its_description_and_each_mask_its_labels(bids, out):
    segment_batch(bids, out, Threshold(), ["1"])
    amend(out / "dataset_description.json", Authors=["Ana"])
    (out / "dseg.tsv").write_text("index\tname\tcolor\n1\tbright\t#ff0000\n")
    before = contents(out)
    segment_batch(bids, out, Threshold(), ["2"])
    segment_batch(bids, out, other(), ["1", "3"])
    assert before.items() <= contents(out).items()
    tables = {file.name: file.read_text("utf-8") for file in out.glob("sub-*/anat/*.tsv")}
    assert tables == {f"sub-{number}_desc-other_dseg.tsv": "index\tname\n1\tdark\n" for number in (1, 3)}


def test_another_scan_of_the_same_name_is_refused_but_a_moved_one_is_current(scan, out, tmp_path):
    segment_batch(scan, out, Threshold())
    before = contents(out)
    namesake = write_scan(tmp_path / "site 2" / scan.name, 1)
    assert f"of the same name, {scan}" in segment_batch(namesake, out, Threshold()).failures[namesake]
    assert results(out) == before
    moved, segmenter = scan.parent.rename(tmp_path / "moved") / scan.name, Threshold()
    assert not segment_batch(moved, out, segmenter).failures and not segmenter.seen
    assert not segment_batch(write_scan(moved, 2), out, segmenter).failures and segmenter.seen


@pytest.mark.parametrize("name", ["a_dseg.json", "a_dseg.nii.gz", "a_note.txt"])
def test_a_foreign_file_stays_and_never_passes_for_ours(scan, out, name):
    write_json(out / name, {"Rater": "Ana"})
    before = contents(out)
    assert f"{name}: would be replaced" in segment_batch(scan, out, Threshold(note=True)).failures[scan]
    assert results(out) == before


def test_a_note_in_a_sidecar_is_kept(scan, out):
    segment_batch(scan, out, Threshold())
    amend(out / "a_dseg.json", Rater="Ana")
    assert not segment_batch(scan, out, Threshold(note=True)).failures
    assert "a_dseg.json: would be replaced" in segment_batch(scan, out, Threshold("two")).failures[scan]
    assert json.loads((out / "a_dseg.json").read_bytes())["Rater"] == "Ana"


def test_a_result_of_release_0_1_is_ours(scan, out):
    mask = write_scan(out / "a_dseg.nii.gz")
    origin = {"Workflow": "test", "Model": "old", "Version": "0.1.0", "ScanFingerprint": fingerprint(scan)}
    write_json(out / "a_dseg.json", origin | {"Flags": [], "Outputs": {"_dseg.nii.gz": fingerprint(mask)}})
    assert segment_batch(scan, out, other()).masks[scan] != mask
    segmenter = Threshold()
    assert segment_batch(scan, out, segmenter).masks[scan] == mask and segmenter.seen


def test_a_half_copied_series_is_redone_when_whole_and_only_then(out, tmp_path):
    def redone():
        segmenter = Threshold()
        assert not segment_batch(tmp_path / "dicom/s1_9.dcm", out, segmenter).failures
        return bool(segmenter.seen)

    write_series(tmp_path / "dicom", slices=range(3))
    assert redone()
    write_series(tmp_path / "dicom", slices=[3, 4])
    assert redone()
    write_series(tmp_path / "dicom", number=2)
    assert not redone()


def test_the_report_tells_scans_of_one_name_apart(out, tmp_path):
    for seed, person in enumerate(("ana", "ben")):
        write_scan(tmp_path / "study" / person / "T1.nii", seed)
    segment_batch(tmp_path / "study", out, Threshold(), report=True)
    assert listed(out) == ["ana_T1", "ben_T1"]


def test_only_the_scan_whose_other_image_changed_is_redone(bids, out, tmp_path):
    def redone():
        segmenter = Threshold(masks=tmp_path)
        segment_batch(bids, out, segmenter)
        return sorted(segmenter.seen)

    write_scan(tmp_path / "sub-1.nii")
    write_scan(tmp_path / "sub-2.nii")
    assert redone() == ["sub-1", "sub-2"]
    write_scan(tmp_path / "sub-3.nii")
    assert redone() == ["sub-3"]
    write_scan(tmp_path / "sub-1.nii", 1)
    assert redone() == ["sub-1"]


def test_the_report_covers_every_mask_and_failure_in_the_folder(bids, out):
    write_scan(out / "truth/reference_dseg.nii.gz")
    segment_batch(bids, out, Threshold(), ["1"])
    segment_batch(bids, out, Threshold(failure=CarotidError("is a knee")), ["2"], report=True)
    segment_batch(bids, out, Threshold(), ["3"], report=True)
    assert listed(out) == ["sub-1", "sub-3"]
    assert failed(out) == {"sub-2_T1w.nii.gz": "is a knee"} and not without_scan(out)
    segment_batch(bids, out, Threshold(), ["2"])
    write_scan(bids / "sub-2/anat/sub-2_T1w.nii.gz", 9)
    shutil.rmtree(bids / "sub-1")
    segment_batch(bids, out, Threshold(), ["3"], report=True)
    assert listed(out) == ["sub-1", "sub-2", "sub-3"] and not failed(out)
    assert len(without_scan(out)) == 1


def test_jobs_side_by_side_leave_a_whole_report(bids, out):
    with ThreadPoolExecutor(3) as jobs:
        batches = list(jobs.map(lambda label: segment_batch(bids, out, Threshold(), [label], True), "123"))
    assert not any(batch.failures for batch in batches)
    assert listed(out) == ["sub-1", "sub-2", "sub-3"]


def test_somebody_elses_report_is_refused_before_any_work(scan, out):
    write_json(out / "report/index.html", "my thesis")
    with pytest.raises(CarotidError, match=r"index.html: would be replaced"):
        segment_batch(scan, out, Threshold(), report=True)
    assert names(out) == ["report"]


def test_a_name_that_is_not_utf_8_is_reported_and_found_again(scan, out):
    odd = write_scan(scan.parent / NOT_UTF_8 / f"{NOT_UTF_8}.nii")
    (damaged := odd.with_name(f"{NOT_UTF_8} 2.nii")).write_text("?")
    segment_batch(odd, out, Threshold())
    segment_batch(damaged, out, Threshold(), report=True)
    segment_batch(scan, out, Threshold(), report=True)
    assert listed(out) == [r"M\xfcller", "a"]
    assert list(failed(out)) == [r"M\xfcller 2.nii"] and not without_scan(out)
