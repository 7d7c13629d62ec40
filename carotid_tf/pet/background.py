"""The activity round an artery: a value for each voxel, flat but for its edges, and then blurred."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from carotid_tf.imaging.volume import Scan
from carotid_tf.pet.lumen import FWHM_PER_SIGMA, Lumen

STIFFNESS_MM2 = 1.5  # The weight of the background's squared gradient, where it is flat and faint.
EDGE_PER_MM = 0.02  # A gradient above this share of the blood's activity counts as an edge.
EDGE_ROUNDS, EDGE_STEPS = 3, 30  # Finding the edges needs only a rough fit.


def background_of(image: Scan, lumen: Lumen, fwhm_mm: np.ndarray) -> "Background":
    """The model round a lumen, with the edges that an image shows, as at a vein or the brain."""
    seen = image.array != 0
    artery = lumen.image(image.grid, fwhm_mm) * seen
    outside = 1 - np.minimum(lumen.image(image.grid, 0), 1)
    model = Background(image.grid.spacing_mm, fwhm_mm, outside, (1 - artery) * seen)
    imitation = activity = np.zeros_like(artery)
    for _ in range(EDGE_ROUNDS):
        imitation = model.fit(artery, imitation, EDGE_STEPS)
        weights = artery - model.image(imitation)
        blood = float(np.vdot(weights, image.array) / np.vdot(weights, artery))
        activity = model.fit(image.array - blood * artery, activity, EDGE_STEPS)
        model.loosen(activity / blood)
    return model


class Background:
    """Penalised least squares for the activity outside the lumen."""

    def __init__(
        self, spacing_mm: np.ndarray, fwhm_mm: np.ndarray, outside: np.ndarray, flat: np.ndarray
    ) -> None:
        """`outside` is each voxel's share outside the lumen; `flat` is how a background of 1 must look."""
        self.spacing_mm = spacing_mm.tolist()
        self.blurs = list(map(_blur_matrix, outside.shape, spacing_mm, fwhm_mm))
        self.outside = outside
        self.gain = flat / np.maximum(self._blur(outside), 1e-3)
        self.stiffness_mm2 = np.full_like(outside, STIFFNESS_MM2 / 10)

    def image(self, background: np.ndarray) -> np.ndarray:
        return self.gain * self._blur(self.outside * background)

    def fit(self, image: np.ndarray, start: np.ndarray, steps: int) -> np.ndarray:
        """The background that best explains an image."""
        links = [
            np.minimum(np.delete(self.stiffness_mm2, 0, axis), np.delete(self.stiffness_mm2, -1, axis))
            / step_mm**2
            for axis, step_mm in enumerate(self.spacing_mm)
        ]

        def normal_equations(flattened: np.ndarray) -> np.ndarray:
            background = flattened.reshape(image.shape)
            result = self._project_back(self.image(background))
            for axis, link in enumerate(links):
                pull = np.moveaxis(link * np.diff(background, axis=axis), axis, 0)
                np.moveaxis(result, axis, 0)[1:] += pull
                np.moveaxis(result, axis, 0)[:-1] -= pull
            return result.ravel()

        system = LinearOperator((image.size, image.size), normal_equations, dtype=np.float32)
        solution, _ = cg(system, self._project_back(image).ravel(), start.ravel(), rtol=1e-6, maxiter=steps)
        return solution.reshape(image.shape)

    def unexplained(self, image: np.ndarray, steps: int) -> np.ndarray:
        """The part of an image that no background can imitate."""
        return image - self.image(self.fit(image, np.zeros_like(image), steps))

    def loosen(self, relative_background: np.ndarray) -> None:
        """Make a jump cost only its logarithm (the Lorentzian penalty), and let bright tissue vary more."""
        squared_gradient = np.square(np.gradient(relative_background, *self.spacing_mm)).sum(axis=0)
        self.stiffness_mm2 = STIFFNESS_MM2 / (1 + squared_gradient / EDGE_PER_MM**2)
        self.stiffness_mm2 /= 1 + np.maximum(relative_background, 0) ** 2

    def _project_back(self, image: np.ndarray) -> np.ndarray:
        return self.outside * self._blur(self.gain * image)

    def _blur(self, image: np.ndarray) -> np.ndarray:
        first, second, third = self.blurs
        return second @ (first @ image.reshape(len(image), -1)).reshape(image.shape) @ third


def _blur_matrix(size: int, step_mm: float, fwhm_mm: float) -> np.ndarray:
    """A Gaussian blur along one axis. On a crop this small, a product is faster than a filter."""
    sigmas = np.subtract.outer(np.arange(size), np.arange(size)) * step_mm * FWHM_PER_SIGMA / fwhm_mm
    matrix = np.where(np.abs(sigmas) < 5, np.exp(-(sigmas**2) / 2), 0)
    return (matrix / matrix[size // 2].sum()).astype(np.float32)
