import shutil

import pytest
from bids_validation import bids_issues
from distributed import LocalCluster
from pet.studies import sidecar_of

from carotid_tf.api.idif_study import idif_study
from carotid_tf.api.phantom_pet import write_participant
from carotid_tf.files import read_own_table, write_json
from carotid_tf.imaging.write import write_volume
from carotid_tf.pet.dataset import pets_with_t1s

MASK, BLOOD = "sub-01/anat/sub-01_dseg.nii.gz", "sub-01/pet/sub-01_recording-idif_blood.tsv"


@pytest.fixture(scope="module")
def done(study, invoke, tmp_path_factory):
    """A participant with samples and a mask, and one with no T1."""
    root, out = (tmp_path_factory.mktemp("bids") / name for name in ("raw", "out"))
    for name in ("sub-01", "sub-02"):
        write_participant(study.phantom, study.head, study.arteries, name, root)
    shutil.rmtree(root / "sub-02/anat")
    idif_study(root, out, ["02"])
    write_volume(study.arteries, out / MASK)
    return root, out, invoke("idif", root, "--participant-label", "01", "--patlak", 20, "-o", out)


def test_the_table_lists_the_whole_study_worst_first(done):
    _, out, ran = done
    assert (ran.exit_code, ran.stdout.strip()) == (0, str(out / BLOOD))
    failed, fine = read_own_table(out / "input_functions.csv")
    assert (failed["participant_id"], failed["status"]) == ("sub-02", "failed")
    assert failed["warnings"].endswith("its participant has no T1w or UNIT1 scan")
    assert (fine["status"], fine["samples"], fine["peak_time_s"]) == ("ok", "3", "35.0")
    assert f'href="{fine["report"]}"' in (out / "input_functions.html").read_text(encoding="utf-8")


def test_the_phantom_and_the_results_are_valid_bids(done):
    root, out, _ = done
    assert "blood" not in (out / ".bidsignore").read_text(encoding="utf-8")
    assert bids_issues(root) == bids_issues(out) == []


def test_a_rerun_on_a_cluster_redoes_only_what_an_edited_mask_changes(done, study, tmp_path):
    root, out = done[0], shutil.copytree(done[1], tmp_path / "out")
    written_ns = (out / BLOOD).stat().st_mtime_ns
    with LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="tcp", host="127.0.0.1"
    ) as cluster:
        assert len(idif_study(root, out, patlak_min=20, scheduler=cluster.scheduler_address).failures) == 1
        assert (out / BLOOD).stat().st_mtime_ns == written_ns
        write_volume(study.arteries.with_array(study.arteries.array % 2), out / MASK)
        write_json(out / MASK.replace(".nii.gz", ".json"), {"Flags": ["right_absent"]})
        idif_study(root, out, scheduler=cluster.scheduler_address)
    assert sidecar_of(out / BLOOD)["ArteriesLeftOut"] == {"right": "too little of it is in the mask"}
    row = read_own_table(out / "input_functions.csv")[1]
    assert (row["status"], row["flags"]) == ("doubtful", "right_absent")
    assert not list(out.rglob("*_Ki.*"))


def test_a_pet_goes_with_the_t1_of_its_session_or_else_the_first(tmp_path):
    names = [f"sub-1/ses-{ses}/anat/sub-1_ses-{ses}_T1w.nii" for ses in "ab"]
    names += [f"sub-1/ses-{ses}/pet/sub-1_ses-{ses}_pet.nii" for ses in "bc"]
    t1_a, t1_b, pet_b, pet_c = files = [tmp_path / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    assert pets_with_t1s(tmp_path) == {pet_b: t1_b, pet_c: t1_a}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([".", "--mask", "a.nii"], "--mask is for one PET"),
        (["a_pet.nii"], "give --t1"),
        (["a_pet.nii", "--fwhm", "4,5"], "one number or three"),
    ],
)
def test_a_wrong_call_is_told_so(invoke, tmp_path, words, message):
    ran = invoke("idif", *words, "-o", tmp_path)
    assert ran.exit_code == 2
    assert message in ran.stderr
