"""What a DICOM file's tags say of its frames. A classic file has one frame, and an enhanced file many."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydicom import Dataset

# What ImageType, FrameType and ComplexImageComponent call the other parts of a complex image.
NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}
GE_IMAGE_TYPE = (0x0043, 0x102F)  # 1 is phase, 2 real and 3 imaginary.


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice. Its geometry is in DICOM's LPS, and is None where the tags do not give it."""

    index: int  # In its file.
    shape: tuple[int, int]  # Columns, then rows.
    position_mm: np.ndarray | None
    axes_mm: np.ndarray | None  # The steps to the next column and the next row, as columns.
    slope: float
    intercept: float
    is_magnitude: bool


def read_frames(dataset: Dataset) -> tuple[Frame, ...]:
    """The frames of a file. A damaged header raises as pydicom does."""
    count = int(dataset.get("NumberOfFrames") or 1)
    shared = list(dataset.get("SharedFunctionalGroupsSequence") or [])
    own = dataset.get("PerFrameFunctionalGroupsSequence")
    if not own:  # One position does not place several frames.
        return (_frame(0, dataset, shared, placed=count == 1),)
    if len(own) != count:
        raise ValueError("the frames and their tags differ in number")
    return tuple(_frame(index, dataset, [groups, *shared]) for index, groups in enumerate(own))


def _frame(index: int, dataset: Dataset, groups: list[Dataset], placed: bool = True) -> Frame:
    def tag(sequence: str, keyword: str) -> Any:
        """The frame's own value, or else the one that the frames share, or else the file's."""
        items = [*(item for group in groups for item in group.get(sequence) or []), dataset]
        return next((item.get(keyword) for item in items if item.get(keyword) not in (None, "")), None)

    position = _numbers(tag("PlanePositionSequence", "ImagePositionPatient"), 3)
    orientation = _numbers(tag("PlaneOrientationSequence", "ImageOrientationPatient"), 6)
    spacing = _numbers(tag("PixelMeasuresSequence", "PixelSpacing"), 2)  # Between rows, then columns.
    axes = None if orientation is None or spacing is None else orientation.reshape(2, 3).T * spacing[::-1]
    kinds = (
        tag("MRImageFrameTypeSequence", "ComplexImageComponent"),
        tag("MRImageFrameTypeSequence", "FrameType") or dataset.get("ImageType"),
    )
    return Frame(
        index,
        (int(dataset.Columns), int(dataset.Rows)),
        position if placed else None,
        axes,
        float(tag("PixelValueTransformationSequence", "RescaleSlope") or 1),
        float(tag("PixelValueTransformationSequence", "RescaleIntercept") or 0),
        NOT_MAGNITUDE.isdisjoint(np.hstack(kinds)) and _ge_image_type(dataset) not in (1, 2, 3),
    )


def _numbers(values: Any, count: int) -> np.ndarray | None:
    numbers = np.array(values, float)
    return numbers if numbers.shape == (count,) and np.isfinite(numbers).all() else None


def _ge_image_type(dataset: Dataset) -> Any:
    is_ge = str(dataset.get("Manufacturer")).startswith("GE")
    return dataset[GE_IMAGE_TYPE].value if is_ge and GE_IMAGE_TYPE in dataset else None
