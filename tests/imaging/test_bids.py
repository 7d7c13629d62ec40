import json

import pytest

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.bids import is_dataset, t1_scans
from carotid_tf.outputs.derivative import describe_derivative

SCANS = [
    "sub-01/anat/sub-01_T1w.nii.gz",
    "sub-010/ses-a/anat/sub-010_ses-a_T1w.nii",
    "sub-010/ses-b/anat/sub-010_ses-b_run-1_T1w.nii.gz",
    "sub-010/ses-c/anat/sub-010_ses-c_UNIT1.nii.gz",
]
OTHERS = [
    "sub-01/anat/sub-01_UNIT1.nii.gz",
    "sub-01/anat/sub-01_T1w.json",
    "sub-01/anat/sub-01_part-phase_T1w.nii.gz",
    "sub-02/anat/sub-02_T2w.nii.gz",
    "derivatives/x/sub-01/anat/sub-01_T1w.nii.gz",
    "sourcedata/sub-03/anat/sub-03_T1w.nii.gz",
]


@pytest.fixture
def root(tmp_path):
    for name in SCANS + OTHERS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_finding_scans(root):
    assert is_dataset(root) and not is_dataset(root / "sub-01") and not is_dataset(root / SCANS[0])
    first, *others = (root / name for name in SCANS)
    assert t1_scans(root) == {root / "sub-01": [first], root / "sub-010": others, root / "sub-02": []}
    assert t1_scans(root, ["01", "sub-01"]) == {root / "sub-01": [first]}


def test_unknown_participants_are_all_named(root):
    with pytest.raises(CarotidError, match=r"no participant sub-1\n.*no participant sub-2"):
        t1_scans(root, ["01", "1", "2"])
    with pytest.raises(CarotidError, match="holds no T1w scan"):
        t1_scans(root / "derivatives")


def test_a_derivative_is_described_and_can_be_again(tmp_path):
    for _ in range(2):
        describe_derivative(tmp_path / "out", {"left ICA": 1, "right ICA": 2})
    description = json.loads((tmp_path / "out" / "dataset_description.json").read_text(encoding="utf-8"))
    assert description["DatasetType"] == "derivative" and {"Name", "BIDSVersion"} <= set(description)
    assert description["GeneratedBy"][0]["Name"] == "carotid-tf"
    assert (tmp_path / "out" / "dseg.tsv").read_text(
        encoding="utf-8"
    ) == "index\tname\n1\tleft ICA\n2\tright ICA\n"


@pytest.mark.parametrize("text", ['{"Name": "raw"}', '{"GeneratedBy": [{"Name": "fMRIPrep"}]}', "[", "[]"])
def test_another_datasets_description_is_left_alone(tmp_path, text):
    (tmp_path / "dataset_description.json").write_text(text)
    with pytest.raises(CarotidError, match="did not generate"):
        describe_derivative(tmp_path, {"left": 1})
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == [text]


def test_raw_scans_are_not_described_as_ours(root):
    with pytest.raises(CarotidError, match="did not generate"):
        describe_derivative(root, {"left": 1})
