"""Reading scans and label maps, in any format. Every failure names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from carotid_tf.errors import CarotidError, naming
from carotid_tf.imaging.nifti import open_mgh, open_nifti
from carotid_tf.imaging.stored import StoredImage, check_voxel_count
from carotid_tf.imaging.volume import Grid, LabelMap, Scan

FORMATS = {
    ".nii": "NIfTI",
    ".nii.gz": "NIfTI",
    ".mgz": "MGH",
    ".mgh": "MGH",
    ".seg.nrrd": "NRRD",
    ".nrrd": "NRRD",
    ".mha": "MHA",
    ".dcm": "DICOM",
    ".ima": "DICOM",
}
MAX_FIELD_OF_VIEW_MM = 600
MAX_LABEL = 2**24  # Voxels pass through float32, which holds whole numbers exactly up to here.
LABEL_TOLERANCE = 0.01


def is_image(path: Path) -> bool:
    """Whether the name ends as an image's does."""
    return bool(_extension(path))


def scan_name(path: Path) -> str:
    """What a scan's outputs are called: its file or folder name, less the extension and any `_T1w`."""
    name = path.resolve().name if path.name in ("", "..") else path.name
    stem = name[: len(name) - len(_extension(path))]
    return stem.replace("_T1w", "") or stem


def read_scan(path: str | Path) -> Scan:
    """A 3D image as finite float32, in the file's own memory order. NaN and infinity become 0."""
    path = Path(path)
    with reading(path):
        stored = _open_3d(path)
        check_field_of_view(stored.grid)
        array = stored.load().reshape(stored.grid.shape)
        lowest, highest = _make_finite(array)
        if lowest == highest:
            raise CarotidError(f"holds no picture: every voxel is {lowest:g} or not a number")
        return Scan(array, stored.affine, stored.forms)


def source_files(path: Path) -> list[Path]:
    """Every file whose bytes decide the image at `path`, in a fixed order. Fails as `read_scan` would."""
    with reading(path):
        if _format(path) != "DICOM":
            return [path]
        from carotid_tf.imaging.dicom import series_files

        return series_files(path)


def read_labels(path: Path) -> LabelMap:
    """A 3D image of whole numbers, which may be all 0. It is uint8 if they fit, or else int32."""
    with reading(path):
        return _layers(_open_3d(path))[0]


def read_label_layers(path: Path) -> list[LabelMap]:
    """As `read_labels`, for a file that may hold several layers, as Slicer's overlapping segments do."""
    with reading(path):
        return _layers(_open(path))


def check_field_of_view(grid: Grid, limit_mm: int = MAX_FIELD_OF_VIEW_MM) -> None:
    extent_mm = (grid.spacing_mm * grid.shape).max()
    if extent_mm > limit_mm:
        raise CarotidError(
            f"its field of view is {extent_mm:,.0f} mm; the limit is {limit_mm} mm. "
            "Crop it, or check the voxel size and unit in its header"
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any failure to read it."""
    try:
        with naming(path), np.errstate(over="ignore", invalid="ignore"):
            yield
    except OSError as error:
        raise CarotidError(f"{path}: cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise CarotidError(f"{path}: there is not enough memory to read it") from error


def _extension(path: Path) -> str:
    return next((extension for extension in FORMATS if path.name.lower().endswith(extension)), "")


def _format(path: Path) -> str:
    if path.is_dir():
        return "DICOM"
    if not path.stat().st_size:
        raise CarotidError("the file is empty")
    if is_image(path):
        return FORMATS[_extension(path)]
    with path.open("rb") as stream:  # Scanners often give DICOM files no extension.
        if stream.read(132)[128:] == b"DICM":
            return "DICOM"
    raise CarotidError(f"is not a known kind of image; use {', '.join(FORMATS)} or a DICOM folder")


def _open(path: Path) -> StoredImage:
    kind = _format(path)
    if kind == "NIfTI":
        return open_nifti(path)
    if kind == "MGH":
        return open_mgh(path)
    from carotid_tf.imaging import dicom, itk  # SimpleITK is slow to import.

    return dicom.open_dicom(path) if kind == "DICOM" else itk.open_itk(path, kind)


def _open_3d(path: Path) -> StoredImage:
    stored = _open(path)
    if stored.volumes > 1:
        raise CarotidError(f"is a 4D series of {stored.volumes} volumes; give one 3D image")
    return stored


def _make_finite(array: np.ndarray) -> tuple[float, float]:
    """Zero NaN and infinity in place, and return the lowest and highest value."""
    extremes = array.min(), array.max()
    if np.isfinite(extremes).all():
        return extremes
    array[~np.isfinite(array)] = 0
    return array.min(), array.max()


def _layers(stored: StoredImage) -> list[LabelMap]:
    check_voxel_count(stored.shape)
    array = stored.load().reshape((*stored.grid.shape, -1), order="F")
    lowest, highest = _make_finite(array)
    if lowest < -LABEL_TOLERANCE or highest > MAX_LABEL:
        raise CarotidError(f"is not a label map: its values run from {lowest:g} to {highest:g}")
    labels = np.rint(
        array, out=np.empty_like(array, np.uint8 if highest < 255.5 else np.int32), casting="unsafe"
    )
    array -= labels
    if max(array.max(), -array.min()) > LABEL_TOLERANCE:
        raise CarotidError(
            "is not a label map: it holds fractions. Threshold probabilities, and resample labels by "
            "nearest neighbour"
        )
    return [LabelMap(layer, stored.affine, stored.forms) for layer in np.moveaxis(labels, 3, 0)]
