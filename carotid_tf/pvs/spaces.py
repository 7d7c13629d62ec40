"""From a T1w to its spaces, on its own grid."""

from typing import Protocol

import numpy as np

from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.white_matter import find_white_matter
from carotid_tf.recipes.constants import PvsConstants

BRAIN_MARGIN_MM = 6  # Past the deep white matter: into the gyri, but short of the scalp.


class Network(Protocol):
    spacing_mm: float
    constants: PvsConstants

    def __call__(self, head: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The probabilities in and around the wanted voxels."""


def rough_brain(scan: Scan) -> LabelMap:
    hull = find_white_matter(scan).hull(BRAIN_MARGIN_MM)
    return LabelMap(hull.array.astype(np.uint8), hull.affine)


def find_spaces(scan: Scan, mask: LabelMap, network: Network) -> LabelMap:
    """0 but in the spaces, where it holds the label of `mask`."""
    head = resample(scan, canonical_grid(scan.grid, network.spacing_mm))
    probabilities = head.with_array(network(head.array, resample(mask, head.grid).array > 0))
    found = resample(probabilities, scan.grid).array > network.constants.mask_level
    return LabelMap(resample(mask, scan.grid).array * found, scan.affine, scan.forms)
