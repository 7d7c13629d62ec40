"""The page of a self-training run."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from carotid_tf.annotations.cohort import Case
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.report.charts import as_picture, new_chart
from carotid_tf.report.crop import crop_to_view
from carotid_tf.report.page import write_page
from carotid_tf.report.pictures import caption, draw_projection, enlarge, side_by_side
from carotid_tf.vessel.sides import NOT_SCORED

CASES_SHOWN = 12
# By prediction + 2 * reference: neither, false positive, false negative, true positive.
ERROR_COLOURS = np.array([(0, 0, 0), (190, 70, 230), (60, 200, 90), (255, 255, 255)])

Rows = list[dict[str, Any]]


def write_training_report(run: Path, cases: Sequence[Case]) -> Path:
    """Write `run/report.html`, one file, from the rounds that have finished."""
    with (run / "metrics.csv").open(encoding="utf-8", newline="") as stream:
        rows = [
            {name: json.loads(cell or "null") for name, cell in row.items()} for row in csv.DictReader(stream)
        ]
    rounds = [run / f"round_{row['round']}" for row in rows]
    stages = {"start": run / "initial_masks"} | {
        f"round {n}": path / "masks" for n, path in enumerate(rounds)
    }
    spread = cases[:: (len(cases) - 1) // CASES_SHOWN + 1]
    validation = rounds[-1] / "validation"
    validated = [case for case in cases if (validation / f"{case.name}_dseg.nii.gz").exists()]
    dices = {case.name: _dice(case, validation) for case in validated if "reference" in case.files}
    worst = sorted((case for case in cases if case.name in dices), key=lambda case: dices[case.name])
    return write_page(
        "training.html",
        run / "report.html",
        name=run.resolve().name,
        case_count=len(cases),
        rounds={row["round"]: {name: row[name] for name in row if name != "round"} for row in rows},
        rounds_chart=_draw_rounds(rows),
        learning_chart=_draw_learning(rounds),
        changes={case.name: _draw_changes(case, stages) for case in spread},
        errors=[
            (case.name, dices[case.name], _draw_errors(case, validation)) for case in worst[:CASES_SHOWN]
        ],
    )


def _mask(case: Case, folder: Path) -> LabelMap:
    return read_labels(folder / f"{case.name}_dseg.nii.gz")


def _dice(case: Case, folder: Path) -> float:
    return score_carotids(_mask(case, folder), read_labels(case.files["reference"]))["overall"]["dice"]


def _draw_rounds(rows: Rows) -> Image.Image:
    titles = {
        "passed_gate": "Share that passed the gate",
        "changed_dice": "Dice of the masks with those before",
        "validation_dice": "Validation Dice, out of fold",
    }
    columns = [column for column in titles if column in rows[0]]
    figure, axes = new_chart(1, len(columns), 2.8, sharey=True)
    for axis, column in zip(axes[0], columns, strict=True):
        spread = [row[f"{column}_sd"] for row in rows] if f"{column}_sd" in rows[0] else None
        axis.errorbar(
            [row["round"] for row in rows], [row[column] for row in rows], spread, fmt="o-", capsize=3
        )
        axis.set(title=titles[column], xlabel="round", ylim=(0, 1.04), xticks=[row["round"] for row in rows])
    return as_picture(figure)


def _draw_learning(rounds: list[Path]) -> Image.Image:
    figure, axes = new_chart(2, len(rounds), 2.3, sharey="row", sharex="col")
    for number, (folder, column) in enumerate(zip(rounds, axes.T, strict=True)):
        for path in sorted(folder.glob("fold_*/history.json")):
            history = json.loads(path.read_bytes())
            for axis, key in zip(column, ("loss", "val_iou"), strict=True):
                points = [(epoch["epoch"], epoch[key]) for epoch in history]
                axis.plot(
                    *zip(*points, strict=True), ".-", markersize=3, label=path.parent.name.replace("_", " ")
                )
        column[0].set_title(f"round {number}")
        column[1].set_xlabel("epoch")
        column[1].xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes[0, 0].set_ylabel("training loss")
    axes[1, 0].set_ylabel("validation IoU")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return as_picture(figure)


def _draw_changes(case: Case, stages: dict[str, Path]) -> Image.Image:
    grey, _ = crop_to_view(read_scan(case.files["image"]), _mask(case, stages["start"]))
    masks = {title: resample(_mask(case, folder), grey.grid) for title, folder in stages.items()}
    return side_by_side([draw_projection(grey.array, mask.array, title) for title, mask in masks.items()])


def _draw_errors(case: Case, folder: Path) -> Image.Image:
    """The axial slice with the most wrong pixels: pseudo-RGB, reference, prediction and errors."""
    reference = read_labels(case.files["reference"])
    arteries = reference.with_array(reference.array * (reference.array != NOT_SCORED))
    grey, true = crop_to_view(read_scan(case.files["image"]), arteries)
    scored = resample(reference, grey.grid).array != NOT_SCORED
    predicted = (resample(_mask(case, folder), grey.grid).array > 0) & scored
    outcome = predicted + 2 * (true.array > 0)
    index = int(np.isin(outcome, (1, 2)).sum(axis=(0, 1)).argmax())
    panels = {
        "pseudo-RGB": enlarge(grey.array.take([index - 1, index, index + 1], axis=2, mode="clip")),
        "reference": enlarge((true.array[..., index] > 0) * 255, smooth=False),
        "prediction": enlarge(predicted[..., index] * 255, smooth=False),
        "errors": enlarge(ERROR_COLOURS[outcome[..., index]], smooth=False),
    }
    return side_by_side([caption(panel.convert("RGB"), title, "LR") for title, panel in panels.items()])
