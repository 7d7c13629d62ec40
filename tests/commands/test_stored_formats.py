"""What a release stored must open in every later one. Never regenerate these fixtures: add new ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from carotid_tf import CarotidError, segment_scan
from carotid_tf.engine.arrays import load_arrays, save_arrays
from carotid_tf.engine.run import Run, start_run
from carotid_tf.files import fingerprint
from carotid_tf.ica.model import CarotidModel
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.pvs.model import PvsModel
from carotid_tf.recipes.constants import IcaConstants, PvsConstants, WallConstants
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.recipes.wall import WallRecipe
from carotid_tf.wall.model import WallModel

FORMAT_1, FORMAT_2 = (Path(__file__).parents[1] / "fixtures" / f"format_{number}" for number in (1, 2))
ANSWERS = load_arrays(FORMAT_1 / "answers.npz")
TUBES = ANSWERS["tubes"].astype(np.float32)
# The answers are in float16, and so are most weights of format 2.
both_formats = pytest.mark.parametrize(("folder", "atol"), [(FORMAT_1, 1e-3), (FORMAT_2, 2e-2)], ids="12")


def with_constants(run, copy, **changes):
    manifest = json.loads((shutil.copytree(run, copy) / "run.json").read_bytes())
    (copy / "run.json").write_text(json.dumps(manifest | {"constants": manifest["constants"] | changes}))
    return copy


@pytest.fixture(scope="module")
def mask(phantom):
    return segment_scan(phantom.scan, FORMAT_1 / "ica")


def test_a_carotid_run_of_format_1_still_segments(phantom, mask):
    assert score_carotids(mask, phantom.truth)["overall"]["dice"] > 0.7


def test_an_export_of_format_1_gives_its_runs_mask(phantom, mask, tmp_path):
    shutil.unpack_archive(FORMAT_1 / "ica_export.tar.xz", tmp_path)
    assert score_carotids(segment_scan(phantom.scan, tmp_path), mask)["overall"]["dice"] > 0.999


@both_formats
def test_a_carotid_run_predicts_what_the_first_release_did(phantom, folder, atol):
    model = CarotidModel(Run.open(folder / "ica"))
    window, corner = model(phantom.scan.array)
    np.testing.assert_array_equal(corner, ANSWERS["ica_corner"])
    np.testing.assert_allclose(window[:, :, ::12], ANSWERS["ica"], atol=atol)
    slices = TUBES[None, :, :, :1].repeat(3, axis=-1) / 255
    np.testing.assert_allclose(model.predict("slices", slices), ANSWERS["ica_slices"], atol=atol)


@both_formats
@pytest.mark.parametrize(
    ("name", "kind"),
    [("wall", WallModel), ("wall_nnunet", WallModel), ("pvs", PvsModel), ("pvs_sc_gan", PvsModel)],
)
def test_the_other_runs_predict_what_the_first_release_did(folder, atol, name, kind):
    found = kind(Run.open(folder / name)).of_volume(TUBES)
    np.testing.assert_allclose(found[:, :, ::6], ANSWERS[name], atol=atol)


@pytest.mark.parametrize(
    ("name", "kind"), [("ica", IcaConstants), ("wall", WallConstants), ("pvs", PvsConstants)]
)
def test_new_constants_reach_no_stored_run(monkeypatch, name, kind):
    monkeypatch.setattr(kind, "for_new_runs", {"mask_level": 0.9} if name != "wall" else {"island_mm3": 1})
    first, second = (Run.open(folder / name) for folder in (FORMAT_1, FORMAT_2))
    assert first.constants(kind) == second.constants(kind) != kind.current()
    assert first.identity() == fingerprint(first.model)  # As its exports and its sidecars have it.


def test_a_run_predicts_with_its_own_constants(phantom, mask, tmp_path):
    strict = with_constants(FORMAT_2 / "ica", tmp_path / "strict", mask_level=0.8)
    assert Run.open(strict).identity() != Run.open(FORMAT_2 / "ica").identity()
    assert 0 < np.count_nonzero(segment_scan(phantom.scan, strict).array) < 0.8 * np.count_nonzero(mask.array)
    cold = with_constants(FORMAT_2 / "ica", tmp_path / "cold", least_heat=1000)
    assert not CarotidModel(Run.open(cold))(phantom.scan.array)[0].any()
    flat = with_constants(FORMAT_2 / "pvs", tmp_path / "flat", detail_gain=0.1)
    assert np.abs(PvsModel(Run.open(flat)).of_volume(TUBES)[:, :, ::6] - ANSWERS["pvs"]).max() > 0.1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"glow": 1}, "has constants.glow, .* upgrade carotid-tf"),
        ({"mask_level": 7}, "is damaged: constants.mask"),
    ],
)
def test_a_constant_that_cannot_be_heeded_is_named(phantom, tmp_path, change, cause):
    with pytest.raises(CarotidError, match=f"run.json: {cause}"):
        segment_scan(phantom.scan, with_constants(FORMAT_2 / "ica", tmp_path / "run", **change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"down_3_conv_0/kernel": [1]}, "only one of them has down_3"),
        ({"head/bias": [1]}, "their sizes differ"),
    ],
)
def test_the_weights_of_another_network_are_refused(tmp_path, change, cause):
    file = shutil.copytree(FORMAT_2 / "wall", tmp_path / "run") / "model/fold_0.npz"
    save_arrays(file, load_arrays(file) | change)
    with pytest.raises(CarotidError, match=f"fold_0.npz: holds the weights of another network.*{cause}"):
        WallModel(Run.open(tmp_path / "run"))


def test_a_half_finished_run_of_format_1_resumes_without_the_keys_that_it_ignored(tmp_path):
    shutil.copy(FORMAT_1 / "wall_nnunet/run.json", tmp_path)  # It has a patience and a decay_rate.
    recipe = WallRecipe.load("paper", ["folds=1", "volume.widths=[2,2,2]", "volume.patch=[32,32,24]"])
    with start_run(tmp_path, "wall", recipe, WallConstants(island_mm3=1), folds=[[]], source=None) as run:
        assert run.constants(WallConstants) == WallConstants()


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
        ("run.json", '{"format": 2, "workflow": "ica"}', "run.json: is damaged: it has no constants"),
        ("model/student.npz", "", "student.npz: is missing or damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused_by_name(phantom, tmp_path, file, content, cause):
    run = shutil.copytree(FORMAT_1 / "ica", tmp_path / "run")
    (run / file).write_text(content)
    with pytest.raises(CarotidError, match=cause):
        segment_scan(phantom.scan, run)
