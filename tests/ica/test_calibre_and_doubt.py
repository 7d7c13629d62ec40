"""The bundled model's second stage, its pose network and its expected Dice."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from carotid_tf import segment_scan
from carotid_tf.imaging.artefacts import with_blur, with_noise
from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.resample import resample
from carotid_tf.measure.overlap import score_carotids


@pytest.fixture(scope="module")
def phantom(plain_phantom):
    return plain_phantom


@pytest.fixture(scope="module")
def found(phantom):
    return segment_scan(phantom.scan)


def scored_volume(mask, truth):
    return np.count_nonzero(mask.array[truth.array != 3])


def test_blood_far_brighter_than_fat_is_not_drawn_wider(phantom, found):
    """Clipped at the brightest tissue, its blurred edge would lie most of a voxel farther out."""
    lumen = ndimage.gaussian_filter(np.float32(phantom.truth.array % 3 > 0), 0.5)
    mask = segment_scan(phantom.scan.with_array(phantom.scan.array + 350 * lumen))
    assert scored_volume(mask, phantom.truth) == pytest.approx(scored_volume(found, phantom.truth), rel=0.1)


@pytest.mark.parametrize(
    "motion", [rigid_motion([0.75, 0, 0], np.zeros(3), np.zeros(3)), np.diag([0.7, 0.7, 0.7, 1])]
)
def test_a_nodding_or_small_head_is_posed_first(phantom, found, motion):
    moved = segment_scan(resample(phantom.scan.moved(motion), phantom.scan.grid))
    truth = resample(phantom.truth.moved(motion), phantom.scan.grid)
    assert score_carotids(moved, truth)["overall"]["dice"] > 0.75
    lengths_mm = [result.sidecar["LengthCovered_mm"]["left"] for result in (moved, found)]
    assert lengths_mm[0] / lengths_mm[1] == pytest.approx(np.cbrt(np.linalg.det(motion)), rel=0.15)


def test_a_spoilt_head_expects_less_and_is_flagged(phantom, found):
    rng = np.random.default_rng(0)
    spoilt = segment_scan(with_noise(with_blur(phantom.scan, 0.9, rng), 0.8, rng))
    assert found.flags == [] and min(found.sidecar["ExpectedDice"].values()) > 0.85
    assert max(spoilt.sidecar["ExpectedDice"].values()) < 0.8
    assert any(flag.endswith("_doubtful") for flag in spoilt.flags)


def test_the_doubt_lies_where_the_image_fails(phantom):
    heights_mm = phantom.scan.grid.points_mm[..., 2]
    gone = ndimage.binary_dilation(phantom.truth.array == 2, iterations=5) & (np.abs(heights_mm + 21) < 7)
    doubtful = segment_scan(phantom.scan.with_array(np.where(gone, 80, phantom.scan.array))).sidecar[
        "Doubtful"
    ]
    (stretch,) = doubtful["right"]
    assert "left" not in doubtful
    assert [stretch["start_mm"][2], stretch["end_mm"][2]] == pytest.approx([-28, -14], abs=6)


def test_a_run_with_no_assessor_expects_nothing(phantom):
    sidecar = segment_scan(phantom.scan, Path(__file__).parents[1] / "fixtures/format_1/ica").sidecar
    assert (sidecar["ExpectedDice"], sidecar["Doubtful"]) == ({"left": None, "right": None}, {})
