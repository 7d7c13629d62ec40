"""A DICOM series, checked to be one whole stack of slices."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.itk import read_header, stored_image
from carotid_tf.imaging.stored import UNKNOWN_SIDES, StoredImage

MAX_FILES = 20_000
SERIES_UID, SERIES_NUMBER, DESCRIPTION = "0020|000e", "0020|0011", "0008|103e"
POSITION, ORIENTATION = "0020|0032", "0020|0037"
MR_IMAGE_CLASSES = (b"1.2.840.10008.5.1.4.1.1.4\0", b"1.2.840.10008.5.1.4.1.1.4.1\0")
PREFACE_BYTES = 512  # Enough to hold the kind of object, and less than any whole one.
TOLERANCE_SLICES = 0.1


@dataclass(frozen=True, eq=False)
class _File:
    path: Path
    tags: dict[str, str]
    image: StoredImage


def open_dicom(path: Path) -> StoredImage:
    """The only series in and below a folder, or the series that a file belongs to."""
    return _stack(_only_series(path))


def series_files(path: Path) -> list[Path]:
    """The files of the series that `open_dicom` reads."""
    return [file.path for file in _only_series(path)]


def _only_series(path: Path) -> list[_File]:
    series = _find_series(path.rglob("*") if path.is_dir() else path.parent.iterdir())
    if path.is_file():
        series = [files for files in series if any(file.path == path for file in files)]
    if not series:
        raise CarotidError("holds no DICOM image")
    if len(series) > 1:
        listing = "\n".join(map(_describe, series))
        raise CarotidError(f"holds {len(series)} DICOM series; choose one by naming its file:\n{listing}")
    return series[0]


def _find_series(found: Iterable[Path]) -> list[list[_File]]:
    paths = list(islice(found, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise CarotidError(f"holds more than {MAX_FILES:,} files; give the folder of one series")
    series = defaultdict(list)
    for path in sorted(paths):
        if path.is_file() and not path.name.startswith(".") and (file := _read_file(path)):
            series[file.tags[SERIES_UID]].append(file)
    return list(series.values())


def _read_file(path: Path) -> _File | None:
    """None for what lies beside the images in an export, such as an index, a report or a viewer."""
    with path.open("rb") as stream:
        start = stream.read(PREFACE_BYTES)
    is_dicom = start[128:132] == b"DICM"
    if not is_dicom and path.suffix.lower() not in (".dcm", ".ima"):
        return None
    try:
        header = read_header(path, "DICOM")
    except CarotidError as error:
        if is_dicom and len(start) == PREFACE_BYTES and not any(uid in start for uid in MR_IMAGE_CLASSES):
            return None
        raise CarotidError(f"{path.name} is truncated, or is not a DICOM file") from error
    wanted = (SERIES_UID, SERIES_NUMBER, DESCRIPTION, POSITION, ORIENTATION)
    tags = {tag: header.GetMetaData(tag).strip() if header.HasMetaDataKey(tag) else "" for tag in wanted}
    return _File(path, tags, stored_image(header, "DICOM"))


def _describe(files: list[_File]) -> str:
    first = files[0]
    return f"series {first.tags[SERIES_NUMBER]} {first.tags[DESCRIPTION]!r}, {len(files)} files: {first.path}"


def _stack(files: list[_File]) -> StoredImage:
    first = files[0].image
    if len(files) == 1:
        if first.shape[2] == 1:
            raise CarotidError("the series has one slice only")
        if not first.affine[:3, 3].any():  # ITK's stand-in for a position that it did not find.
            raise CarotidError(f"its frames have no position, {UNKNOWN_SIDES}")
        return first  # Enhanced DICOM holds a whole volume in a file.
    if first.volumes * first.shape[2] > 1:
        raise CarotidError("the series holds several volumes or colours, not one 3D scan")
    if not all(file.tags[POSITION] and file.tags[ORIENTATION] for file in files):
        raise CarotidError(f"its slices have no position or orientation, {UNKNOWN_SIDES}")
    if not all(_alike(file.image, first) for file in files):
        raise CarotidError("the slices of the series differ in size or orientation, as in a localiser")
    normal = np.cross(*first.affine[:3, :2].T)
    files = sorted(files, key=lambda file: file.image.affine[:3, 3] @ normal)
    affine = files[0].image.affine.copy()
    affine[:3, 2] = _slice_step_mm(files)
    shape = (*first.shape[:2], len(files))
    return StoredImage(shape, affine, partial(_voxels, files, shape))


def _alike(image: StoredImage, other: StoredImage) -> bool:
    return image.shape == other.shape and np.allclose(image.affine[:3, :2], other.affine[:3, :2], atol=1e-3)


def _slice_step_mm(files: list[_File]) -> np.ndarray:
    steps_mm = np.diff([file.image.affine[:3, 3] for file in files], axis=0)
    gaps_mm = np.linalg.norm(steps_mm, axis=1)
    if gaps_mm.min() < 1e-3:
        twins = " and ".join(file.path.name for file in files[gaps_mm.argmin() :][:2])
        raise CarotidError(f"{twins} lie in the same place: the series is 4D, or holds copies")
    if np.ptp(gaps_mm) > TOLERANCE_SLICES * gaps_mm.min():
        ends = " and ".join(file.path.name for file in files[gaps_mm.argmax() :][:2])
        raise CarotidError(
            f"slices are missing: {ends} are {gaps_mm.max():.3g} mm apart, and others {gaps_mm.min():.3g} mm"
        )
    return steps_mm.mean(axis=0)


def _voxels(files: list[_File], shape: tuple[int, ...]) -> np.ndarray:
    voxels = np.empty(shape, np.float32, order="F")
    for index, file in enumerate(files):
        try:
            voxels[..., index] = file.image.load()[..., 0]
        except CarotidError as error:
            raise CarotidError(f"{file.path.name} {error}") from error
    return voxels
