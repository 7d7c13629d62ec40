"""Reviewing a cohort in a real browser, from disk."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from report.study import edit, left_cells, segment_study, write_study

from carotid_tf import measure_masks
from carotid_tf.annotations.ratings import Rating
from carotid_tf.report.listing import Listed, describe_list
from carotid_tf.report.page import write_page
from carotid_tf.report.scan_page import Entry
from carotid_tf.report.standing import Standing

NOTE = '=siphon, "left" ü'


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    segment_study(write_study(folder / "bids"), folder / "masks")
    return folder


@pytest.fixture
def masks(original, tmp_path):
    """A copy of the study, without the viewer, which is slow to start and has a test of its own."""
    out = shutil.copytree(original, tmp_path / "study") / "masks"
    (out / "report/niivue.umd.js").write_text("")
    return out


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def names(page):
    return page.locator("#rows tbody th").all_text_contents()


def verdicts(page):
    return page.locator("#rows tbody td:nth-child(2)").all_text_contents()


def test_a_review_by_keyboard_survives_a_restart_and_reaches_the_table(start_browser, masks, tmp_path):
    index = (masks / "report/index.html").as_uri()
    with start_browser(tmp_path / "profile") as (browser, faults):
        (page := browser.pages[0]).goto(index)
        press(page, "Enter t")
        page.keyboard.type(NOTE)
        press(page, "Enter r a a p d Escape")
        assert verdicts(page) == ["failed", "rejected", "doubtful", "accepted"] and not faults
    with start_browser(tmp_path / "profile") as (browser, faults):
        (page := browser.pages[0]).goto(index)
        with page.expect_download() as ratings:
            press(page, "s")
        ratings.value.save_as(masks / ratings.value.suggested_filename)
        with page.expect_download() as table:
            page.get_by_role("button", name="measures.csv").press("Enter")
        measure_masks(masks, tmp_path / "measures")
        assert left_cells(tmp_path / "measures/measures.csv", "rating", "note") == {
            "sub-01_ses-a": ("accepted", ""),
            "sub-01_ses-b": ("rejected", f"'{NOTE}"),
            "sub-02": ("doubtful", ""),
            "sub-03": ("", ""),
        }
        assert table.value.path().read_bytes() == (tmp_path / "measures/measures.csv").read_bytes()

        edit(masks / "sub-02/anat/sub-02_dseg.nii.gz")
        segment_study(masks.with_name("bids"), masks)
        page.reload()
        assert verdicts(page) == ["failed", "rejected", "accepted", ""]
        page.evaluate("localStorage.clear()")  # As in somebody else's browser.
        page.reload()
        assert verdicts(page) == ["failed", "rejected", "accepted", ""]
        assert page.locator("#rows td:last-child").all_text_contents()[1:] == [NOTE, "left bridged", "edited"]
        assert not faults


def test_the_list_puts_the_lowest_expected_dice_first_and_keeps_its_filter(masks, page):
    page.goto((masks / "report/index.html").as_uri())
    assert names(page) == ["sub-03_T1w.nii", "sub-01_ses-b", "sub-02", "sub-01_ses-a"]
    assert all(row.bounding_box()["height"] < 32 for row in page.locator("#rows tbody tr").all())  # One line.
    assert page.evaluate("rows.scrollWidth <= rows.clientWidth")
    press(page, "ArrowDown ArrowDown")
    assert "left bridged: A stretch of the left artery was drawn" in page.text_content("#explained")
    press(page, "/ s e s Enter Enter n")
    assert page.title() == "sub-01_ses-a"
    page.wait_for_selector("#straightened svg")
    assert page.locator(".part text").all_text_contents() == ["cervical", "petrous", "cavernous"] * 2
    assert page.locator(".warning text").all_text_contents() == ["bridged", "doubtful"]
    bridged, doubtful, cervical, cavernous = (
        page.locator(selector).first.bounding_box()["y"]
        for selector in (".warning", ".warning:has-text('doubtful')", ".part", ".part:has-text('cavernous')")
    )
    assert cavernous < doubtful < cervical < bridged
    page.go_back()
    assert (page.input_value("#filter"), names(page)) == ("ses", ["sub-01_ses-b", "sub-01_ses-a"])
    page.fill("#filter", "nobody")
    assert page.is_visible("text=No scan matches")


def test_the_viewer_shows_both_labels_and_the_arrow_keys_move_it(original, page):
    page.goto((original / "masks/report/index.html").as_uri())
    press(page, "Enter")
    canvas = page.wait_for_selector("canvas[data-ready]")
    before = canvas.screenshot()
    red, _, blue = np.asarray(Image.open(io.BytesIO(before)).convert("RGB"), int).T
    assert min(np.count_nonzero(red - blue > 40), np.count_nonzero(blue - red > 40)) > 100
    assert np.nonzero(red - blue > 40)[0].mean() < np.nonzero(blue - red > 40)[0].mean()
    voxel = "[...viewer.frac2vox(viewer.scene.crosshairPos)]"
    start = np.array(page.evaluate(voxel))
    press(page, "ArrowUp ArrowUp ArrowLeft Shift+ArrowUp")
    assert (page.evaluate(voxel) - start).tolist() == [-1, 1, 2]
    assert canvas.screenshot() != before


def test_a_missing_viewer_is_named(masks, page, faults):
    (masks / "report/niivue.umd.js").unlink()
    page.goto((masks / "report/index.html").as_uri())
    press(page, "Enter")
    assert "niivue.umd.js is missing" in page.wait_for_selector("#viewer-problem").text_content()
    assert "ERR_FILE_NOT_FOUND" in faults.pop()


def test_a_thousand_scans_sort_and_filter_and_their_outliers_are_marked(page, tmp_path):
    diameters_mm = np.random.default_rng(0).uniform(4, 5, 1000)
    diameters_mm[[17, 905]] = 1.9, 7.2
    one = Listed("", tmp_path, Standing("m", False, Rating(), {}), Entry("", True, {}))
    scans = [
        replace(
            one,
            name=f"sub-{number}",
            entry=Entry(str(number), True, {"left": {"petrous_mean_diameter_mm": mm}}),
        )
        for number, mm in enumerate(diameters_mm.tolist())
    ]
    page.goto(
        write_page(
            "cohort.html", tmp_path / "many.html", report=describe_list(scans, []) | {"table": None}
        ).as_uri()
    )
    page.click("th[data-sort='left petrous_mean_diameter_mm']")
    assert names(page) == [
        f"sub-{number}" for number in np.argsort(diameters_mm)[:100]
    ]  # The rest wait unbuilt.
    page.locator("#rows tbody tr").last.scroll_into_view_if_needed()
    page.wait_for_selector("#rows tbody tr:nth-child(101)")
    page.click("th[data-sort='left petrous_mean_diameter_mm']")
    page.select_option("#only", "outliers")
    assert names(page) == ["sub-905", "sub-17"]
    assert page.locator("td.outlier").all_text_contents() == ["7.20", "1.90"]
    page.select_option("#only", "all scans")
    page.fill("#filter", "sub-999")
    assert names(page) == ["sub-999"]
