import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import yaml
from click.testing import CliRunner
from google.protobuf import text_format
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from carotid_tf.api.export import export
from carotid_tf.api.models import open_model, open_run
from carotid_tf.cli.main import main
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.engine.model import Network
from carotid_tf.engine.predictor import Predictor
from carotid_tf.engine.weights import load_weights
from carotid_tf.errors import CarotidError
from carotid_tf.ica.model import CarotidModel
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.intensity import to_bytes
from carotid_tf.imaging.read import read_scan
from carotid_tf.networks.res_unet import res_unet
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.serving import signatures
from carotid_tf.serving.saved import add_version, find_export
from carotid_tf.serving.session import Servable
from carotid_tf.serving.signatures import Signature

FIXTURES = Path(__file__).parents[1] / "fixtures"
DESCRIPTION = "assets.extra/carotid-tf.json"


@pytest.fixture(scope="module")
def servable(random_export):
    return Servable(random_export)


def noise(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def volume(servable, heads):
    return servable.predict("volume", {"volumes": heads})["probabilities"]


def warmup_requests(version):
    records = tf.data.TFRecordDataset(str(version / "assets.extra/tf_serving_warmup_requests"))
    requests = [PredictionLog.FromString(record.numpy()).predict_log.request for record in records]
    return {
        request.model_spec.signature_name: {
            key: tf.make_ndarray(request.inputs[key]) for key in request.inputs
        }
        for request in requests
    }


def test_slices_averages_the_folds_on_more_slices_than_fit_in_one_piece(random_run, servable):
    slices = noise(5, 330, 301, 3)
    padded = np.pad(slices, [(0, 0), (0, 0), (0, 1), (0, 0)])
    widths = random_run.manifest["recipe"]["network"]["widths"]
    folds = [load_weights(res_unet(widths, 0), random_run.model / f"fold_{fold}.npz") for fold in range(2)]
    expected = np.mean([fold(padded)[:, :, :301] for fold in folds], axis=0)
    found = servable.predict("slices", {"slices": slices})["probabilities"]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_volume_puts_each_heads_window_in_its_place_among_zeros(random_run, random_export, servable):
    heads, model = noise(2, 40, 61, 50) * [[[[3000]]], [[[0.01]]]], CarotidModel(random_run)
    for head, found in zip(heads.astype(np.float32), volume(servable, heads), strict=True):
        window, corner = model(head)
        assert corner[0] < 0 < corner[1]  # The window sticks out along one axis only.
        expected = np.zeros(np.add(head.shape, 100))
        expected[tuple(map(slice, corner + 50, corner + 50 + window.shape))] = window
        assert expected.max() > 0.1
        np.testing.assert_allclose(found, expected[50:-50, 50:-50, 50:-50], atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 3, 70, 2), (1, 24, 24, 24)])
@pytest.mark.parametrize("values", [[0], [np.nan], [np.inf, -np.inf, 1], [3e38, -3e38], [1e-44, 0]])
def test_volume_gives_probabilities_whatever_the_image_shows(servable, shape, values):
    found = volume(servable, np.random.default_rng(0).choice(np.float32(values), shape))
    assert found.shape == shape
    assert np.all((found >= 0) & (found <= 1))


def test_volume_takes_nan_for_zero(servable):
    heads = noise(1, 30, 30, 30)
    dark = heads < 0.3
    np.testing.assert_array_equal(
        volume(servable, np.where(dark, np.nan, heads)), volume(servable, heads * ~dark)
    )


def test_window_takes_heads_of_different_sizes_in_one_batch(servable):
    heads = [(noise(*shape) * 255).astype(np.uint8) for shape in [(20, 30, 40), (70, 10, 9)]]

    def ask(batch):
        return servable.predict(
            "window", {"head_bytes": [h.tobytes() for h in batch], "head_shape": [h.shape for h in batch]}
        )

    together = ask(heads)
    for index, head in enumerate(heads):
        for key, alone in ask([head]).items():
            assert together[key][index : index + 1].tolist() == alone.tolist()


def test_weights_are_stored_once_and_nothing_else_is(random_run, random_export):
    stored = tf.train.list_variables(str(random_export / "variables/variables"))
    in_run = sum(array.size for file in random_run.model.iterdir() for array in load_arrays(file).values())
    assert 0.9 * in_run < sum(np.prod(shape) for _, shape in stored) <= in_run  # Less the folded batch norms.


