"""How well a mask agrees with a reference. The binary scores take boolean arrays, 2D or 3D.

Two empty masks agree fully. When only one is empty, the distances are infinite.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree

from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.regions import bounding_region
from carotid_tf.vessel.sides import NOT_SCORED, SIDES

Scores = dict[str, dict[str, float]]


def dice(prediction: np.ndarray, reference: np.ndarray) -> float:
    """Twice the overlap over the two sizes, which is also the voxel F1."""
    sizes = np.count_nonzero(prediction) + np.count_nonzero(reference)
    return _share(2 * np.count_nonzero(prediction & reference), sizes)


def iou(prediction: np.ndarray, reference: np.ndarray) -> float:
    return _share(np.count_nonzero(prediction & reference), np.count_nonzero(prediction | reference))


def mean_iou(prediction: np.ndarray, reference: np.ndarray, scored_voxels: int) -> float:
    """The mean of the foreground's and the background's IoU, in an image of `scored_voxels`."""
    both, either = np.count_nonzero(prediction & reference), np.count_nonzero(prediction | reference)
    return (_share(both, either) + _share(scored_voxels - either, scored_voxels - both)) / 2


def cluster_f1(prediction: np.ndarray, reference: np.ndarray) -> float:
    """F1 over connected clusters (corners join), each of which counts if it touches the other mask."""
    precision, recall = _share_touched(prediction, reference), _share_touched(reference, prediction)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def surface_distances(
    prediction: np.ndarray, reference: np.ndarray, spacing_mm: ArrayLike, unscored: np.ndarray | None = None
) -> dict[str, float]:
    """`hausdorff_mm`, `hd95_mm` (the larger of the two directions') and `mean_surface_mm` (both pooled).

    They run between the centres of the masks' outermost voxels. A face on `unscored` is no surface.
    """
    unscored = np.zeros_like(reference) if unscored is None else unscored
    ours, theirs = (_surface_ijk(mask, unscored) * np.asarray(spacing_mm) for mask in (prediction, reference))
    if not len(ours) or not len(theirs):
        distance_mm = math.inf if len(ours) or len(theirs) else 0.0
        return dict.fromkeys(("hausdorff_mm", "hd95_mm", "mean_surface_mm"), distance_mm)
    directions_mm = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    pooled_mm = np.concatenate(directions_mm)
    return {
        "hausdorff_mm": float(pooled_mm.max()),
        "hd95_mm": max(float(np.percentile(distances_mm, 95)) for distances_mm in directions_mm),
        "mean_surface_mm": float(pooled_mm.mean()),
    }


def score_carotids(prediction: LabelMap, reference: LabelMap) -> Scores:
    """Scores for `left`, `right` and `overall` (both as one class), on the reference's grid."""
    predicted, true = _on_one_crop(prediction, reference)
    unscored = true == NOT_SCORED
    scored_voxels = reference.array.size - int(np.count_nonzero(unscored))
    classes = {side: [label] for side, label in SIDES.items()} | {"overall": list(SIDES.values())}
    scores = {}
    for name, labels in classes.items():
        ours, theirs = np.isin(predicted, labels) & ~unscored, np.isin(true, labels)
        distances = surface_distances(ours, theirs, reference.grid.spacing_mm, unscored)
        scores[name] = {
            "dice": dice(ours, theirs),
            "iou": iou(ours, theirs),
            "mean_iou": mean_iou(ours, theirs, scored_voxels),
            "hd95_mm": distances["hd95_mm"],
            "mean_surface_mm": distances["mean_surface_mm"],
        }
    return scores


def score_spaces(prediction: LabelMap, reference: LabelMap) -> Scores:
    """`overall` voxel and cluster F1 of perivascular spaces, on the reference's grid."""
    ours, theirs = (labels > 0 for labels in _on_one_crop(prediction, reference))
    return {"overall": {"voxel_f1": dice(ours, theirs), "cluster_f1": cluster_f1(ours, theirs)}}


def _on_one_crop(prediction: LabelMap, reference: LabelMap) -> tuple[np.ndarray, np.ndarray]:
    predicted = resample(prediction, reference.grid).array
    region = bounding_region(np.logical_or(predicted, reference.array))
    return predicted[region], reference.array[region]


def _surface_ijk(mask: np.ndarray, unscored: np.ndarray) -> np.ndarray:
    region = bounding_region(mask, margin=1)
    interior = ndimage.binary_erosion(mask[region] | unscored[region])
    return np.argwhere(mask[region] & ~unscored[region] & ~interior) + np.array(
        [part.start for part in region]
    )


def _share_touched(mask: np.ndarray, other: np.ndarray) -> float:
    clusters, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    return _share(len(np.unique(clusters[mask & other])), count)


def _share(part: int | np.integer, whole: int | np.integer) -> float:
    return float(part / whole) if whole else 1.0
