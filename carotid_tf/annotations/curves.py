"""What centerline and contour files have in common: JSON of points, or Slicer's curves."""

from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from scipy.interpolate import CubicSpline

from carotid_tf.annotations.markups import MAX_MEGABYTES, Markup, markup_files, read_markups
from carotid_tf.annotations.text import read_text
from carotid_tf.errors import CarotidError
from carotid_tf.vessel.polyline import arc_length_mm

SAMPLES_PER_SEGMENT = 10  # As Slicer draws.
DENSE_POINTS = 100  # A curve with this many control points is smooth as it is.

Coordinate = Annotated[float, Field(ge=-1e5, le=1e5)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Content = TypeVar("Content")


def is_slicer(path: Path) -> bool:
    return path.is_dir() or '"markups"' in read_text(path, MAX_MEGABYTES)


def read_curves(path: Path, kind: str) -> list[Markup]:
    """The markups of Slicer's type `kind`, in a file or a folder."""
    curves = [markup for file in markup_files(path) for markup in read_markups(file) if markup.kind == kind]
    if not curves:
        raise CarotidError(f"{path}: holds no Slicer markup of the type {kind}")
    return curves


def read_json(path: Path, kind: type[Content], description: str) -> Content:
    try:
        return TypeAdapter(kind).validate_json(read_text(path, MAX_MEGABYTES))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        raise CarotidError(f"{path}: is not {description}: {cause}") from error


def without_repeats(points_mm: np.ndarray, closed: bool = False) -> np.ndarray:
    """Less each point that repeats the one before, and a closed curve's last if it repeats the first."""
    moved = np.linalg.norm(points_mm - np.roll(points_mm, -1, axis=0), axis=1) > 1e-6
    moved[-1:] |= not closed
    return points_mm[moved]


def spline(control_points_mm: np.ndarray, closed: bool = False) -> np.ndarray:
    """The smooth curve that Slicer shows through control points. A polygon would cut its corners."""
    points_mm = without_repeats(control_points_mm, closed)
    if not 2 < len(points_mm) < DENSE_POINTS:
        return points_mm
    knots_mm = np.vstack([points_mm, points_mm[:1]]) if closed else points_mm
    along_mm = arc_length_mm(knots_mm)
    stations_mm = np.linspace(0, along_mm[-1], SAMPLES_PER_SEGMENT * len(points_mm), endpoint=not closed)
    return CubicSpline(along_mm, knots_mm, bc_type="periodic" if closed else "natural")(stations_mm)