def test_every_signature_has_a_small_warm_up_request_that_runs(random_export, servable):
    requests = warmup_requests(random_export)
    assert set(requests) == set(servable.meta_graph.signature_def) - {"__saved_model_init_op"}
    assert all(servable.predict(name, inputs) for name, inputs in requests.items())
    assert (random_export / "assets.extra/tf_serving_warmup_requests").stat().st_size < 2 * 2**20


@pytest.mark.usefixtures("local_mask")
def test_a_head_gives_what_segment_computes_without_keras_or_this_package(bundled_export, head, tmp_path):
    """Under an older TensorFlow, if OLDER_TF_PYTHON names a Python that has one."""
    older = "OLDER_TF_PYTHON" in os.environ
    python = os.environ.get("OLDER_TF_PYTHON", sys.executable)
    voxels, model, small = (
        read_scan(head).array,
        CarotidModel(open_run(None)),
        warmup_requests(bundled_export),
    )
    networks = model.networks
    requests = {f"{name}/{key}": value for name in [*networks, "about"] for key, value in small[name].items()}
    requests |= {f"{name}/volumes": voxels[None] for name in ("serving_default", "volume")}
    requests |= {
        "window/head_bytes": to_bytes(voxels, model.constants.headroom),
        "window/head_shape": [voxels.shape],
    }
    paths = [tmp_path / "requests.npz", tmp_path / "answers.npz"]
    np.savez(paths[0], **requests)
    subprocess.run([python, Path(__file__).with_name("bare_session.py"), bundled_export, *paths], check=True)

    answers = load_arrays(paths[1])
    assert (answers["tensorflow"] != tf.__version__) == older
    assert answers["about/description_bytes"].tobytes() == (bundled_export / DESCRIPTION).read_bytes().strip()
    segmented, (window, corner) = read_scan(head.parent / "local/head_probseg.nii.gz").array, model(voxels)
    assert answers["window/corner"].tolist() == [corner.tolist()]
    for found, expected in [
        (answers["serving_default/probabilities"][0], segmented),
        (answers["volume/probabilities"][0], segmented),
        (answers["window/window_bytes"].view("<f4").reshape(window.shape), window),
        *(
            (answers[f"{name}/{each.output_name}"], each.predictor(*small[name].values()))
            for name, each in networks.items()
        ),
    ]:
        assert np.abs(expected).max() > 0.05
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_declared_network_may_take_and_give_any_shapes_and_values(random_run, tmp_path, monkeypatch):
    image = keras.Input((4, 6, 2))
    dense = keras.layers.Dense(3, bias_initializer=keras.initializers.Constant([-70, 0, 900]))
    pose = Predictor(keras.Model(image, dense(keras.layers.Flatten()(image))))
    start = CarotidModel.__init__

    def with_pose(model, run, adapt):
        start(model, run, adapt)
        model.networks["pose"] = Network(lambda: adapt(pose), lambda: noise(1, 4, 6, 2))

    monkeypatch.setattr(CarotidModel, "__init__", with_pose)
    model, batch = open_model(WORKFLOW, export(random_run.path, tmp_path)), noise(5, 4, 6, 2) - 0.5
    kernel, bias = dense.get_weights()
    assert model.networks == ("slices", "locator", "pose")
    np.testing.assert_allclose(model.predict("pose", batch), batch.reshape(5, -1) @ kernel + bias, atol=1e-3)


def weakened(predictor, with_graph=signatures.with_graph):
    traced = with_graph(predictor)
    return replace(traced, graph=lambda batch: 0.95 * traced.graph(batch))


@pytest.mark.parametrize(
    ("run", "part", "spoilt", "caught"),
    [
        (
            "ica",
            "with_graph",
            weakened,
            ["serving_default", "window", "slices_raw", "locator_raw", "student_raw"],
        ),
        ("wall", "_finite", lambda voxels: voxels[::-1], ["serving_default"]),
        ("pvs", "with_graph", weakened, ["serving_default", "unet_raw"]),
    ],
)
def test_a_spoilt_export_is_caught(tmp_path, monkeypatch, run, part, spoilt, caught):
    monkeypatch.setattr(signatures, part, spoilt)
    with pytest.raises(CarotidError, match="failed the check") as failure:
        export(FIXTURES / "format_2" / run, tmp_path)
    assert re.findall(r"signature (\w+) differs", str(failure.value)) == caught
    assert not list(tmp_path.iterdir())


def write_marker(draft, text="graph"):
    draft.mkdir()
    (draft / "saved_model.pb").write_text(text)


