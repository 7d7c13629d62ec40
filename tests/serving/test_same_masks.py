import json
import subprocess
import sys

import numpy as np
import pytest

from carotid_tf import segment, segment_scan
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.serving.session import Servable

WITHOUT_TENSORFLOW = """
import sys
sys.modules.update(tensorflow=None, keras=None)
from carotid_tf.cli.main import main
main()
"""


def assert_same(path, local_mask):
    mask = read_labels(path).array
    for side in (1, 2):
        found, local = mask == side, local_mask == side
        assert 2 * np.sum(found & local) > 0.99 * (found.sum() + local.sum())


def assert_same_figures(folder, head):
    found, local = (
        json.loads((each / "head_dseg.json").read_bytes()) for each in (folder, head.parent / "local")
    )
    assert found["ExpectedDice"] == pytest.approx(local["ExpectedDice"], abs=0.011)  # It is rounded to 0.01.
    assert min(found["ExpectedDice"].values()) > 0.5


def test_an_export_gives_the_runs_mask(invoke, bundled_export, head, local_mask, tmp_path):
    assert invoke("segment", head, "-o", tmp_path, "--model", bundled_export.parent).exit_code == 0
    assert_same_figures(tmp_path, head)
    assert_same(tmp_path / "head_dseg.nii.gz", local_mask)


def test_rest_gives_it_without_tensorflow(bundled_urls, head, local_mask, tmp_path):
    words = ["segment", head, "-o", tmp_path, "--server", bundled_urls[0]]
    subprocess.run([sys.executable, "-c", WITHOUT_TENSORFLOW, *words], cwd=tmp_path, check=True)
    assert_same_figures(tmp_path, head)
    assert_same(tmp_path / "head_dseg.nii.gz", local_mask)


def test_grpc_gives_it(bundled_urls, head, local_mask, tmp_path):
    assert_same(segment(head, tmp_path, server=bundled_urls[1]).masks[head], local_mask)


def test_a_scan_in_memory_gets_it_from_a_server(bundled_urls, phantom, local_mask, tmp_path):
    assert_same(segment_scan(phantom.scan, server=bundled_urls[0]).save(tmp_path / "mask.nii"), local_mask)


def test_volume_gives_the_runs_probabilities_at_any_scale_and_none_in_a_blank(
    bundled_export, head, local_mask
):
    volumes = np.stack([read_scan(head).array * 16 - 64, np.zeros(local_mask.shape)])
    found, blank = Servable(bundled_export).predict("volume", {"volumes": volumes})["probabilities"]
    np.testing.assert_allclose(found, read_scan(head.parent / "local/head_probseg.nii.gz").array, atol=0.01)
    assert found.max() > 0.5
    assert not blank.any()
