"""Points joined by straight steps: a centerline's, or a contour's."""

import numpy as np
from scipy import ndimage


def arc_length_mm(points_mm: np.ndarray) -> np.ndarray:
    """The distance along a polyline from its start to each of its points."""
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points_mm[:, :3], axis=0), axis=1))])


def evenly_spaced(points_mm: np.ndarray, step_mm: float) -> np.ndarray:
    """The polyline with points about `step_mm` apart. Columns after x, y and z are carried along."""
    along_mm = arc_length_mm(points_mm)
    stations_mm = np.linspace(0, along_mm[-1], max(round(along_mm[-1] / step_mm), 1) + 1)
    return np.column_stack([np.interp(stations_mm, along_mm, column) for column in points_mm.T])


def runs(flags: np.ndarray) -> list[slice]:
    """Each unbroken stretch of points whose flag is set."""
    return [part for (part,) in ndimage.find_objects(ndimage.label(flags)[0])]
