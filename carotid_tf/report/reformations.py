"""A curved surface through a scan as a page draws it: a picture, with contours and spans to lay over it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from skimage.measure import approximate_polygon, find_contours

from carotid_tf.engine.workflow import Reformation
from carotid_tf.imaging.resample import values_at
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.report.crop import shares_of, to_grey
from carotid_tf.report.page import css_colour, embedded

CONTOUR_TOLERANCE_PIXELS = 0.1


def describe_reformations(scan: Scan, views: Sequence[Reformation], viewed: Grid) -> list[dict[str, Any]]:
    """All have the same grey scale. Whatever lies outside `viewed`, the viewer's grid, is black."""
    if not views:
        return []
    values = [values_at(scan, view.points_mm) for view in views]
    window = np.percentile(np.concatenate(values, axis=None), [1, 99])
    return [
        _describe(view, to_grey(own, *window) * viewed.contains(view.points_mm), viewed)
        for view, own in zip(views, values, strict=True)
    ]


def _describe(view: Reformation, grey: np.ndarray, viewed: Grid) -> dict[str, Any]:
    """Lengths are from the picture's top left."""
    middle_mm = view.points_mm[len(grey) // 2, ::-1]
    pixel_mm = float(np.linalg.norm(np.diff(middle_mm, axis=0), axis=1).mean())
    width_mm, height_mm = (round(pixel_mm * count, 2) for count in grey.shape)
    return {
        "title": view.title,
        "image": embedded(Image.fromarray(np.rot90(grey))),
        "width_mm": width_mm,
        "height_mm": height_mm,
        "middle": shares_of(viewed, middle_mm).round(3).tolist(),
        "outlines": [
            {
                "colour": css_colour(LABEL_COLOURS[label]),
                "path": _path(values_at(field, view.points_mm), pixel_mm),
            }
            for label, field in view.outlines.items()
        ],
        "spans": [
            {
                "name": span.name,
                "is_warning": span.is_warning,
                "top_mm": round(height_mm - span.end_mm, 2),
                "bottom_mm": round(height_mm - span.start_mm, 2),
            }
            for span in view.spans
        ],
    }


def _path(field: np.ndarray, pixel_mm: float) -> str:
    """Where a field [across, up] crosses one half, as an SVG path."""
    lines = (
        approximate_polygon(line, CONTOUR_TOLERANCE_PIXELS) for line in find_contours(field[:, ::-1], 0.5)
    )
    return "".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in (line + 0.5) * pixel_mm) for line in lines)
