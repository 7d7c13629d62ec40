"""What befalls a real study: each gives the right curve, or is refused by its cause."""

import json

import numpy as np
import pytest
from pet.studies import read_columns, sidecar_of, tiny_pet
from scipy import ndimage

from carotid_tf.api.idif import idif
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.pet.blood import plan_files
from carotid_tf.pet.series import open_series

pytestmark = pytest.mark.usefixtures("no_report")
FWHM_MM = 4


def curve_of(study, pet):
    blood = idif(pet, study.head, FWHM_MM, pet.parent, study.arteries)
    return read_columns(blood)["whole_blood_radioactivity"], sidecar_of(blood)


@pytest.mark.parametrize("shift_mm", [3, 6])
def test_a_head_that_moves_after_ten_minutes_is_followed(study, tmp_path, shift_mm):
    frames, direction = study.frames, np.array([0.6, -0.64, 0.48])
    for late in np.flatnonzero(study.phantom.acquisition.start_s >= 600):
        frames[..., late] = ndimage.shift(frames[..., late], direction * shift_mm / 2.4, mode="nearest")
    curve, sidecar = curve_of(study, study.altered(tmp_path, frames))
    assert study.area_ratio(curve) == pytest.approx(1, abs=0.08)
    assert sidecar["Summary"]["motion_mm"] == pytest.approx(shift_mm, abs=0.7)
    assert sidecar["Warnings"] == []


def test_a_short_field_of_view_and_a_pitched_head_are_aligned(study, tmp_path):
    pitch = rigid_motion(np.radians([35, 0, 0]), np.array([0, 20, -40]), np.zeros(3))
    affine = study.phantom.affine.copy()
    affine[2, 3] += 12 * 2.4
    curve, sidecar = curve_of(study, study.altered(tmp_path, study.frames[:, :, 12:], pitch @ affine))
    assert study.area_ratio(curve) == pytest.approx(1, abs=0.08)
    error = np.array(sidecar["T1ToPET_RAS_mm"]) - pitch @ study.phantom.t1_to_pet[0]
    assert np.linalg.norm(error @ [0, 0, -10, 1]) < 1


def test_another_persons_arteries_are_refused(study, tmp_path):
    other = study.arteries.with_array(study.arteries.array[:, ::-1, ::-1])
    other = other.with_array(np.roll(other.array, -38, axis=2))
    with pytest.raises(CarotidError, match="may be another person's"):
        idif(study.pet, study.head, FWHM_MM, tmp_path, other)


@pytest.mark.parametrize(("first", "origin_s"), [(4, 0), (8, 0), (8, 120)])
def test_a_series_that_starts_after_the_peak_is_refused(study, tmp_path, first, origin_s):
    start_s, duration_s = (
        study.phantom.acquisition.start_s[first:],
        study.phantom.acquisition.duration_s[first:],
    )
    times = {"FrameTimesStart": (start_s - origin_s).tolist(), "FrameDuration": duration_s.tolist()}
    with pytest.raises(CarotidError, match="starts after the peak"):
        curve_of(study, study.altered(tmp_path, study.frames[..., first:], **times))


@pytest.mark.parametrize(
    ("starts", "durations", "message"),
    [
        (1 / 60, 1 / 60, "seem to be in minutes"),
        (1000, 1000, "is it in milliseconds"),
        (1.2, 1, "stretched 1.2 times"),
        (1, 1 / 60, "stretched 60 times"),
        (1 / 60, 1, "both must be in seconds"),
    ],
)
def test_times_in_other_units_are_refused(study, tmp_path, starts, durations, message):
    start_s, duration_s = study.phantom.acquisition.start_s, study.phantom.acquisition.duration_s
    times = {
        "FrameTimesStart": (starts * start_s).tolist(),
        "FrameDuration": (durations * duration_s).tolist(),
    }
    with pytest.raises(CarotidError, match=message):
        open_series(tiny_pet(tmp_path, len(start_s), **times))


def test_a_pause_a_frame_of_zeros_and_decay_are_all_allowed_for(study, tmp_path):
    start_s, duration_s = study.phantom.acquisition.start_s, study.phantom.acquisition.duration_s
    frames = study.frames * (0.5 ** ((start_s + duration_s / 2) / (109.77 * 60))).astype(np.float32)
    frames[..., 14] = 0
    scanned = np.arange(17) != 12
    times = {"FrameTimesStart": start_s[scanned].tolist(), "FrameDuration": duration_s[scanned].tolist()}
    curve, sidecar = curve_of(
        study, study.altered(tmp_path, frames[..., scanned], ImageDecayCorrected=False, **times)
    )
    truth = np.delete(study.phantom.truth["artery"], [12, 14])
    assert curve[-3:].mean() == pytest.approx(truth[-3:].mean(), rel=0.1)
    assert len(curve) == len(truth)
    assert sidecar["Warnings"] == ["Left out for holding only zeros: frame 14."]
    assert (sidecar["ImageDecayCorrected"], sidecar["ImageDecayCorrectionTime"]) == (True, 0)


def test_decay_is_counted_from_time_zero_and_needs_a_known_nuclide(tmp_path):
    later = open_series(tiny_pet(tmp_path, TracerRadionuclide="11C", ImageDecayCorrectionTime=20.36 * 60))
    assert later.metadata.to_time_zero == pytest.approx([2] * 3, rel=1e-3)
    with pytest.raises(CarotidError, match="not corrected for decay, so TracerRadionuclide must be one of"):
        open_series(tiny_pet(tmp_path, ImageDecayCorrected=False))


def test_fields_are_inherited_from_higher_up_the_dataset(tmp_path):
    (folder := tmp_path / "sub-01" / "pet").mkdir(parents=True)
    pet = tiny_pet(folder, name="sub-01_trc-FDG_pet", FrameDuration=None, Units="kBq/mL")
    (tmp_path / "trc-FDG_pet.json").write_text(json.dumps({"FrameDuration": [10, 20, 90], "Units": "Bq/mL"}))
    (tmp_path / "trc-other_pet.json").write_text(json.dumps({"FrameDuration": [1]}))
    metadata = open_series(pet).metadata
    assert (metadata.duration_s.tolist(), metadata.units) == ([10, 20, 90], "kBq/mL")


def test_a_preprocessed_pet_gets_a_valid_name(tmp_path):
    pet = tmp_path / "sub-01_ses-a_trc-FDG_space-T1w_desc-preproc_pet.nii.gz"
    assert plan_files(pet, tmp_path, "idif").blood.name == "sub-01_ses-a_trc-FDG_recording-idif_blood.tsv"


@pytest.mark.parametrize(("method", "updates"), [("3D-OP-OSEM", 63), ("OSEM-TOF", None), ("FBP", None)])
def test_only_plain_osem_is_taken_to_stop_short(tmp_path, method, updates):
    counts = {"ReconMethodParameterLabels": ["iterations", "subsets"], "ReconMethodParameterValues": [3, 21]}
    assert open_series(tiny_pet(tmp_path, ReconMethodName=method, **counts)).metadata.osem_updates == updates
