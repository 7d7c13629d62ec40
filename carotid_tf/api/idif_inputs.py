"""The carotids that a PET's input function is read in."""

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.arteries import artery_volumes_mm3
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.vessel.sides import NOT_SCORED


def arteries_of(head: Scan, mask: LabelMap | None) -> LabelMap:
    """The given mask, checked against its head, or else the bundled model's `Segmentation`."""
    if mask is None:
        from carotid_tf.api.segment import segment_scan

        return segment_scan(head)
    mask = mask.with_array(mask.array * (mask.array != NOT_SCORED))
    if not any(artery_volumes_mm3(mask).values()):
        raise CarotidError("is empty")
    if head.grid.contains(labelled_points_mm(mask)).mean() < 0.5:
        raise CarotidError("lies outside the T1; it must be in the T1's space")
    return mask
