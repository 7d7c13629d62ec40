"""Rigid alignment of two images of one head, of any contrast, by mutual information."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import SimpleITK
from scipy import ndimage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Scan

COARSEST_MM = 6.0
COARSE_SAMPLES, FINE_SAMPLES = 8_000, 60_000
NOTHING_IN_COMMON = "the registration failed: the two images have too little in common"


def register_rigid(
    moving: Scan, fixed: Scan, finest_mm: float = 2.0, pitches_degrees: Sequence[float] = (0,)
) -> np.ndarray:
    """The 4 x 4 matrix that takes a point of `fixed` to the same place of the head in `moving`.

    So `Scan(moving.array, np.linalg.solve(matrix, moving.affine))` lies on `fixed`. The headers may come
    from different scanners: the search starts from them, from the heads' centres and from their crowns,
    the last two with the head nodded by each of `pitches_degrees`.
    """
    fine = [resample(scan, canonical_grid(scan.grid, finest_mm)) for scan in (moving, fixed)]
    coarse = [resample(scan, canonical_grid(scan.grid, COARSEST_MM)) for scan in fine]
    moving_marks_mm, fixed_marks_mm = map(_centre_and_crown_mm, coarse)
    shifts_mm = moving_marks_mm - fixed_marks_mm
    trials = []
    for pitch, shift_mm in [(0, np.zeros(3)), *product(np.radians(pitches_degrees), shifts_mm)]:
        start = SimpleITK.Euler3DTransform(fixed_marks_mm[0].tolist(), pitch, 0, 0, shift_mm.tolist())
        with suppress(CarotidError):
            trials.append((_optimise(start, coarse[0], coarse[1], COARSE_SAMPLES), start))
    if not trials:
        raise CarotidError(NOTHING_IN_COMMON)
    transform = min(trials, key=lambda trial: trial[0])[1]
    _optimise(transform, fine[0], fine[1], FINE_SAMPLES)
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    matrix[:3, 3] = transform.TransformPoint((0, 0, 0))
    return matrix


def _centre_and_crown_mm(scan: Scan) -> np.ndarray:
    """The crown does not move with the amount of neck in the image."""
    points_mm = scan.grid.to_world(np.argwhere(scan.array >= scan.array.mean()))
    centre_mm = points_mm.mean(axis=0)
    return np.array([centre_mm, [*centre_mm[:2], np.percentile(points_mm[:, 2], 99)]])


def _optimise(transform: SimpleITK.Euler3DTransform, moving: Scan, fixed: Scan, samples: int) -> float:
    """Improve `transform` in place, and return its cost."""
    step_mm = float(fixed.grid.spacing_mm[0])
    method = SimpleITK.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(samples / fixed.array.size, 0.3), seed=1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(SimpleITK.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(step_mm / 2, step_mm / 200, 100, 0.6, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(_to_itk(fixed), _to_itk(moving))
    except RuntimeError as error:
        raise CarotidError(NOTHING_IN_COMMON) from error
    return float(method.GetMetricValue())


def _to_itk(scan: Scan) -> SimpleITK.Image:
    """Both images keep RAS coordinates, which is all the same to ITK."""
    smooth = ndimage.gaussian_filter(scan.array.astype(np.float32), 0.5)
    clipped = np.minimum(
        smooth, np.percentile(smooth[::2, ::2, ::2], 99.8)
    )  # Hot spots would use up the bins.
    image = SimpleITK.GetImageFromArray(clipped.T)
    image.SetSpacing(scan.grid.spacing_mm.tolist())
    image.SetDirection((scan.affine[:3, :3] / scan.grid.spacing_mm).ravel().tolist())
    image.SetOrigin(scan.affine[:3, 3].tolist())
    return image
