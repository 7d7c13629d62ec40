"""What a release stored must open in every later one. Never regenerate these fixtures: add new ones."""

import json
import shutil
from pathlib import Path

import pytest

from carotid_tf import CarotidError, segment_scan
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.recipes.ica import IcaRecipe

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"


def test_a_carotid_run_of_format_1_still_segments(phantom):
    mask = segment_scan(phantom.scan, FORMAT_1 / "ica")
    assert score_carotids(mask, phantom.truth)["overall"]["dice"] > 0.7


def test_a_recipe_of_format_1_keeps_every_value():
    stored = json.loads((FORMAT_1 / "ica" / "run.json").read_text(encoding="utf-8"))["recipe"]
    assert IcaRecipe.load(FORMAT_1 / "ica.yaml") == IcaRecipe.model_validate(stored)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("run.json", '{"format": 3}', "has format 3, but carotid-tf .* reads formats up to 2"),
        ("run.json", "{", "run.json: is damaged"),
        ("run.json", '{"format": 1, "workflow": "wall"}', "is a run of the wall workflow"),
        ("run.json", '{"format": 1, "workflow": "ica"}', "run.json: is damaged: it has no recipe"),
        ("model/student.npz", "", "student.npz: is missing or damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused_by_name(phantom, tmp_path, file, content, cause):
    run = shutil.copytree(FORMAT_1 / "ica", tmp_path / "run")
    (run / file).write_text(content)
    with pytest.raises(CarotidError, match=cause):
        segment_scan(phantom.scan, run)
