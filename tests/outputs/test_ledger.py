"""`measure` and the phantoms lose nothing that another run or the user wrote."""

import csv
import json
import os
import shutil

import numpy as np
import pytest
from commands.threshold import contents

from carotid_tf import CarotidError, LabelMap, evaluate, measure_masks, phantom_brain, phantom_head
from carotid_tf.files import write_json
from carotid_tf.imaging.write import write_volume


def save(path, height=20):
    labels = np.zeros((20, 8, 30), np.uint8)
    labels[2:6, 2:6, 2 : 2 + height], labels[12:16, 2:6, 2:22] = 1, 2
    write_volume(LabelMap(labels, np.diag([-1.0, 1, 1, 1])), path)
    return path


def left_volumes(out):
    rows = csv.DictReader((out / "measures.csv").read_text("utf-8").splitlines())
    return {row["name"]: float(row["volume_mm3"]) for row in rows if row["side"] == "left"}


@pytest.fixture
def masks(tmp_path):
    return [save(tmp_path / f"masks/{name}_dseg.nii.gz") for name in ("-a", "b")]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_masks_measured_one_by_one_give_the_tables_of_all_at_once(masks, out, tmp_path):
    for mask in (*masks, masks[1]):
        measure_masks(mask, out)
    measure_masks(masks, tmp_path / "at_once")
    for table in ("measures.csv", "diameters.csv"):
        assert (out / table).read_bytes() == (tmp_path / "at_once" / table).read_bytes()


def test_no_row_outlives_its_mask(masks, out):
    measure_masks(masks, out)
    save(masks[0], height=25)
    measure_masks(masks[1], out)
    assert left_volumes(out) == {"'-a": 400, "b": 320}
    masks[0].unlink()
    measure_masks(masks[1].parent, out)
    assert left_volumes(out) == {"b": 320}


def test_another_workflows_masks_are_passed_over(masks, out):
    write_json(masks[1].with_name("b_desc-pvs_dseg.json"), {"Workflow": "pvs"})
    save(masks[1].with_name("b_desc-pvs_dseg.nii.gz"), height=25)
    measure_masks(masks[1].parent, out)
    assert left_volumes(out) == {"'-a": 320, "b": 320}


def test_subfolders_tell_masks_of_one_name_apart(out, tmp_path):
    for folder in ("masks", "truth"):
        save(tmp_path / folder / "ana/T1_dseg.nii.gz")
    measure_masks(tmp_path / "masks", out)
    ben = save(tmp_path / "truth/ben/T1_dseg.nii.gz", height=25)
    cases = evaluate(tmp_path / "masks", tmp_path / "truth").cases
    assert {name: scores["left"]["dice"] for name, scores in cases.items()} == {"ana_T1": 1, "ben_T1": 0}
    shutil.copytree(ben.parent, tmp_path / "masks/ben")
    measure_masks(tmp_path / "masks", out)
    assert left_volumes(out) == {"ana_T1": 320, "ben_T1": 400}


def test_another_mask_of_the_same_name_is_refused(masks, out, tmp_path):
    measure_masks(masks, out)
    before = contents(out)
    with pytest.raises(CarotidError, match="of the same name"):
        measure_masks(save(tmp_path / "site 2/b_dseg.nii.gz", height=25), out)
    assert contents(out) == before


@pytest.mark.parametrize("with_ledger", [True, False], ids=["", "as 0.1.0 left it"])
@pytest.mark.parametrize("name", ["measures.csv", "diameters.csv", "b_centerline.mrk.json", "b_surface.ply"])
def test_our_files_are_replaced_until_they_are_edited(masks, out, name, with_ledger):
    def measure_anew(height):
        if not with_ledger:
            shutil.rmtree(out / ".carotid-tf")
        measure_masks(save(masks[1], height), out)

    measure_masks(masks, out)
    measure_anew(22)
    assert left_volumes(out) == {"'-a": 320, "b": 352}
    (out / name).write_bytes(edited := (out / name).read_bytes().replace(b"\n", b",rating\n", 1))
    with pytest.raises(CarotidError, match=f"{name}: would be replaced"):
        measure_anew(25)
    assert (out / name).read_bytes() == edited


def test_names_that_are_not_utf_8_reach_tables_json_and_the_screen(invoke, tmp_path):
    mask = save(tmp_path / os.fsdecode(b"\xe9t\xe9/M\xfcller_dseg.nii.gz"))
    for _ in range(2):
        printed = invoke("measure", mask, "-o", mask.parent).stdout_bytes
    assert printed == os.fsencode(mask.with_name("measures.csv")) + b"\n"
    assert left_volumes(mask.parent) == {r"M\xfcller": 320}
    assert list(json.loads(invoke("evaluate", mask, mask, "--json").stdout)["cases"]) == [r"M\xfcller"]
    assert r"M\xfcller  left" in invoke("evaluate", mask, mask).stdout
    assert r"\xe9t\xe9/x: no such file" in invoke("measure", mask.with_name("x"), "-o", tmp_path).stderr


def test_a_lack_of_memory_gets_a_plain_message(invoke, masks, out, monkeypatch):
    monkeypatch.setattr("carotid_tf.measure.mask_files.as_labels", lambda path: np.empty(2**60, np.uint8))
    result = invoke("measure", *masks, "-o", out)
    assert result.exit_code == 1 and "there is not enough memory" in result.stderr


def test_a_phantom_replaces_only_its_own_untouched_files(out):
    cohort = phantom_head(out, count=1)
    (boxes := out / "boxes/head_000_boxes.nii.gz").write_text("corrected")
    phantom_head(out, count=2)
    assert boxes.read_text() == "corrected" and "head_001" in cohort.read_text()
    before = contents(out)
    with pytest.raises(CarotidError, match=r"cohort.csv: would be replaced"):
        phantom_brain(out, length_mm=40)
    assert before.items() <= contents(out).items() and not list(out.glob("brain*"))
