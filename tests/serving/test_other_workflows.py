from functools import partial
from pathlib import Path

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
