import numpy as np
import pytest
from scipy.stats import ncx2

from carotid_tf.imaging.volume import Grid
from carotid_tf.pet.convergence import Osem
from carotid_tf.pet.correct import correct
from carotid_tf.pet.lumen import Lumen, as_fwhm
from carotid_tf.pet.series import Series
from carotid_tf.phantoms.pet_scanner import ITERATIONS, SOURCE_SHARE, SUBSETS, Scanner

BLOOD, TISSUE = np.array([[40_000, 12_000, 6000], [1500, 2500, 2500]])


def test_what_osem_leaves_of_a_faint_vessel_is_made_up():
    grid = Grid.centred([97, 97, 13], 2 * np.eye(3))
    x, y, _ = np.moveaxis(grid.points_mm[:, :, :1], -1, 0)
    water, variance = np.hypot(x, y) < 80, (SOURCE_SHARE * 6) ** 2 / (8 * np.log(2))
    vessel = ncx2.cdf(2.3**2 / variance, 2, ((x - 30) ** 2 + y**2) / variance)
    scanner = Scanner(np.hypot(x, y)[..., 0] < 88, water, 6, 2)
    activities = [
        tissue * water + (blood - tissue) * vessel for blood, tissue in zip(BLOOD, TISSUE, strict=True)
    ]
    frames = np.stack(
        [scanner.scan(activity, scanner.measured, 60, None) for activity in activities], axis=-1
    )
    duration_s = np.array([20.0, 500, 2000])
    whole = Series(
        frames.repeat(13, 2), grid.affine, duration_s.cumsum() - duration_s, duration_s, duration_s
    )
    fine_mm = Grid.centred([12, 12, 100], 0.45 * np.eye(3), [30, 0, 0]).points_mm.reshape(-1, 3)
    lumen = Lumen(fine_mm[np.hypot(fine_mm[:, 0] - 30, fine_mm[:, 1]) < 2.3], 0.45**3)
    part = whole.around(lumen.points_mm, 14)
    assert correct(part, lumen, as_fwhm(6), None).corrected[-1] < 0.9 * BLOOD[-1]
    made_up = correct(part, lumen, as_fwhm(6), Osem(ITERATIONS * SUBSETS, whole))
    assert made_up.corrected == pytest.approx(BLOOD, rel=0.08)
