"""DICOM files, in a folder or a zip: which of them hold images, and which are damaged."""

import struct
import threading
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from pydicom import Dataset, dcmread
from pydicom.errors import BytesLengthException, InvalidDicomError

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.dicom.frames import Frame, read_frames
from carotid_tf.imaging.formats import (
    DICOM_PREAMBLE_BYTES,
    check_present,
    has_dicom_preamble,
    is_volume,
    named_format,
)

DICOM_SUFFIXES = (".dcm", ".ima")
# Finding, fingerprinting and reading each series of a folder all need every header in it.
REMEMBERED_FILES, REMEMBERED_ZIPS = 50_000, 8
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError)  # The last is for a password.
# pydicom parses a tag when it is first used, and has no one error for a bad one.
PARSE_ERRORS = (
    *(InvalidDicomError, BytesLengthException, struct.error, OSError, *ZIP_ERRORS),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)
_WARNING_FILTERS = threading.Lock()  # They are the whole process's.


@dataclass(frozen=True, eq=False)
class DicomFile:
    """An image file's header, or the `fault` that hides it. A zip's member has a path below the zip's."""

    path: Path
    archive: Path | None = None
    member: str = ""
    fault: str = ""
    series_uid: str = ""
    series_number: str = ""
    description: str = ""
    instance_number: str = ""
    frames: tuple[Frame, ...] = ()


def dicom_files(paths: Iterable[Path]) -> list[DicomFile]:
    """The DICOM images among these files, and those that may be but cannot be read."""
    return [file for path in paths if (file := _try_file(path))]


def zipped_files(archive: Path) -> list[DicomFile]:
    """As `dicom_files`, for the members of a zip."""
    return _read_zip(archive, _version(archive))


@contextmanager
def parsing(cause: str) -> Iterator[None]:
    """Replace pydicom's errors, and drop its warnings about tags that we do not use."""
    try:
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            yield
    except PARSE_ERRORS as error:
        raise CarotidError(cause) from error


def _try_file(path: Path) -> DicomFile | None:
    try:
        return _read_file(path, _version(path))
    except (CarotidError, OSError) as error:
        # Scanners' files have no extension, or a number for one.
        if path.suffix.lower() not in DICOM_SUFFIXES and (path.suffix[1:].isalpha() or named_format(path)):
            return None
        cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
        return DicomFile(path, fault=f"{path.name} {cause}")


def _version(path: Path) -> tuple[int, ...]:
    status = check_present(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(REMEMBERED_FILES)
def _read_file(path: Path, version: tuple[int, ...]) -> DicomFile | None:
    if not path.is_file() and not path.is_dir():  # Opening a pipe would wait for ever.
        return None
    with path.open("rb") as stream:
        return _read_header(stream, path) if _is_dicom(stream, path) else None


@lru_cache(REMEMBERED_ZIPS)
def _read_zip(archive: Path, version: tuple[int, ...]) -> list[DicomFile]:
    try:
        with ZipFile(archive) as opened:
            files = [_read_member(opened, archive, member) for member in sorted(opened.namelist())]
    except ZIP_ERRORS as error:
        raise CarotidError(f"is damaged, locked, or not a zip file: {error}") from error
    return [file for file in files if file]


def _read_member(opened: ZipFile, archive: Path, member: str) -> DicomFile | None:
    path = archive / member.lstrip("/")
    if member.endswith("/") or path.name.startswith("."):
        return None
    with opened.open(member) as stream:
        if _is_dicom(stream, path):  # pydicom seeks, which is slow in a deflated stream.
            return _read_header(BytesIO(stream.read()), path, archive, member)
    if is_volume(path) or path.suffix.lower() == ".zip":
        return DicomFile(path, archive, member, fault=f"{member} is not DICOM, so it must be unpacked first")
    return None


def _is_dicom(stream: IO[bytes], path: Path) -> bool:
    start = stream.read(DICOM_PREAMBLE_BYTES)
    stream.seek(0)
    return has_dicom_preamble(start) or path.suffix.lower() in DICOM_SUFFIXES


def _read_header(
    stream: IO[bytes], path: Path, archive: Path | None = None, member: str = ""
) -> DicomFile | None:
    try:
        with parsing(f"{path.name} is truncated, or is not a DICOM file"):
            dataset = dcmread(stream, stop_before_pixels=True, force=True)
            if _is_no_image(dataset):
                return None
            return DicomFile(
                path,
                archive,
                member,
                series_uid=_text(dataset, "SeriesInstanceUID"),
                series_number=_text(dataset, "SeriesNumber"),
                description=_text(dataset, "SeriesDescription"),
                instance_number=_text(dataset, "InstanceNumber"),
                frames=read_frames(dataset),
            )
    except CarotidError as error:
        return DicomFile(path, archive, member, fault=str(error))


def _is_no_image(dataset: Dataset) -> bool:
    """Whether this is an index, a report or the like, and not an image that ends before its pixels."""
    meta = dataset.file_meta
    kind = meta.get("MediaStorageSOPClassUID") if "TransferSyntaxUID" in meta else dataset.get("SOPClassUID")
    return bool(kind) and "Image Storage" not in kind.name and "BitsAllocated" not in dataset


def _text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    return "" if value is None else str(value).strip()
