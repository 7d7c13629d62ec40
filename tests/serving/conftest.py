import os
import shutil
import socket
import subprocess
import time

import keras
import pytest

from carotid_tf import export, segment
from carotid_tf.engine.arrays import save_arrays
from carotid_tf.engine.run import start_run
from carotid_tf.engine.weights import weights_of
from carotid_tf.errors import CarotidError
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.write import write_volume
from carotid_tf.networks.light_unet import light_unet
from carotid_tf.networks.res_unet import res_unet
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.serving.client import connect

WIDTHS = [4, 8]


@pytest.fixture(scope="session")
def random_run(tmp_path_factory):
    """An untrained run without a student, whose locator accepts anything."""
    overrides = ["folds=2", "student=null", f"network.widths={WIDTHS}", f"locator.widths={WIDTHS}"]
    recipe = IcaRecipe.load("default", overrides)
    keras.utils.set_random_seed(0)
    with start_run(
        tmp_path_factory.mktemp("random"), "ica", recipe, IcaConstants(mask_level=0.3), window=[48, 32, 27]
    ) as run:
        weights = weights_of(light_unet(WIDTHS))
        save_arrays(run.model / "locator.npz", weights | {"head/bias": weights["head/bias"] + 9})
        for fold in range(2):
            save_arrays(run.model / f"fold_{fold}.npz", weights_of(res_unet(WIDTHS, 0)))
    return run


@pytest.fixture(scope="session")
def random_export(random_run, tmp_path_factory):
    return export(random_run.path, tmp_path_factory.mktemp("exports") / "modèle one")


@pytest.fixture(scope="session")
def bundled_export(tmp_path_factory):
    return export(out=tmp_path_factory.mktemp("exports") / "carotid")


@pytest.fixture(scope="session", params=["loopback", "real"])
def bundled_urls(request):
    """The REST and gRPC URLs of a server that holds the bundled model."""
    if request.param == "loopback":
        from serving.loopback import Loopback

        with Loopback({1: request.getfixturevalue("bundled_export")}) as server:
            yield list(server.urls.values())
    elif urls := os.environ.get("TF_SERVING_URLS"):
        yield urls.split()
    elif program := shutil.which("tensorflow_model_server"):
        yield from real_server(program, request.getfixturevalue("bundled_export").parent)
    else:
        pytest.skip("needs tensorflow_model_server on PATH, or TF_SERVING_URLS")


def real_server(program, base):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        rest, grpc = one.getsockname()[1], other.getsockname()[1]
    flags = [f"--port={grpc}", f"--rest_api_port={rest}", "--model_name=carotid", f"--model_base_path={base}"]
    with subprocess.Popen([program, *flags]) as process:
        try:
            for _ in range(20):
                try:
                    connect(f"http://127.0.0.1:{rest}", WORKFLOW)
                    break
                except CarotidError:
                    time.sleep(1)
            yield [f"http://127.0.0.1:{rest}", f"grpc://127.0.0.1:{grpc}"]
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def head(phantom, tmp_path_factory):
    path = tmp_path_factory.mktemp("head") / "head.nii"
    write_volume(phantom.scan, path)
    return path


@pytest.fixture(scope="session")
def local_mask(head):
    return read_labels(segment(head, head.parent / "local", probabilities=True).masks[head]).array
