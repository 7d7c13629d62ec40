"""The `fast` recipe, by its commands, on spaces set into real heads, against the Frangi filter on T1w.

python benchmarks/pvs_accuracy.py DATA WORK: DATA holds heads/ and splits.csv. A second run resumes.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from timing import run_command

from carotid_tf.annotations.table import read_table
from carotid_tf.api.evaluate import evaluate
from carotid_tf.api.phantom_brain import phantom_brain
from carotid_tf.files import write_table
from carotid_tf.imaging.denoise import denoise
from carotid_tf.imaging.frangi import frangi
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import cluster_f1, dice
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pvs.spaces import rough_brain

LEFT_OUT = "A"
THRESHOLDS = np.geomspace(0.01, 0.6, 40)
SCALES_MM = ((0.5,), (0.8,), (0.5, 0.8, 1.2))


def make_phantoms(data: Path, work: Path) -> list[dict[str, str]]:
    """Write `phantoms/train.csv`, and return the rows of the heads that it leaves out."""
    cohort = work / "phantoms" / "cohort.csv"
    if not cohort.exists():
        for path in (data / "heads").glob("*_T1w.nii.gz"):
            scan = read_scan(path)
            write_volume(resample(scan, canonical_grid(scan.grid)), work / "heads" / path.name)
        phantom_brain(cohort.parent, [work / "heads"])
    splits = read_table(next(data.rglob("splits.csv")), ["subject", "left_out_in"])
    unseen = {row.cells["subject"] for row in splits if row.cells["left_out_in"] == LEFT_OUT}
    rows = [row.cells for row in read_table(cohort, ["subject", "image", "t2", "mask", "labels"])]
    write_table(cohort.with_name("train.csv"), [row for row in rows if row["subject"] not in unseen])
    return [row for row in rows if row["subject"] in unseen]


def run(title: str, *arguments: str | Path) -> None:
    cost = run_command("pvs", *arguments)
    print(f"{title}: {cost.wall_s:.0f} s, {cost.cpu_s:.0f} s of CPU, {cost.peak_gb:.2f} GB", flush=True)


def report_network(title: str, masks: Path, reference: Path) -> None:
    result = evaluate(masks, reference)
    for name, scores in (result.cases | {"mean": result.mean}).items():
        print(title, name, {metric: round(score, 3) for metric, score in scores["overall"].items()})


def f1_by_threshold(vesselness: np.ndarray, truth: np.ndarray) -> list[float]:
    either = (vesselness > 0) | truth
    return [dice(above, truth[either]) for above in vesselness[either] > THRESHOLDS[:, None]]


def report_frangi(folder: Path, rows: list[dict[str, str]], given_mask: bool) -> None:
    """The filter is given every advantage: its scales, denoising and threshold are picked on these heads."""
    maps: dict[tuple, list[np.ndarray]] = {}
    truths = []
    for row in rows:
        scan = read_scan(folder / row["image"])
        mask = resample(read_labels(folder / row["mask"]) if given_mask else rough_brain(scan), scan.grid)
        truth = read_labels(folder / row["labels"]).array > 0
        region = bounding_region(np.logical_or(mask.array, truth), 6)
        scan, inside = scan.crop(region), mask.array[region] > 0
        truths.append(truth[region])
        for kind, image in (("raw", scan), ("denoised", scan.with_array(denoise(scan.array, 1)))):
            for scales_mm in SCALES_MM:
                maps.setdefault((kind, scales_mm), []).append(frangi(image, inside, scales_mm, "dark"))
    f1 = np.array([list(map(f1_by_threshold, heads, truths)) for heads in maps.values()])
    best, level = np.unravel_index(f1.mean(axis=1).argmax(), (len(maps), len(THRESHOLDS)))
    setting, threshold = list(maps)[best], THRESHOLDS[level]
    clusters = [cluster_f1(one > threshold, truth) for one, truth in zip(maps[setting], truths, strict=True)]
    print(
        f"Frangi, {'in the mask' if given_mask else 'no mask'}: {setting} over {threshold:.3f}:",
        f"voxel F1 {f1[best, :, level].round(3)}, mean {f1[best, :, level].mean():.3f};",
        f"cluster F1 {np.mean(clusters):.3f};",
        f"voxel F1 at each head's own best {f1.max(axis=(0, 2)).mean():.3f}",
    )


def main(data: Path, work: Path) -> None:
    unseen, phantoms = make_phantoms(data, work), work / "phantoms"
    (references := work / "unseen_reference").mkdir(exist_ok=True)
    for row in unseen:
        shutil.copy(phantoms / row["labels"], references)
    training = (phantoms / "train.csv", "--config", "fast", "-o")
    run("pretrain", "pretrain", *training, work / "pretrained")
    run("finetune", "finetune", *training, work / "finetuned", "--from", work / "pretrained")
    for title, options in (("masked", ("--mask", phantoms / "masks")), ("unmasked", ())):
        for row in unseen:
            scan = phantoms / row["image"]
            run(
                f"segment, {title}",
                "segment",
                scan,
                *options,
                "--model",
                work / "finetuned",
                "-o",
                work / title,
            )
        report_network(title, work / title, references)
        report_frangi(phantoms, unseen, given_mask=bool(options))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
