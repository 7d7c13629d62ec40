"""A small BIDS study, and a stand-in for the carotid model that takes no time."""

import csv
import json
import re
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import nibabel
import numpy as np
from measure.cornered_carotid import mask_of

from carotid_tf import CarotidError, LabelMap, Scan
from carotid_tf.api.batch import Segmenter, segment_batch
from carotid_tf.engine.workflow import Findings
from carotid_tf.files import write_json
from carotid_tf.ica.workflow import BOXES, PROBABILITIES, WORKFLOW
from carotid_tf.imaging.write import write_volume

# Each scan's first voxel holds the expected Dice of its left artery, in percent.
SCANS = {
    "sub-01/ses-a/anat/sub-01_ses-a_T1w.nii": 88,
    "sub-01/ses-b/anat/sub-01_ses-b_UNIT1.nii": 61,
    "sub-02/anat/sub-02_T1w.nii": 79,
    "sub-03/anat/sub-03_T1w.nii": 0,
}
BRIDGE = {"start_mm": [-18.5, -17.5, -64], "end_mm": [-19, -18, -56], "length_mm": 8.0}
DOUBT = {"start_mm": [3, -8, -12], "end_mm": [3, 0, -8], "length_mm": 10.0}

arteries = cache(mask_of)


def find(scan, model, companions):
    if not (dice := round(float(scan.array[0, 0, 0]) / 100, 2)):
        raise CarotidError("shows no plausible pair of carotid arteries")
    mask, is_bridged = LabelMap(arteries().array, scan.affine, scan.forms), dice > 0.8
    details = {"ExpectedDice": {"left": dice, "right": 0.9}, "Confidence": {"left": 1 - dice, "right": 1}}
    details |= {"Bridged": {"left": [BRIDGE]}, "Doubtful": {"right": [DOUBT]}} if is_bridged else {}
    writers = dict.fromkeys([PROBABILITIES, BOXES], lambda path: write_volume(mask, path))
    return Findings(mask, ["left_bridged"] * is_bridged, details, writers)


def write_study(folder):
    write_json(folder / "dataset_description.json", {"Name": "A study", "BIDSVersion": "1.10.0"})
    for name, percent in SCANS.items():
        voxels = (arteries().array > 0) * np.float32(100)
        voxels[0, 0, 0] = percent
        write_volume(Scan(voxels, arteries().affine), folder / name)
    return folder


def segment_study(study, out, report=True, model="one"):
    segmenter = Segmenter(
        replace(WORKFLOW, find=find), SimpleNamespace(identity=model), [PROBABILITIES, BOXES]
    )
    return segment_batch(study, out, segmenter, report=report)


def edit(mask, lowest_kept=20):
    """Rub out the bottom of a mask, and save it in place in 16 bits, as ITK-SNAP does."""
    image = nibabel.load(mask)
    labels = np.asarray(image.dataobj).astype(np.uint16)
    labels[..., :lowest_kept] = 0
    nibabel.save(nibabel.Nifti1Image(labels, image.affine), mask)


def report_of(out):
    """What the report's page is given to show."""
    page = (out / "report/index.html").read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def left_cells(table, *columns):
    return {row["name"]: tuple(map(row.get, columns)) for row in read_rows(table) if row["side"] == "left"}
