"""Small DICOM series, classic and enhanced, whose volume is known."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

VOXELS = np.random.default_rng(0).integers(0, 4000, (12, 10, 5), np.int16)
# Sagittal slices, 2 mm apart, each shifted 0.2 mm as by a tilted gantry.
AFFINE = np.array([[0, 0, 2, -10], [-0.5, 0, -0.2, -20], [0, -0.8, 0, 30], [0, 0, 0, 1]])
SAGITTAL, SPACING = [0, 1, 0, 0, 0, -1], [0.8, 0.5]


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def position(index, shift_mm=0):
    return np.round(np.add([10 - 2 * index, 20 + 0.2 * index, 30], shift_mm), 4).tolist()


def image(kind, pixels, number):
    """`pixels` are by frame, row and column."""
    dataset = item(SOPClassUID=kind, SOPInstanceUID=uid.generate_uid(), Modality="MR", PatientID="ana")
    dataset.update({"StudyInstanceUID": "1.2.3", "StudyID": "1", "StudyDate": "20200101", "StudyTime": "12"})
    dataset.update({"SeriesInstanceUID": f"1.2.3.{number}", "SeriesNumber": number})
    dataset.SeriesDescription = f"MPRAGE {number}"
    dataset.file_meta = FileMetaDataset(item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    dataset.set_pixel_data(pixels.astype(np.int16), "MONOCHROME2", 16)
    return dataset


def write_series(folder, number=1, extension=".dcm", slices=range(5), voxels=VOXELS, scatter=False, **tags):
    """A file a slice, whose names run against the order of the slices."""
    folder.mkdir(exist_ok=True, parents=True)
    for index in slices:
        dataset = image(uid.MRImageStorage, voxels[..., index].T, number)
        dataset.update({"ImageOrientationPatient": SAGITTAL, "PixelSpacing": SPACING})
        dataset.update({"ImagePositionPatient": position(index), "InstanceNumber": index + 1, **tags})
        if scatter:
            dataset.SeriesInstanceUID, dataset.StudyInstanceUID = uid.generate_uid(), uid.generate_uid()
        dataset.save_as(folder / f"s{number}_{9 - index}{extension}", enforce_file_format=True)
    return folder


def enhanced(indices, shifts_mm=None, components=None, number=1):
    """One file of these slices. Each frame is stored less an intercept of its own, and phase as noise."""
    shifts_mm = np.zeros(len(indices)) if shifts_mm is None else shifts_mm
    frames, groups = [], []
    for place, index in enumerate(indices):
        component, intercept = components[place] if components else "MAGNITUDE", 7 * place
        stored = 2 * (VOXELS[..., index].T - intercept)
        frames.append(stored if component == "MAGNITUDE" else stored[::-1])
        groups.append(
            item(
                PlanePositionSequence=[item(ImagePositionPatient=position(index, shifts_mm[place]))],
                PixelValueTransformationSequence=[item(RescaleSlope=0.5, RescaleIntercept=intercept)],
                MRImageFrameTypeSequence=[item(ComplexImageComponent=component)],
            )
        )
    dataset = image(uid.EnhancedMRImageStorage, np.array(frames), number)
    dataset.PerFrameFunctionalGroupsSequence = groups
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=SPACING)],
            PlaneOrientationSequence=[item(ImageOrientationPatient=SAGITTAL)],
        )
    ]
    return dataset


def save(dataset, path):
    path.parent.mkdir(exist_ok=True, parents=True)
    dataset.save_as(path, enforce_file_format=True)
    return path
