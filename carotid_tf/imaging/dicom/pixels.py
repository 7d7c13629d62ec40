"""The pixels of DICOM files as they are stored, before any frame's rescaling."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from pydicom import Dataset, dcmread, uid

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.dicom.files import DicomFile, parsing
from carotid_tf.imaging.stored import NOT_ONE_NUMBER

PIXEL_TAGS = (
    *("SamplesPerPixel", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)


def stored_pixels(files: Sequence[DicomFile]) -> Iterator[np.ndarray]:
    """The pixels of each file in turn, by frame, row and column."""
    with ZipFile(files[0].archive) if files[0].archive else nullcontext() as archive:
        for file in files:
            with parsing(f"{file.path.name} is truncated or damaged: its pixels cannot be decoded"):
                dataset = dcmread(BytesIO(archive.read(file.member)) if archive else file.path, force=True)
                pixels = _grey_levels(dataset).reshape(len(file.frames), dataset.Rows, dataset.Columns)
            yield pixels


def _grey_levels(dataset: Dataset) -> np.ndarray:
    shades = dataset.get("PhotometricInterpretation", "MONOCHROME2")
    if not shades.startswith("MONOCHROME"):
        raise CarotidError(NOT_ONE_NUMBER)
    dataset.PhotometricInterpretation = "MONOCHROME2"
    # A file with no preamble is in DICOM's default encoding.
    dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    is_compressed = dataset.file_meta.TransferSyntaxUID.is_compressed
    pixels = _decompress(dataset) if is_compressed else dataset.pixel_array
    if shades == "MONOCHROME1":  # Its lowest value is white.
        return (-1 if dataset.PixelRepresentation else 2**dataset.BitsStored - 1) - pixels
    return pixels


def _decompress(dataset: Dataset) -> np.ndarray:
    """Decode with SimpleITK, which has the JPEG codecs that pydicom lacks.

    It gets the pixels alone, or it would rescale all frames as the first.
    """
    from carotid_tf.imaging.itk import dicom_pixels  # SimpleITK is slow to import.

    bare = Dataset({dataset[tag].tag: dataset[tag] for tag in PIXEL_TAGS if tag in dataset})
    bare.PhotometricInterpretation = dataset.PhotometricInterpretation
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    bare.file_meta = dataset.file_meta
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(Path(folder, "pixels.dcm"), enforce_file_format=True)
        return dicom_pixels(Path(folder, "pixels.dcm"))
