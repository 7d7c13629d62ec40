"""Drawing a curved surface through a scan, with the contours that cross it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from carotid_tf.engine.workflow import Reformation
from carotid_tf.imaging.resample import canonical_grid, values_at
from carotid_tf.imaging.volume import Scan
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.report.crop import grey_levels
from carotid_tf.report.pictures import caption, enlarge, side_by_side

FINE_MM = 0.3  # Finer than a black-blood scan, so that resampling blurs no wall.


def draw_reformations(scan: Scan, views: Sequence[Reformation]) -> Image.Image:
    return side_by_side([_draw(scan, view) for view in views])


def _draw(scan: Scan, view: Reformation) -> Image.Image:
    fine = canonical_grid(scan.grid, FINE_MM)
    grey = grey_levels(scan, fine.crop(fine.around(view.points_mm, FINE_MM)))
    picture = enlarge(values_at(grey, view.points_mm)).convert("RGB")
    for label, field in view.outlines.items():
        inside = np.asarray(enlarge(values_at(field, view.points_mm).clip(0, 1) * 255)) > 127
        picture.paste(LABEL_COLOURS[label], mask=Image.fromarray(ndimage.binary_dilation(inside) & ~inside))
    return caption(picture, view.title, "  ")
