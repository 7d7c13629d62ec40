"""What a notebook does: images in and out, with no file in between."""

import inspect
import json
import re
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import carotid_tf
from carotid_tf import CarotidError, LabelMap, Scan, evaluate, measure_masks, segment, segment_scan
from carotid_tf.imaging.read import as_labels
from carotid_tf.imaging.write import write_volume
from carotid_tf.workflows import FOLDERS, workflow_named

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def result(plain_phantom):
    """Of a nibabel image whose qform disagrees with its sform."""
    image = nibabel.Nifti1Image(plain_phantom.scan.array, plain_phantom.scan.affine)
    image.set_qform(plain_phantom.scan.affine + 5 * np.eye(4, k=3), 1, update_affine=False)
    return segment_scan(image)


def test_the_manuals_page_runs_and_its_first_example_has_ten_lines_at_most(plain_phantom, capsys):
    write_volume(plain_phantom.scan, Path("T1w.nii.gz"))
    write_volume(plain_phantom.truth, Path("reference.nii.gz"))
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    flags, left, right, dice = map(str.split, capsys.readouterr().out.splitlines())
    assert len(examples[0].splitlines()) <= 10
    assert (flags, left[0], right[0]) == (["[]"], "left", "right")
    assert 3 < float(left[2]) < 7 and float(dice[0]) > 0.7
    red, _, blue = np.asarray(Image.open("carotids.png").convert("RGB"), int).T
    assert min(np.count_nonzero(red - blue > 100), np.count_nonzero(blue - red > 100)) > 100


def test_the_result_is_what_the_command_writes_and_carries_its_flags(result):
    write_volume(result.scan, Path("ana_T1w.nii"))
    [written] = segment("ana_T1w.nii", "out").masks.values()
    saved = result.save("saved.nii.gz")
    assert saved.read_bytes() == written.read_bytes()
    assert result.sidecar.items() <= json.loads(Path("out/ana_dseg.json").read_bytes()).items()
    assert (
        result.flags == json.loads(Path("saved.json").read_bytes())["Flags"] == ["qform_differs_sform_used"]
    )
    assert "two affines disagree" in result.plot().axes[0].get_title("left")
    np.testing.assert_array_equal(result.to_nibabel().dataobj, nibabel.load(saved).dataobj)
    np.testing.assert_array_equal(as_labels(result).array, result.array)
    from_path = segment_scan("ana_T1w.nii")
    np.testing.assert_array_equal(from_path.array, result.array)
    assert measure_masks(from_path) == measure_masks(written)


def test_a_scan_in_memory_is_cleaned_and_left_as_it_was(plain_phantom, result):
    voxels = plain_phantom.scan.array.astype(float)
    voxels[:3, :3] = np.nan
    assert (
        evaluate(segment_scan(Scan(voxels, plain_phantom.scan.affine)), result).mean["overall"]["dice"] > 0.98
    )
    assert np.isnan(voxels[0, 0, 0])
    with pytest.raises(CarotidError, match="an array needs its affine"):
        segment_scan(voxels)


def test_save_replaces_only_its_own_files(result):
    path = result.save("mask.nii")
    result.with_array(result.array % 2).save(path)
    assert as_labels(path).array.max() == 1
    for file, edited in [("mask.json", '{"note": "mine"}'), ("mask.nii", "corrected")]:
        Path(file).write_text(edited)
        with pytest.raises(CarotidError, match=r"mask.* was edited"):
            result.save(path)
        assert Path(file).read_text("utf-8") == edited
        result.save(path, overwrite=True)
    with pytest.raises(CarotidError, match=r"must end in \.nii"):
        result.save("mask.nrrd")


def test_masks_in_memory_are_measured_and_scored_as_their_files_are(plain_phantom, result):
    rows = measure_masks([result, plain_phantom.truth])
    scores = evaluate(result, plain_phantom.truth)
    assert not list(Path().iterdir())
    assert [row["name"] for row in rows] == ["mask", "mask", "mask_2", "mask_2"]
    write_volume(plain_phantom.truth, truth := Path("mask_2.nii"))
    assert measure_masks(truth, "out") == rows[2:]
    assert evaluate(result.save("mask.nii"), truth) == scores
    with pytest.raises(CarotidError, match="in memory: holds label 8"):
        evaluate(LabelMap(result.array * 4, result.affine), truth)
    with pytest.raises(CarotidError, match="out: is a folder"):
        evaluate(result, "out")


def test_another_mask_in_memory_does_not_replace_its_namesakes_rows(result):
    assert measure_masks(result, "out") == measure_masks(result, "out")
    with pytest.raises(CarotidError, match="another input of the same name, in memory"):
        measure_masks(replace(result, array=result.array % 2), "out")
    with pytest.raises(CarotidError, match="cannot name a mask"):
        measure_masks({"../ana": result}, "out")


def test_dir_shows_the_public_names_and_each_is_the_real_thing():
    assert {"segment_scan", "Segmentation", "idif"} <= set(dir(carotid_tf))
    for name in carotid_tf.__all__:
        assert inspect.unwrap(getattr(carotid_tf, name)).__name__ == name


@pytest.mark.parametrize("workflow", list(map(workflow_named, FOLDERS)), ids=lambda workflow: workflow.name)
def test_every_flag_is_a_documented_code_with_a_sentence(workflow):
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    for code, sentence in workflow.flags.items():
        assert re.fullmatch("[a-z_]+", code) and re.fullmatch(r"[A-Z][^{]+\.", sentence)
        assert f"`{code}`" in manual
