"""Against straight vessels, whose blurred profile has a closed form."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import ncx2

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.pet.input_function import derive_input_function
from carotid_tf.pet.lumen import Lumen, as_fwhm
from carotid_tf.pet.series import Series

DURATION_S = np.array([15.0, 30, 60, 600, 1200])
BLOOD, VEIN, TISSUE = np.array([[0, 90, 45, 20, 12], [0, 30, 55, 21, 12], [0, 3, 5, 5, 6]], float)
TILT = Rotation.from_euler("xyz", [13, 9, 27], degrees=True).as_matrix()


def coordinates(grid):
    return np.moveaxis(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)


def series_of(fwhm_mm, voxel_mm=2.0, right=1):
    """Endless arteries at x = -20 and 20, each with a vein 2 mm behind it."""
    grid = Grid.centred(np.array([84, 48, 76]) // voxel_mm, np.eye(3) * voxel_mm)
    x, y, _ = coordinates(Grid((*grid.shape[:2], 1), grid.affine))
    variance = fwhm_mm**2 / (8 * np.log(2))

    def disc(x_mm, y_mm, radius_mm):
        return ncx2.cdf(radius_mm**2 / variance, 2, ((x - x_mm) ** 2 + (y - y_mm) ** 2) / variance)[..., None]

    arteries, veins = disc(-20, 0, 2.5) + right * disc(20, 0, 2.5), disc(-20, -8.5, 4) + disc(20, -8.5, 4)
    frames = (arteries * BLOOD + veins * VEIN + (1 - arteries - veins) * TISSUE).repeat(grid.shape[2], 2)
    return Series(
        frames.astype(np.float32), grid.affine, DURATION_S.cumsum() - DURATION_S, DURATION_S, DURATION_S
    )


@pytest.fixture(scope="module")
def mask():
    grid = Grid.centred([90, 60, 90], TILT * 0.8)
    x, y, z = coordinates(grid)
    labels = (np.hypot(np.abs(x) - 20, y) < 2.5) * (np.abs(z) < 22) * (1 + (x > 0))
    return LabelMap(labels.astype(np.uint8), grid.affine)


def shift(x=0, y=0, z=0):
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


@pytest.mark.parametrize(("fwhm_mm", "voxel_mm"), [(4, 1.5), (5.5, 3.0), (7, 2.0)])
def test_spill_out_and_spill_in_are_undone_despite_a_misalignment(mask, fwhm_mm, voxel_mm):
    result = derive_input_function(series_of(fwhm_mm, voxel_mm), mask, shift(2, 1.5), as_fwhm(fwhm_mm))
    assert result.curve.corrected @ DURATION_S == pytest.approx(BLOOD @ DURATION_S, rel=0.03)
    assert result.curve.corrected == pytest.approx(BLOOD, rel=0.06)
    assert result.curve.uncorrected[1] < 0.6 * BLOOD[1]
    assert result.fitted_fwhm_mm == pytest.approx([fwhm_mm] * 3, rel=0.1)
    assert result.t1_to_pet[:2, 3] == pytest.approx([0, 0], abs=0.4)


def test_a_lumen_keeps_its_volume_and_centre_on_a_coarse_grid():
    grid = Grid.centred([15] * 3, TILT * [2, 2, 3])
    points_mm = np.array([[0.3, -1, 2], [1.3, -1, 2]])
    image = Lumen(points_mm, 1.0).image(grid, 6)
    assert image.sum() * grid.voxel_mm3 == pytest.approx(2, rel=1e-4)
    assert np.tensordot(coordinates(grid), image, 3) / image.sum() == pytest.approx([0.8, -1, 2], abs=1e-3)


def test_a_width_may_differ_by_axis_and_includes_the_voxel():
    grid = Grid.centred([21] * 3, np.diag([2, 2, 3]))
    image = Lumen(np.array([[0.3, -1, 2]]), 1e-6).image(grid, [5, 6, 8])
    offsets_mm = np.moveaxis(grid.points_mm - [0.3, -1, 2], -1, 0)
    assert np.sqrt(8 * np.log(2) * np.tensordot(offsets_mm**2, image, 3) / image.sum()) == pytest.approx(
        [5, 6, 8], 1e-3
    )


def test_the_stated_noise_is_that_of_the_frames(mask):
    clean = series_of(5, 3.0)
    frames = np.repeat(clean.frames, 8, axis=3)
    duration_s = np.repeat(DURATION_S / 8, 8)
    noise = np.random.default_rng(0).normal(size=frames.shape) * np.sqrt(frames / duration_s)
    noisy = Series(
        (frames + noise).astype(np.float32),
        clean.affine,
        duration_s.cumsum() - duration_s,
        duration_s,
        duration_s,
    )
    curve = derive_input_function(noisy, mask, shift(), as_fwhm(5)).curve
    repeats, stated = curve.corrected[8:].reshape(4, 8), curve.noise_sd[8:].reshape(4, 8)
    assert np.mean(repeats.var(axis=1, ddof=1) / stated.mean(axis=1) ** 2) ** 0.5 == pytest.approx(
        1, abs=0.35
    )


def test_an_occluded_artery_is_left_out(mask):
    result = derive_input_function(series_of(5, right=0), mask, shift(), as_fwhm(5))
    assert result.left_out == {"right": "it does not show in the early frames"}
    assert result.curve.corrected == pytest.approx(BLOOD, rel=0.05)


def test_zeros_past_the_field_of_view_are_not_taken_for_readings(mask):
    series = series_of(5)
    series.frames[21:], series.frames[:, :, :16] = 0, 0
    result = derive_input_function(series, mask, shift(), as_fwhm(5))
    assert result.left_out == {"right": "it is outside the field of view"}
    assert result.curve.corrected == pytest.approx(BLOOD, rel=0.05)


@pytest.mark.parametrize(
    ("error", "message"),
    [(shift(z=90), "outside the PET's field of view"), (shift(20, 15), "registration failed")],
)
def test_a_mask_away_from_the_arteries_gives_no_curve(mask, error, message):
    with pytest.raises(CarotidError, match=message):
        derive_input_function(series_of(5), mask, error, as_fwhm(5))


def test_specks_are_no_arteries(mask):
    specks = mask.array.copy()
    specks[..., :43] = specks[..., 45:] = 0
    with pytest.raises(CarotidError, match="no artery of 200 mm3"):
        derive_input_function(series_of(5), mask.with_array(specks), shift(), as_fwhm(5))
