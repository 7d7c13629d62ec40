"""The images that a folder, a disc or a zip holds, whether usable or not."""

import os
from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.dicom.series import find_series
from carotid_tf.imaging.formats import files_under, header_and_voxels, is_volume, is_zip


def scans_in(container: Path) -> list[Path]:
    """A path that `read_scan` takes for each image in and below a folder, or in a zip. DICOM comes last."""
    if is_zip(container):
        return _scans_in_zip(container)
    files = list(files_under(container))
    series = find_series(container)
    in_series = {file.path for one in series.values() for file in one}
    volumes = [file for file in files if is_volume(file) and file not in in_series and not _has_header(file)]
    return [*volumes, *series, *(scan for file in filter(is_zip, files) for scan in _scans_in_zip(file))]


def _scans_in_zip(archive: Path) -> list[Path]:
    try:
        series = list(find_series(archive))
    except (CarotidError, OSError):  # Reading it will give the cause.
        return [archive]
    return [archive] if len(series) == 1 else series


def _has_header(file: Path) -> bool:
    """Whether these are the voxels of a NIfTI pair, for which its header stands."""
    header, _ = header_and_voxels(file)
    return header != file and os.path.lexists(header)
