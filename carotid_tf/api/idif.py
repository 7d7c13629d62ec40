"""An image-derived input function for a dynamic PET."""

from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.files import drafts_in
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.arteries import artery_volumes_mm3
from carotid_tf.measure.mask_files import read_carotids
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.outputs.ledger import open_ledger
from carotid_tf.pet.blood import is_derived, plan_files, write_blood
from carotid_tf.pet.input_function import SURROUNDINGS_MM, derive_input_function
from carotid_tf.pet.lumen import check_fwhm
from carotid_tf.pet.series import StoredSeries, open_series
from carotid_tf.progress import say
from carotid_tf.vessel.sides import NOT_SCORED

INHERITED_KEYS = ("TimeZero", "ImageDecayCorrected", "ImageDecayCorrectionTime")


@scoped_settings
def idif(
    pet: str | Path,
    t1: str | Path,
    fwhm_mm: float,
    out: str | Path,
    mask: str | Path | None = None,
    aligned: bool = False,
    recording: str = "idif",
    threads: int | None = None,
) -> Path:
    """Write the whole-blood curve of the carotids as a PET-BIDS blood file, and return its path.

    `pet` is a 4D NIfTI with its BIDS sidecar. Without `mask`, the bundled model segments `t1`.
    `aligned` skips the registration of the head, but not the refinement on the arteries.
    A table of the other curves, a plot and a report go beside the blood file.
    """
    pet, t1 = Path(pet), Path(t1)
    problems = Problems()
    with problems.gather():
        check_fwhm(fwhm_mm)
    with problems.gather():
        files = plan_files(pet, Path(out), recording)
    with problems.gather():
        stored = open_series(pet)
    with problems.gather():
        head = read_scan(t1)
    with problems.gather():
        arteries = read_carotids(Path(mask)) if mask else None
    problems.raise_any()

    with naming(mask or t1):
        arteries = arteries_of(head, arteries)
    t1_to_pet = np.eye(4) if aligned else _register(stored, head)
    series = stored.around(apply_affine(t1_to_pet, labelled_points_mm(arteries)), SURROUNDINGS_MM)
    with naming(pet):
        result = derive_input_function(series, arteries, t1_to_pet, fwhm_mm)
    origin = {
        "SourceFiles": [Path(path).name for path in (pet, t1, mask) if path],
        "Mask": "given" if mask else "segmented by the bundled model",
        "Registration": "taken from the headers" if aligned else "rigid, by mutual information",
        "FWHM_mm": fwhm_mm,
    } | {key: stored.sidecar[key] for key in INHERITED_KEYS if key in stored.sidecar}
    for warning in result.warnings:
        say(f"{pet}: {warning}")

    from carotid_tf.report.idif import write_idif_report

    with drafts_in(Path(out), files.blood) as drafts:
        write_blood(files.within(drafts), series, result, origin)
        write_idif_report(files.within(drafts), series, head, arteries, result, origin)
        # Release 0.1.0 kept no ledger, so its blood file vouches for the files beside it.
        with open_ledger(Path(out), "idif", lambda _: is_derived(files.blood)) as ledger:
            ledger.publish_result(drafts, files.blood, pet)
    return files.blood


def arteries_of(head: Scan, mask: LabelMap | None) -> LabelMap:
    """The given mask, checked against its head, or else the bundled model's."""
    if mask is None:
        from carotid_tf.api.segment import segment_scan

        return segment_scan(head)
    mask = mask.with_array(mask.array * (mask.array != NOT_SCORED))
    if not any(artery_volumes_mm3(mask).values()):
        raise CarotidError("is empty")
    if head.grid.contains(labelled_points_mm(mask)).mean() < 0.5:
        raise CarotidError("lies outside the T1; it must be in the T1's space")
    return mask


def _register(stored: StoredSeries, head: Scan) -> np.ndarray:
    from carotid_tf.imaging.register import register_rigid

    mean = stored.mean()
    with naming(stored.path):
        return register_rigid(mean, head)
