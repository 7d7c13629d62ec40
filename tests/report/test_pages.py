import json
import shutil

import pytest
from pet.small_head import small_head

from carotid_tf.annotations.cohort import Case
from carotid_tf.files import write_json, write_table
from carotid_tf.imaging.write import write_volume
from carotid_tf.report.cohort import write_cohort_report
from carotid_tf.report.training import write_training_report

MARKUP = '"><img src=x onerror=alert(1)>#{{7}}'


@pytest.fixture(scope="module")
def head():
    return small_head()


@pytest.fixture(scope="module")
def scan(head, tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "T1w.nii"
    write_volume(head[0], path)
    return path


@pytest.fixture(scope="module")
def cohort(head, scan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    sidecars = {
        "sure": {"Confidence": {"left": 0.9, "right": 0.9}},
        "unsure": {"Confidence": {"left": 0.99, "right": 0.4}},
        MARKUP: {"Flags": ["</script><b>short</b>"], "Model": MARKUP},
        "wall": {"Workflow": "wall", "Measures": {"all": {"thickness_mm": 1.25}}},
        "x": {"Workflow": "pvs", "Measures": {"white matter": {"count": 312}}},
    }
    for name, sidecar in sidecars.items():
        write_volume(head[1].with_array(head[1].array * (name != "wall")), folder / f"{name}_dseg.nii.gz")
        (folder / f"{name}_dseg.json").write_text(json.dumps(sidecar))
    masks = {shutil.copy(scan, folder / f"{name}.nii"): folder / f"{name}_dseg.nii.gz" for name in sidecars}
    masks[folder / "moved.nii"] = shutil.copy(folder / "sure_dseg.nii.gz", folder / "moved_dseg.nii.gz")
    index = write_cohort_report(masks, {folder / "knee.nii": MARKUP}, folder)
    index.with_name("niivue.umd.js").write_text("")  # It is slow to start, and has a test of its own.
    return index


def pictures_loaded(page):
    return page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)")


def test_any_workflow_is_listed_and_names_stay_text(cohort, page):
    page.goto(cohort.as_uri())
    names = ["knee.nii", "moved.nii", "unsure", "sure", MARKUP, "wall", "x"]
    assert page.locator("#rows tbody th").all_text_contents() == names
    rows = page.locator("#rows tbody tr").all_text_contents()
    assert rows[0] == f"knee.niifailed{MARKUP}" and "1.25" in rows[-2] and "312" in rows[-1]
    page.fill("#filter", "<B>short")
    page.click("#rows tbody a")
    page.wait_for_selector("#origin:not(:empty)")
    assert (page.title(), page.text_content("#origin")) == (MARKUP, f"model: {MARKUP}")


def test_only_a_changed_mask_gets_a_new_page_and_its_old_one_goes(head, scan, tmp_path):
    masks = {shutil.copy(scan, tmp_path / f"{name}.nii"): tmp_path / f"{name}_dseg.nii.gz" for name in "ab"}

    def pages():
        write_cohort_report(masks, {}, tmp_path)
        return {(page, page.stat().st_mtime_ns) for page in tmp_path.glob("report/scans/*.js")}

    for mask in masks.values():
        write_volume(head[1], mask)
    before = pages()
    write_volume(head[1].with_array(head[1].array % 2), tmp_path / "a_dseg.nii.gz")
    after = pages()
    assert (len(before), len(after), len(before & after)) == (2, 2, 1)


def write_run(run, mask, scores):
    write_volume(mask, run / "initial_masks/a_dseg.nii.gz")
    for folder in ("masks", "validation"):
        write_volume(mask.with_array(mask.array % 2), run / f"round_0/{folder}/a_dseg.nii.gz")
    write_json(run / "round_0/fold_0/history.json", [{"epoch": 0, "loss": 0.5, "val_iou": 0.4}])
    write_table(run / "metrics.csv", [{"round": 0, "passed_gate": 0.75, "changed_dice": 0.8, **scores}])


@pytest.mark.parametrize("with_reference", [False, True])
def test_the_training_page(head, scan, tmp_path, page, with_reference):
    run = tmp_path / MARKUP
    write_run(run, head[1], {"validation_dice": 0.6, "validation_dice_sd": 0.1} if with_reference else {})
    references = {"reference": run / "initial_masks/a_dseg.nii.gz"} if with_reference else {}
    page.goto(write_training_report(run, [Case("a", "a", "", {"image": scan, **references})]).as_uri())
    assert page.title() == f"Self-training: {MARKUP}"
    assert page.locator("td").first.text_content() == "0.750"
    assert pictures_loaded(page) == [True] * (3 + with_reference)
    assert ("a: Dice 0.67" in page.text_content("main")) == with_reference
