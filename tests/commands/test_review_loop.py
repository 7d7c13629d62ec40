"""From a corrected mask to a tuned model, by the commands of docs/review.md."""

from pathlib import Path

import numpy as np
from report.study import edit, left_cells, report_of

from carotid_tf import phantom_head
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.imaging.read import read_labels

TINY_RUN = Path(__file__).parents[1] / "fixtures/format_2/ica"  # It stands in for `bundled`, to save time.
FITS = [
    f"{fit}training.{count}"
    for fit in ("", "locator.", "student.")
    for count in ("epochs", "steps_per_epoch")
]
ONE_STEP = ["--config=fast", "--set=folds=2", "--set=rounds=1", *(f"--set={key}=1" for key in FITS)]


def test_an_edited_mask_is_learnt_from(invoke, tmp_path, monkeypatch):
    def run(*words):
        result = invoke(*words)
        assert result.exit_code == 0, result.output

    monkeypatch.chdir(tmp_path)
    phantom_head("study", count=2)
    run("segment", "study/images", "-o", "masks")
    before = read_labels(mask := Path("masks/head_000_dseg.nii.gz")).array
    edit(mask, lowest_kept=np.nonzero(before)[2].min() + 8)
    run("segment", "study/images", "-o", "masks", "--report")
    assert left_cells(Path("masks/report/measures.csv"), "edited") == {
        "head_000": ("True",),
        "head_001": ("False",),
    }
    [accepted] = [scan["mask_id"] for scan in report_of(Path("masks"))["scans"] if not scan["edited"]]
    Path("masks/ratings.csv").write_text(f"mask_id,rating\n{accepted},accepted\n")
    run("cohort", "masks", "-o", "cohort.csv")
    run("selftrain", "cohort.csv", "-o", "tuned", *ONE_STEP, "--from", TINY_RUN)
    learnt = read_labels(Path("tuned/round_0/masks/head_000_dseg.nii.gz")).array
    np.testing.assert_array_equal(learnt, read_labels(mask).array)
    assert 0 < np.count_nonzero(learnt) < np.count_nonzero(before)
    source, tuned = (load_arrays(run / "model/student.npz") for run in (TINY_RUN, Path("tuned")))
    assert source.keys() == tuned.keys() and any((source[name] != tuned[name]).any() for name in source)
