"""NRRD, MetaImage and DICOM's compressed pixels, through SimpleITK."""

import math
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.stored import LPS_TO_RAS, UNKNOWN_SIDES, StoredImage

IMAGE_IO = {"NRRD": "NrrdImageIO", "MHA": "MetaImageIO", "DICOM": "GDCMImageIO"}
CHUNK_BYTES = 1 << 20
# Without these fields ITK assumes an orientation.
ORIENTATION_FIELD = {
    "NRRD": rb"(?im)^space: *(left|right|ras|las|lps)|^space dimension: *4",  # ITK writes 4D so, in LPS.
    "MHA": rb"(?m)^(TransformMatrix|Orientation|Rotation) *=",
}
# A header, to its end, that says that deflated voxels follow it.
DEFLATED_HEADER = {
    "NRRD": rb"(?i)(?:[^\r\n]+\r?\n)*?encoding: *gz(?:[^\r\n]*+\r?\n)+?\r?\n",
    "MHA": rb"(?i)(?:.*\n)*?CompressedData *= *T(?:.*\n)+?ElementDataFile *= *LOCAL\r?\n",
}


def open_itk(path: Path, kind: str) -> StoredImage:
    cause = f"is not the {kind} image that its name says, or its header is damaged"
    with _reader(path, kind) as reader, _explained(cause):
        reader.ReadImageInformation()
    stored = _stored_image(reader, path, kind)
    with path.open("rb") as stream:
        if not re.search(ORIENTATION_FIELD[kind], stream.read(CHUNK_BYTES)):
            raise CarotidError(f"its header has no orientation, {UNKNOWN_SIDES}")
    return stored


def dicom_pixels(path: Path) -> np.ndarray:
    """A DICOM file's decoded pixels, by frame, row and column. Raises RuntimeError if they are damaged."""
    with _reader(path, "DICOM") as reader:
        return SimpleITK.GetArrayFromImage(reader.Execute())


@contextmanager
def _reader(path: Path, kind: str) -> Iterator[SimpleITK.ImageFileReader]:
    """A reader without ITK's warnings, which speak of its own source files."""
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO(IMAGE_IO[kind])
    warns = SimpleITK.ProcessObject.GetGlobalWarningDisplay()
    SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        with _utf8_name(path) as name:
            reader.SetFileName(name)
            yield reader
    finally:
        SimpleITK.ProcessObject.SetGlobalWarningDisplay(warns)


@contextmanager
def _utf8_name(path: Path) -> Iterator[str]:
    """The path, or a link to it if it is not UTF-8, at which SimpleITK would abort the process."""
    if not re.search("[\ud800-\udfff]", str(path)):
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, f"image{path.suffix}")
        link.symlink_to(path.absolute())
        yield str(link)


def _stored_image(reader: SimpleITK.ImageFileReader, path: Path, kind: str) -> StoredImage:
    """The image behind a header. Several values a voxel (Slicer's layers) become a last axis."""
    axes = reader.GetDimension()
    if axes < 3:
        raise CarotidError(f"is not a 3D image: it has {axes} axes")
    if reader.GetPixelID() in (SimpleITK.sitkComplexFloat32, SimpleITK.sitkComplexFloat64):
        raise CarotidError("holds complex numbers, not one number a voxel")
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(reader.GetDirection(), (axes, axes)) * reader.GetSpacing())[:3, :3]
    affine[:3, 3] = reader.GetOrigin()[:3]
    components = reader.GetNumberOfComponents()
    shape = (*reader.GetSize(), components) if components > 1 else reader.GetSize()
    return StoredImage(shape, LPS_TO_RAS @ affine, partial(_voxels, path, kind))


def _voxels(path: Path, kind: str) -> np.ndarray:
    cause = f"is truncated or damaged: its voxels are not those that its {kind} header claims"
    with _reader(path, kind) as reader, _explained(cause):
        reader.ReadImageInformation()
        _check_deflated(reader, kind)
        image = reader.Execute()
    voxels = SimpleITK.GetArrayViewFromImage(image).astype(np.float32).T
    return np.moveaxis(voxels, 0, -1) if reader.GetNumberOfComponents() > 1 else voxels


def _check_deflated(reader: SimpleITK.ImageFileReader, kind: str) -> None:
    """Inflate the voxels once to test their length and checksum. ITK would return noise for bad ones."""
    voxel = SimpleITK.Image([1, 1, 1], reader.GetPixelID(), reader.GetNumberOfComponents())
    bytes_left = math.prod(reader.GetSize()) * SimpleITK.GetArrayViewFromImage(voxel).nbytes
    inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # With a zlib or a gzip wrapper.
    with Path(reader.GetFileName()).open("rb") as stream:
        header = re.match(DEFLATED_HEADER[kind], stream.read(CHUNK_BYTES))
        if not header:
            return
        stream.seek(header.end())
        while not inflater.eof and bytes_left >= 0:
            if not (block := inflater.unconsumed_tail or stream.read(CHUNK_BYTES)):
                break
            bytes_left -= len(inflater.decompress(block, CHUNK_BYTES))
    if bytes_left or not inflater.eof:
        raise EOFError


@contextmanager
def _explained(cause: str) -> Iterator[None]:
    """Replace ITK's errors, which speak of its own source files."""
    try:
        yield
    except (RuntimeError, EOFError, zlib.error) as error:
        raise CarotidError(cause) from error
