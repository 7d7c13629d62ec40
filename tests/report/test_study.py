"""A study's table, its ratings, its corrected masks and their cohort."""

import json
import shutil

import numpy as np
import pytest
from bids_validation import bids_issues
from report.study import edit, left_cells, read_rows, report_of, segment_study, write_study

from carotid_tf import CarotidError, cohort, measure_masks
from carotid_tf.annotations.cohort import read_cohort
from carotid_tf.imaging.read import read_labels

FIRST, SECOND = "sub-01/ses-a/anat/sub-01_ses-a_dseg.nii.gz", "sub-02/anat/sub-02_dseg.nii.gz"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("study"))
    segment_study(study, study / "derivatives/masks")
    return study


@pytest.fixture
def study(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


@pytest.fixture
def masks(study):
    return study / "derivatives/masks"


def rate(masks, file, verdicts, rated_at="2027-01-01T10:00:00.000Z"):
    ids = {scan["name"]: scan.get("mask_id") for scan in report_of(masks)["scans"]}
    lines = [f"{name},{verdict},,{rated_at},{ids[name]}\n" for name, verdict in verdicts.items()]
    file.write_text("name,rating,note,rated_at,mask_id\n" + "".join(lines))
    return file


def test_the_table_has_every_scan_and_each_column_is_explained(masks, tmp_path):
    measure_masks(masks, tmp_path / "out", parts=True)
    rows = read_rows(tmp_path / "out/measures.csv")
    columns = ("participant_id", "session_id", "flags", "expected_dice", "edited", "failure")
    assert [tuple(map(rows[number].get, columns)) for number in (0, 1, 4, 6)] == [
        ("sub-01", "ses-a", "left_bridged", "0.88", "False", ""),
        ("sub-01", "ses-a", "", "0.9", "False", ""),
        ("sub-02", "", "", "0.79", "False", ""),
        ("sub-03", "", "", "", "False", "shows no plausible pair of carotid arteries"),
    ]
    explained = json.loads((tmp_path / "out/measures.json").read_bytes())
    assert list(explained) == list(rows[0]) and explained["petrous_volume_mm3"]["Units"] == "mm^3"
    assert "left_bridged" in explained["flags"]["Levels"]
    parts = read_labels(tmp_path / "out/sub-02_parts.nii.gz").array
    assert np.sum(parts == 2) == pytest.approx(float(rows[4]["petrous_volume_mm3"]), rel=0.05)
    for name in ("measures.csv", "measures.json"):
        assert (masks / "report" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


def test_a_failure_keeps_its_row_until_it_is_mended(study, tmp_path):
    masks, out = tmp_path / "masks", tmp_path / "out"
    for person, scan in (("ana", "sub-02/anat/sub-02_T1w.nii"), ("ben", "sub-03/anat/sub-03_T1w.nii")):
        (tmp_path / "scans" / person).mkdir(parents=True)
        shutil.copy(study / scan, tmp_path / "scans" / person / "T1.nii")
    segment_study(tmp_path / "scans", masks, report=False)
    measure_masks(masks, out)
    measure_masks(masks / "ana/T1_dseg.nii.gz", out)
    assert {name: bool(*cells) for name, cells in left_cells(out / "measures.csv", "failure").items()} == {
        "T1": False,
        "ben_T1": True,
    }
    shutil.copy(tmp_path / "scans/ana/T1.nii", tmp_path / "scans/ben")
    segment_study(tmp_path / "scans", masks, report=False)
    measure_masks(masks, out)
    assert left_cells(out / "measures.csv", "failure") == {"ana_T1": ("",), "ben_T1": ("",)}


def test_an_edited_mask_is_measured_anew_and_loses_its_rating(study, masks, tmp_path):
    rate(masks, masks / "ratings.csv", {"sub-02": "doubtful"})
    columns = ("rating", "edited", "expected_dice", "failure")
    [before, _] = measure_masks(masks / SECOND)
    assert tuple(map(before.get, columns)) == ("doubtful", False, 0.79, None)
    edit(masks / SECOND)
    assert len(segment_study(study, masks, model="two").failures) == 2  # The edit stays.
    [after, _] = measure_masks(masks / SECOND)
    assert tuple(map(after.get, columns)) == (None, True, None, None)
    assert after["length_mm"] < before["length_mm"] - 10
    table = left_cells(masks / "report/measures.csv", "length_mm")
    assert len(table) == 4 and table["sub-02"] == (str(after["length_mm"]),)
    assert tmp_path.name not in (masks / "report/index.html").read_text("utf-8")


def test_the_latest_rating_counts_and_a_faulty_one_is_named(invoke, masks, tmp_path):
    rate(masks, masks / "ratings (1).csv", {"sub-02": "Rejected"}, "2027-01-02T10:00:00Z")
    rate(masks, masks / "ratings.csv", {"sub-02": "accepted", "sub-01_ses-a": "accepted"})
    (masks / "ratings_of_mood.csv").write_text("subject,mood\n01,7\n")
    measure_masks(masks / FIRST, tmp_path / "out")
    later = rate(masks, tmp_path / "later.csv", {"sub-01_ses-a": "doubtful"}, "2027-01-03T10:00:00Z")
    assert invoke("measure", masks / SECOND, "-o", tmp_path / "out", "--ratings", later).exit_code == 0
    ratings = left_cells(tmp_path / "out/measures.csv", "rating")
    assert ratings == {"sub-01_ses-a": ("doubtful",), "sub-02": ("rejected",)}
    rate(masks, masks / "ratings.csv", {"sub-02": "fine"})
    with pytest.raises(CarotidError, match=r"ratings.csv: line 2: the rating 'fine' is none of accepted"):
        measure_masks(masks)


def test_a_cohort_has_the_accepted_and_the_edited_masks(invoke, study, masks, tmp_path):
    table = tmp_path / "tuning/cohort.csv"
    assert "no mask is accepted or edited" in invoke("cohort", masks, "-o", table).stderr
    rate(masks, masks / "ratings.csv", {"sub-01_ses-a": "accepted", "sub-01_ses-b": "doubtful"})
    edit(masks / SECOND)
    assert invoke("cohort", masks, "-o", table).stdout == f"{table}\n"
    cases = read_cohort(table, ["image", "mask"])
    assert [(case.subject, case.files["mask"].resolve()) for case in cases] == [
        ("sub-01", masks / FIRST),
        ("sub-02", masks / SECOND),
    ]
    assert cases[1].files["image"].samefile(study / "sub-02/anat/sub-02_T1w.nii")
    segment_study(study, masks)
    rate(masks, masks / "ratings (1).csv", {"sub-02": "rejected"})
    assert [row["subject"] for row in read_rows(cohort(masks, table))] == ["sub-01"]
    shutil.copy(study / "sub-02/anat/sub-02_T1w.nii", cases[0].files["image"])
    with pytest.raises(CarotidError, match="its scan has changed"):
        cohort(masks, table)


def test_the_output_is_valid_bids_and_each_sidecar_names_its_source(study, masks):
    rate(masks, masks / "ratings.csv", {"sub-02": "accepted"})
    assert bids_issues(masks) == []
    assert (masks / ".bidsignore").read_text().split() == ["/report", "/ratings*.csv", "*_boxes.nii.gz"]
    links = json.loads((masks / "dataset_description.json").read_bytes())["DatasetLinks"]
    sources = [json.loads(file.read_bytes())["Sources"][0].split(":") for file in masks.rglob("*_dseg.json")]
    assert [(scheme, (masks / links[name] / path).is_file()) for scheme, name, path in sources] == [
        ("bids", True)
    ] * 3
