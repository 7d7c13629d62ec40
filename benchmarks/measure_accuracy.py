"""Errors of `measure` on analytic tubes with flat ends, and its CPU time a mask.

python benchmarks/measure_accuracy.py [MASK...]
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from carotid_tf.api.measure import measure_masks
from carotid_tf.imaging.volume import Grid, LabelMap
from carotid_tf.measure.calibre import trace_calibre

LENGTH_MM = 80
ALONG_MM = np.linspace(0, LENGTH_MM, 1601)
ZERO = np.zeros_like(ALONG_MM)


def helix(radius_mm, rise_mm):
    angle = ALONG_MM / np.hypot(radius_mm, rise_mm)
    return np.column_stack([radius_mm * np.cos(angle), radius_mm * np.sin(angle), rise_mm * angle])


STRAIGHT = np.column_stack([ZERO, ZERO, ALONG_MM])
NARROWING_MM = 2.5 - 1.25 * np.exp(-0.5 * ((ALONG_MM - 40) / 5) ** 2)
TUBES = {
    "straight, 5 mm": (STRAIGHT, ZERO + 2.5),
    "straight, 4 mm": (STRAIGHT, ZERO + 2),
    "arc of radius 25 mm": (helix(25, 0), ZERO + 2.5),
    "helix, bend radius 7.5 mm": (helix(6, 3), ZERO + 2.25),
    "narrowed from 5 to 2.5 mm": (STRAIGHT, NARROWING_MM),
}


def voxelise(line_mm, radius_mm, spacing_mm, random):
    """The voxels whose centres lie in the tube, on a grid turned and shifted at random."""
    axes_mm = Rotation.random(rng=random).as_matrix() * spacing_mm
    grid = Grid.centred([200] * 3, axes_mm, line_mm.mean(axis=0) + random.random(3))
    grid = grid.crop(grid.around(line_mm, 5))
    points_mm = grid.to_world(np.indices(grid.shape).reshape(3, -1).T)
    distance_mm, nearest = KDTree(line_mm).query(points_mm, distance_upper_bound=3)
    inside = (distance_mm <= radius_mm.take(nearest, mode="clip")) & (nearest % (len(line_mm) - 1) > 0)
    return LabelMap(inside.reshape(grid.shape).astype(np.uint8), grid.affine)


def errors(line_mm, radius_mm, mask):
    line = trace_calibre(mask, 1)
    true_mm = 2 * radius_mm[KDTree(line_mm).query(line.centerline.points_mm)[1]]
    return [
        np.nanmean(line.diameter_mm - true_mm),
        np.nanmin(line.diameter_mm) - 2 * radius_mm.min(),
        np.nanmax(np.abs(line.diameter_mm - true_mm)),
        100 * (line.centerline.length_mm / LENGTH_MM - 1),
        100 * (line.volume_mm3.sum() / np.trapezoid(np.pi * radius_mm**2, ALONG_MM) - 1),
    ]


def main():
    random = np.random.default_rng(0)
    print("Largest error of 10 tubes: mean, minimum and worst diameter (mm), length and volume (%)")
    found = []
    for (name, tube), spacing_mm in itertools.product(TUBES.items(), [0.7, 1.0, 1.2]):
        found += [errors(*tube, voxelise(*tube, spacing_mm, random)) for _ in range(10)]
        print(f"{name:28}{spacing_mm} mm", np.abs(found[-10:]).max(axis=0).round(2))
    print(f"Within 0.2 mm or 3%, of {len(found)}:", (np.abs(found) <= [0.2, 0.2, 0.2, 3, 3]).sum(axis=0))
    if masks := [Path(argument) for argument in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as folder:
            start_s = time.process_time()
            count = len(measure_masks(masks, Path(folder))) // 2
            print(f"{(time.process_time() - start_s) / count:.2f} CPU s a mask, over {count}")


if __name__ == "__main__":
    main()
