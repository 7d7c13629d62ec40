"""How wide an artery is, from the image round its centerline."""

import numpy as np
from scipy import ndimage

from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.sections import polar_offsets_mm
from carotid_tf.vessel.tube import Tube

RAYS = 16  # About one for each mm of a lumen's rim.
RELATIVE_RADII = np.linspace(0.4, 1.55, 26)  # Past the flow's core, and short of the bone and the vein.
PROFILE_SMOOTHING = (4, 2)  # Against noise: in points along the line, and in steps of `RELATIVE_RADII`.
# A T1 scan shows the wall's place only roughly, so the expected radius keeps the greater weight.
IMAGE_WEIGHT = 0.35


def tube_on_image(centerline_mm: np.ndarray, image: Scan, expected_mm: float) -> Tube:
    """A tube whose radius is drawn from `expected_mm` towards the edge of the lumen, bright or dark."""
    radii_mm = expected_mm * RELATIVE_RADII
    rings = values_at(image, Centerline(centerline_mm).cross_sections_mm(polar_offsets_mm(radii_mm, RAYS)))
    profiles = ndimage.gaussian_filter(rings.mean(axis=1), PROFILE_SMOOTHING)
    edge = np.abs(np.gradient(profiles, axis=1)).mean(axis=0)
    seen_mm = np.average(radii_mm, weights=(edge - edge.min()) ** 2 + 1e-12)
    return Tube.about(centerline_mm, expected_mm + IMAGE_WEIGHT * (seen_mm - expected_mm))
