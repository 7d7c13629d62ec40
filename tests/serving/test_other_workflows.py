import numpy as np
import pytest

from carotid_tf.api.export import export
from carotid_tf.api.segment import segment
from carotid_tf.engine.arrays import save_arrays
from carotid_tf.engine.run import start_run
from carotid_tf.engine.weights import weights_of
from carotid_tf.errors import CarotidError
from carotid_tf.networks.light_unet import light_unet
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.recipes.wall import WallRecipe
from carotid_tf.serving.session import Servable
from carotid_tf.wall.model import WallModel


def test_a_wall_export_gives_the_runs_probabilities_and_is_no_carotid_model(tmp_path):
    recipe = WallRecipe.load("default", ["folds=1", "volume.widths=[4,8]"])
    with start_run(tmp_path / "run", "wall", recipe, WallConstants()) as run:
        save_arrays(run.model / "fold_0.npz", weights_of(light_unet([4, 8], 2)))
    version = export(run.path, tmp_path / "base")
    volumes = np.random.default_rng(0).normal(300, 60, (2, 21, 30, 18)).astype(np.float32)
    found = Servable(version).predict("volume", {"volumes": volumes})["probabilities"]
    np.testing.assert_allclose(found, WallModel(run).probabilities(volumes, np), atol=1e-4)
    with pytest.raises(CarotidError, match="holds a model of the wall workflow"):
        segment(tmp_path / "scan.nii", tmp_path / "out", model=version)


def test_an_unknown_workflow_is_named(tmp_path):
    with start_run(tmp_path / "run", "aorta", WallRecipe(), WallConstants()) as run:
        run.model.mkdir()
    with pytest.raises(CarotidError, match="aorta workflow, which cannot be exported"):
        export(run.path, tmp_path / "base")
