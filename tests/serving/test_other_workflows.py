from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tensorflow as tf
from serving.loopback import Loopback

from carotid_tf.api.export import export
from carotid_tf.api.models import open_model
from carotid_tf.api.segment import segment
from carotid_tf.engine.examples import tubes
from carotid_tf.engine.run import Run, start_run
from carotid_tf.engine.tiling import tiled
from carotid_tf.errors import CarotidError
from carotid_tf.pvs.spaces import space_probabilities
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.recipes.wall import WallRecipe
from carotid_tf.serving.graphs import tiled_in_graph
from carotid_tf.serving.session import Servable
from carotid_tf.wall.predict import ENSEMBLE, class_probabilities
from carotid_tf.workflows import workflow_of

RUNS = Path(__file__).parents[1] / "fixtures/format_2"


def as_wall_segment(model, volume):
    return class_probabilities(volume, partial(model.predict, ENSEMBLE), model)


def as_pvs_segment(model, volume):
    return space_probabilities(volume, np.ones(volume.shape, bool), model)[..., None]


@pytest.mark.parametrize(
    ("name", "segmented", "copies"),
    [
        ("wall", as_wall_segment, 6),
        ("wall_nnunet", as_wall_segment, 1),
        ("pvs", as_pvs_segment, 6),
        ("pvs_sc_gan", as_pvs_segment, 1),
    ],
)
def test_an_export_gives_what_segment_computes_in_several_windows(tmp_path, name, segmented, copies):
    version, run = export(RUNS / name, tmp_path / "base"), Run.open(RUNS / name)
    long = np.tile(tubes()[:, 8:23, :11], (copies, 1, 1))  # Longer than the run's window.
    volumes = np.stack([long, long[::-1] / 100])
    found = Servable(version).predict("serving_default", {"volumes": volumes})["probabilities"]
    workflow = workflow_of(run)
    expected = np.stack([segmented(open_model(workflow, run.path), volume) for volume in volumes])
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(found, expected, atol=1e-4)
    with Loopback({1: version}, workflow.name) as server:
        for model in (open_model(workflow, version), open_model(workflow, None, server.urls["rest"])):
            np.testing.assert_allclose(segmented(model, volumes[0]), expected[0], atol=1e-4)
    with pytest.raises(CarotidError, match=f"holds a model of the {run.manifest['workflow']} workflow"):
        segment(tmp_path / "scan.nii", tmp_path / "out", model=version)


def test_the_command_gives_one_mask_from_a_run_its_export_and_a_server(invoke, tmp_path):
    image = nibabel.Nifti1Image(tubes(), np.eye(4))
    image.set_qform(np.eye(4) + np.eye(4, k=3), 1, update_affine=False)
    nibabel.save(image, scan := tmp_path / "a.nii")
    nibabel.save(nibabel.Nifti1Image(np.ones(image.shape, np.uint8), np.eye(4)), mask := tmp_path / "all.nii")
    version, words = export(RUNS / "pvs", tmp_path / "base"), ("pvs", "segment", scan, "--mask", mask, "-o")
    with Loopback({1: version}, "pvs") as server:
        ways = {
            "run": ("--model", RUNS / "pvs"),
            "export": ("--model", version),
            "server": ("--server", server.urls["grpc"]),
        }
        for name, way in ways.items():
            result = invoke(*words, tmp_path / name, *way)
            assert result.exit_code == 0 and "qform_differs_sform_used: The header's" in result.stderr
    assert (
        len({(tmp_path / name / "a_dseg.json").read_bytes() for name in ways}) == 1
    )  # It has the mask's fingerprint.
    assert nibabel.load(tmp_path / "run/a_dseg.nii.gz").get_fdata().any()
    assert invoke(*words, tmp_path).exit_code == 2
    (version / "assets.extra/carotid-tf.json").write_text(
        '{"format": 1, "workflow": "pvs", "model": "a", "spacing_mm": 1}'
    )
    assert "export its run again" in invoke(*words, tmp_path, "--model", version).stderr


@pytest.mark.parametrize("overlap", [0, 0.2, 0.5])
@pytest.mark.parametrize("shape", [(1, 1, 1), (8, 6, 4), (13, 9, 5), (29, 3, 11)])
def test_the_graph_tiles_as_numpy_does(shape, overlap):
    image, window = np.random.default_rng(0).random((*shape, 2), np.float32), (8, 6, 4)
    found = tiled_in_graph(lambda batch: batch - tf.reduce_mean(batch), tf.constant(image), window, overlap)
    expected = tiled(lambda batch: batch - batch.mean(), image, window, overlap)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_an_unknown_workflow_is_named(tmp_path):
    with start_run(tmp_path / "run", "aorta", WallRecipe(), WallConstants()) as run:
        run.model.mkdir()
    with pytest.raises(CarotidError, match="aorta workflow, which this version does not know"):
        export(run.path, tmp_path / "base")
