"""Reading scans and label maps, in any format. Every failure names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
from nibabel.spatialimages import SpatialImage

from carotid_tf.errors import CarotidError, naming
from carotid_tf.imaging.formats import image_format
from carotid_tf.imaging.memory import open_in_memory
from carotid_tf.imaging.nifti import open_mgh, open_nifti, present_pair
from carotid_tf.imaging.stored import StoredImage, check_voxel_count
from carotid_tf.imaging.volume import Grid, LabelMap, Scan, Volume

ImageSource = str | PathLike[str] | SpatialImage | Volume

MAX_FIELD_OF_VIEW_MM = 600
MAX_LABEL = 2**24  # Voxels pass through float32, which holds whole numbers exactly up to here.
LABEL_TOLERANCE = 0.01


def as_scan(source: ImageSource) -> Scan:
    """A checked scan of finite float32 from a path, a nibabel image or a `Scan`, which is left as it was.

    NaN and infinity become 0. The voxels keep their order in memory.
    """
    with reading(source_name(source)):
        stored = _open_3d(source)
        check_field_of_view(stored.grid)
        array = stored.load().reshape(stored.grid.shape)
        lowest, highest = _make_finite(array)
        if lowest == highest:
            raise CarotidError(f"holds no picture: every voxel is {lowest:g} or not a number")
        return Scan(array, stored.affine, stored.forms)


def as_labels(source: ImageSource) -> LabelMap:
    """As `as_scan`, for whole numbers, which may be all 0. They are uint8 if they fit, or else int32."""
    with reading(source_name(source)):
        return _layers(_open_3d(source))[0]


def read_scan(path: str | Path) -> Scan:
    """The 3D image in a file or a DICOM series, as finite float32. NaN and infinity become 0."""
    return as_scan(path)


def read_labels(path: Path) -> LabelMap:
    """The 3D image of whole numbers in a file."""
    return as_labels(path)


def source_files(path: Path) -> list[Path]:
    """Every file whose bytes decide the image at `path`, in a fixed order. Fails as `read_scan` would."""
    with reading(path):
        if image_format(path) != "DICOM":
            return list(dict.fromkeys(present_pair(path)))
        from carotid_tf.imaging.dicom.series import series_at

        return list(dict.fromkeys(file.archive or file.path for file in series_at(path)))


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
def reading(path: Path | str) -> Iterator[None]:
    """Name the file in any failure to read it."""
    try:
        with naming(path), np.errstate(over="ignore", invalid="ignore"):
            yield
    except OSError as error:
        raise CarotidError(f"{path}: cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise CarotidError(f"{path}: there is not enough memory to read it") from error


def source_name(source: ImageSource) -> Path | str:
    if isinstance(source, str | PathLike):
        return Path(source)
    loaded_from = source.get_filename() if isinstance(source, SpatialImage) else None
    return loaded_from or f"the {type(source).__name__} in memory"


def _open(source: ImageSource) -> StoredImage:
    if not isinstance(source, str | PathLike):
        return open_in_memory(source)
    path = Path(source)
    kind = image_format(path)
    if kind == "NIfTI":
        return open_nifti(path)
    if kind == "MGH":
        return open_mgh(path)
    if kind == "DICOM":  # The readers from here on are slow to import.
        from carotid_tf.imaging.dicom import series, stack

        return stack.open_series(series.series_at(path))
    from carotid_tf.imaging.itk import open_itk

    return open_itk(path, kind)


def _open_3d(source: ImageSource) -> StoredImage:
    stored = _open(source)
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
