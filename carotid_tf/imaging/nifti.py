"""NIfTI and FreeSurfer's MGH: a header, which nibabel parses, and then the raw voxels.

The voxels are streamed here because nibabel takes all the memory that a header claims before it reads,
and inflates a whole MGZ to reach its footer.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from isal import igzip, isal_zlib
from nibabel import Nifti1Header, Nifti2Header
from nibabel.freesurfer.mghformat import DATA_OFFSET, MGHHeader
from nibabel.nifti1 import Nifti1PairHeader
from nibabel.nifti2 import Nifti2PairHeader
from nibabel.spatialimages import HeaderDataError

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.formats import header_and_voxels
from carotid_tf.imaging.stored import NOT_ONE_NUMBER, UNKNOWN_SIDES, StoredImage
from carotid_tf.imaging.volume import Forms

MM_PER_UNIT = {"meter": 1000.0, "mm": 1.0, "micron": 0.001}
UNIT_CODES = {1: "meter", 3: "micron"}  # Any other code is taken for mm.
CHUNK_VOXELS = 1 << 18  # Small enough to be converted while still in the processor's cache.
MAX_GZIP_RATIO = 1032
SILENT = logging.Logger("header repairs", logging.CRITICAL + 1)


def open_nifti(path: Path) -> StoredImage:
    """A single file, or a pair of header and voxels named by either."""
    header_path, voxels_path = present_pair(path)
    with _stream(header_path) as stream:
        header = _nifti_header(stream.read(Nifti2Header.sizeof_hdr), is_pair=header_path != voxels_path)
        affine, forms = nifti_geometry(header)
        return StoredImage(header.get_data_shape(), affine, partial(_voxels, voxels_path, header), forms)


def nifti_geometry(header: Nifti1Header) -> tuple[np.ndarray, Forms]:
    """The affine in mm, and the forms that a mask must repeat."""
    forms = _forms(header)
    mm_per_unit = MM_PER_UNIT[UNIT_CODES.get(int(header["xyzt_units"]) % 8, "mm")]
    return np.diag([mm_per_unit] * 3 + [1]) @ header.get_best_affine(), forms


def present_pair(path: Path) -> tuple[Path, Path]:
    """The file of the header and that of the voxels, both of which are there."""
    pair = header_and_voxels(path)
    for partner in set(pair) - {path}:
        if not partner.exists():
            cause = (
                "is a link whose content is absent; try `datalad get`"
                if partner.is_symlink()
                else "is missing"
            )
            raise CarotidError(f"is half of a NIfTI pair, and {partner.name} {cause}")
    return pair


def nifti_volumes(path: Path) -> Iterator[np.ndarray]:
    """The 3D volumes of a file that `open_nifti` accepts, in turn, so that a long series fits in memory."""
    with _stream(path) as stream:
        header = _nifti_header(stream.read(Nifti2Header.sizeof_hdr))
    return _blocks(path, header, axes=3)


def open_mgh(path: Path) -> StoredImage:
    with _stream(path) as stream:
        block = stream.read(DATA_OFFSET)
        if len(block) < DATA_OFFSET or int.from_bytes(block[:4]) != 1:
            raise CarotidError("is not an MGH image, or is truncated")
        if not any(block[28:30]):  # Without goodRASFlag, nibabel would make up an affine.
            raise CarotidError(f"its header has no orientation, {UNKNOWN_SIDES}")
        header = MGHHeader(block)
        shape = tuple(map(int, header.get_data_shape()))
        affine = header.get_affine().astype(float)
        return StoredImage(shape, affine, partial(_voxels, path, header))


@contextmanager
def _stream(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with igzip.open(path) if _is_compressed(path) else path.open("rb") as stream:
            yield stream
    except EOFError as error:
        raise CarotidError("is truncated: it holds fewer voxels than its header claims") from error
    except (igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]  # Its stub is wrong.
        raise CarotidError(f"is damaged, or is not the gzip file that its name says: {error}") from error
    except (HeaderDataError, KeyError, ValueError, OverflowError) as error:
        raise CarotidError(f"its header is damaged: {error}") from error


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".mgz")


def _nifti_header(block: bytes, is_pair: bool = False) -> Nifti1Header:
    for kind in (Nifti1PairHeader, Nifti2PairHeader) if is_pair else (Nifti1Header, Nifti2Header):
        if len(block) >= kind.sizeof_hdr:
            header = kind(block[: kind.sizeof_hdr], check=False)
            if header["magic"] == (kind.pair_magic if is_pair else kind.single_magic):
                header.check_fix(logger=SILENT)
                return header
    if is_pair and len(block) == Nifti1Header.sizeof_hdr:
        raise CarotidError(f"is an Analyze image, which has no orientation, {UNKNOWN_SIDES}")
    raise CarotidError("is not the NIfTI image that its name says, or is truncated")


def _forms(header: Nifti1Header) -> Forms:
    """Both forms in the file's own unit. One whose code is 0 may hold anything, so it copies the other."""
    qform, qform_code = header.get_qform(coded=True)
    sform, sform_code = header.get_sform(coded=True)
    if not qform_code and not sform_code:
        raise CarotidError(f"its qform and sform codes are both 0, {UNKNOWN_SIDES}")
    return Forms(qform if qform_code else sform, qform_code, sform if sform_code else qform, sform_code)


def _voxels(path: Path, header: Nifti1Header | MGHHeader) -> np.ndarray:
    (voxels,) = _blocks(path, header)
    return voxels


def _blocks(path: Path, header: Nifti1Header | MGHHeader, axes: int | None = None) -> Iterator[np.ndarray]:
    """The voxels as float32, in blocks that span the first `axes` axes."""
    with _stream(path) as stream:
        shape, stored_type = tuple(map(int, header.get_data_shape())), header.get_data_dtype()
        if stored_type.kind not in "iuf":
            raise CarotidError(NOT_ONE_NUMBER)
        offset = header.get_data_offset()
        if isinstance(header, Nifti1Header) and header.is_single:
            offset = max(offset, header.single_vox_offset)
        most_bytes = path.stat().st_size * (MAX_GZIP_RATIO if _is_compressed(path) else 1)
        if offset + math.prod(shape) * stored_type.itemsize > most_bytes:
            raise EOFError
        stream.seek(offset)
        size = math.prod(shape[:axes])
        for _ in range(math.prod(shape) // size):
            yield _read(stream, header, size).reshape(shape[:axes], order="F")
        stream.read(CHUNK_VOXELS)  # The checksum is tested only at the end of the stream.


def _read(stream: BufferedIOBase, header: Nifti1Header | MGHHeader, size: int) -> np.ndarray:
    stored_type, (slope, intercept) = header.get_data_dtype(), header.get_slope_inter()
    voxels = np.empty(size, np.float32)
    for start in range(0, size, CHUNK_VOXELS):
        part = voxels[start : start + CHUNK_VOXELS]
        block = stream.read(part.size * stored_type.itemsize)
        if len(block) < part.size * stored_type.itemsize:
            raise EOFError
        values = np.frombuffer(block, stored_type)
        part[:] = values if slope is None or (slope, intercept) == (1, 0) else values * slope + intercept
    return voxels