def test_versions_count_on_from_the_highest_and_appear_whole(tmp_path):
    def write(draft):
        write_marker(draft)
        assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["10", "2nd try", "9"]

    for name in ("9", "10", "2nd try"):
        write_marker(tmp_path / name)
    assert find_export(tmp_path) == tmp_path / "10"
    assert add_version(tmp_path, write) == find_export(tmp_path) == tmp_path / "11"
    assert find_export(tmp_path / "9") == tmp_path / "9"
    assert find_export(tmp_path / "missing") is None


def test_two_exports_that_want_one_number_get_two(tmp_path, monkeypatch):
    together, rename = threading.Barrier(2, timeout=30), Path.rename

    def rename_together(draft, version):
        if version.name == "1":
            together.wait()
        return rename(draft, version)

    monkeypatch.setattr(Path, "rename", rename_together)
    with ThreadPoolExecutor(2) as pool:
        versions = list(pool.map(lambda text: add_version(tmp_path, lambda to: write_marker(to, text)), "ab"))
    assert [(version / "saved_model.pb").read_text(encoding="utf-8") for version in versions] == ["a", "b"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "2"]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x + 1, "serving_default differs from the source model"),
        (lambda x: tf.py_function(lambda x: x, [x], tf.float32), "cannot run EagerPyFunc"),
        (tf.function(lambda x: x * 1, jit_compile=True), "compiled by XLA"),
    ],
)
def test_an_export_that_fails_its_check_is_not_published(random_run, tmp_path, monkeypatch, graph, message):
    signature = Signature(
        lambda x: {"y": graph(x)},
        {"x": tf.TensorSpec([None])},
        {"x": noise(1)},
        lambda out: out["y"] == noise(1),
    )
    monkeypatch.setattr(
        "carotid_tf.serving.export.signatures_of", lambda *_: ({"serving_default": signature}, "")
    )
    with pytest.raises(CarotidError, match=message):
        export(random_run.path, tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_command_names_a_wrong_run_or_base(random_run, random_export, tmp_path):
    (tmp_path / "file").touch()
    wall = shutil.copytree(random_export, tmp_path / "walls" / "1")
    (wall / DESCRIPTION).write_text('{"format": 1, "workflow": "wall", "model": "a"}')
    for run, base, message in [
        (tmp_path, tmp_path / "new", "is not a run folder"),
        (random_run.path, tmp_path / "file", "file: cannot be written"),
        (random_run.path, random_export, "is a version itself"),
        (random_run.path, wall.parent, "holds a model of the wall workflow"),
    ]:
        result = CliRunner().invoke(main, ["export", str(run), "-o", str(base)])
        assert (result.exit_code, result.stdout) == (1, "")
        assert message in result.stderr
    assert not (tmp_path / "new").exists()


def test_an_export_has_its_runs_identity_and_constants(random_run, random_export):
    model = open_model(WORKFLOW, random_export)
    assert model.identity == random_run.identity()
    assert model.constants == random_run.constants(IcaConstants) != IcaConstants()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (DESCRIPTION, None, "is not an export of carotid-tf"),
        (DESCRIPTION, b"[]", "description is damaged"),
        (DESCRIPTION, b'{"format": 99}', "upgrade carotid-tf"),
        ("saved_model.pb", b"cut short", "is damaged"),
        ("variables/variables.data-00000-of-00001", b"cut short", "is damaged"),
        ("variables/variables.index", None, "is damaged"),
    ],
)
def test_a_damaged_export_is_named(random_export, tmp_path, file, content, message):
    copy = shutil.copytree(random_export, tmp_path / "7")
    (copy / file).write_bytes(content) if content else (copy / file).unlink()
    with pytest.raises(CarotidError, match=f"7: .*{message}") as failure:
        open_model(WORKFLOW, copy)(noise(9, 9, 9))
    assert "\n" not in str(failure.value)


def test_the_shipped_configuration_fits_together_and_listens_on_loopback_only():
    folder = files("carotid_tf.configs") / "serving"
    models = text_format.Parse((folder / "models.config").read_text(encoding="utf-8"), ModelServerConfig())
    assert [(one.name, one.base_path) for one in models.model_config_list.config] == [
        ("carotid", "/models/carotid")
    ]
    (service,) = yaml.safe_load((folder / "compose.yaml").read_text(encoding="utf-8"))["services"].values()
    assert service["ports"] == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    assert "--model_config_file=/config/models.config" in service["command"]
