"""Which files are images, of what kind, and what they are called."""

import os
from collections.abc import Iterator
from pathlib import Path

from carotid_tf.errors import CarotidError

FORMATS = {
    ".nii": "NIfTI",
    ".nii.gz": "NIfTI",
    ".hdr": "NIfTI",
    ".hdr.gz": "NIfTI",
    ".img": "NIfTI",
    ".img.gz": "NIfTI",
    ".mgz": "MGH",
    ".mgh": "MGH",
    ".seg.nrrd": "NRRD",
    ".nrrd": "NRRD",
    ".mha": "MHA",
    ".dcm": "DICOM",
    ".ima": "DICOM",
    ".zip": "DICOM",
}
# Images and archives that we cannot read. In a folder of scans they fail by name, and are not passed over.
UNREAD_ENDINGS = (
    *(".mnc", ".mnc.gz", ".mhd", ".nhdr", ".mif", ".mif.gz", ".rec", ".head", ".nii.bz2", ".nii.zst"),
    *(".dcm.gz", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar"),
)
DICOM_PREAMBLE_BYTES = 132  # They end in "DICM".
SERIES_PREFIX = "series-"


def is_image(path: Path) -> bool:
    """Whether the name ends as an image's does."""
    return bool(_extension(path))


def is_volume(path: Path) -> bool:
    """Whether the name is that of an image outside DICOM, or of an archive that may hide one."""
    return named_format(path) not in (None, "DICOM") or path.name.lower().endswith(UNREAD_ENDINGS)


def is_zip(path: Path) -> bool:
    return _extension(path) == ".zip" and path.is_file()


def is_dicomdir(path: Path) -> bool:
    """Whether this is a disc's index, which stands for the folder that it lies in."""
    return path.name.upper() == "DICOMDIR" and path.is_file()


def named_format(path: Path) -> str | None:
    return FORMATS.get(_extension(path))


def scan_name(path: Path) -> str:
    """What a scan's outputs are called: its file or folder name, less the extension and any `_T1w`."""
    path = path.parent if is_dicomdir(path) else path
    name = path.resolve().name if path.name in ("", "..") else path.name
    stem = name[: len(name) - len(_extension(path))]
    return stem.replace("_T1w", "") or stem


def image_format(path: Path) -> str:
    """The format in which to read a path. Tells a missing file from an empty one and an unknown one."""
    if path.is_dir() or series_container(path):
        return "DICOM"
    if not check_present(path).st_size:
        raise CarotidError("the file is empty")
    with path.open("rb") as stream:  # Scanners give DICOM files any extension, or none.
        if has_dicom_preamble(stream.read(DICOM_PREAMBLE_BYTES)):
            return "DICOM"
    if kind := named_format(path):
        return kind
    raise CarotidError(
        "is not a known kind of image; unpack or convert it to NIfTI, MGH, NRRD, MetaImage (.mha) or DICOM"
    )


def has_dicom_preamble(start: bytes) -> bool:
    return start[:DICOM_PREAMBLE_BYTES][128:] == b"DICM"


def check_present(path: Path) -> os.stat_result:
    """The file's status. A link that leads nowhere is explained, since its name can be seen."""
    if path.is_symlink() and not path.exists():
        raise CarotidError(
            f"is a link whose content is absent ({path.readlink()}); "
            "in a DataLad or git-annex dataset, fetch it with `datalad get`"
        )
    return path.stat()


def series_container(path: Path) -> Path | None:
    """The zip or folder in which `path` names one DICOM series of several, though no file has that path."""
    if os.path.lexists(path):
        return None
    is_label = path.name.startswith(SERIES_PREFIX) and not path.suffix and path.parent.is_dir()
    return path.parent if is_label else next(filter(is_zip, path.parents), None)


def header_and_voxels(path: Path) -> tuple[Path, Path]:
    """The two files of a NIfTI pair, given either. Any other image is both."""
    if not _extension(path).startswith((".hdr", ".img")):
        return path, path
    return _partner(path, ".hdr"), _partner(path, ".img")


def files_under(folder: Path, visited: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The visible files in and below a folder, in order, through links.

    A folder that cannot be listed and a link that leads nowhere count as files, so that they fail by name.
    """
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError:
        yield folder
        return
    visited = (*visited, folder.resolve())
    for entry in entries:
        if not os.path.isdir(entry):  # noqa: PTH112  # Path.is_dir raises where it has no permission.
            yield entry
        elif not any(place.is_relative_to(entry.resolve()) for place in visited):
            yield from files_under(entry, visited)


def _extension(path: Path) -> str:
    return next((extension for extension in FORMATS if path.name.lower().endswith(extension)), "")


def _partner(path: Path, ending: str) -> Path:
    """The file of a pair that has this ending. Either of the two may be compressed."""
    if _extension(path).startswith(ending):
        return path
    stem = path.name[: -len(_extension(path))]
    spellings = (ending, ending.upper(), f"{ending}.gz", f"{ending}.gz".upper())
    names = [path.with_name(stem + spelling) for spelling in spellings]
    return next(filter(os.path.lexists, names), names[0])
