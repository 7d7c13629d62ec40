"""The page of an input function: is the mask on the arteries, and what did the correction do?"""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.pet.blood import METHOD, BloodFiles
from carotid_tf.pet.correct import ArteryCurve
from carotid_tf.pet.input_function import InputFunction
from carotid_tf.pet.series import Series
from carotid_tf.report.charts import as_picture, new_chart
from carotid_tf.report.crop import crop_to_view, grey_levels
from carotid_tf.report.page import write_page
from carotid_tf.report.pictures import draw_planes, side_by_side, write_picture
from carotid_tf.vessel.sides import SIDES

PEAK_SHOWN_S = 150


def write_idif_report(
    files: BloodFiles,
    series: Series,
    head: Scan,
    mask: LabelMap,
    result: InputFunction,
    origin: dict[str, Any],
) -> None:
    """Write the plot and the page."""
    chart = _draw_curves(series, result)
    write_picture(chart, files.plot)
    grey, labels = crop_to_view(head, mask)
    on_t1 = replace(series, affine=np.linalg.solve(result.t1_to_pet, series.affine))
    first, last = result.early_frames.start, result.early_frames.stop - 1
    early_s = series.start_s[first], series.start_s[last] + series.duration_s[last]
    views = {
        "T1": grey,
        "PET, {:g} to {:g} s".format(*early_s): grey_levels(
            on_t1.mean(result.early_frames), grey.grid, 99.95
        ),
        "PET, mean of all frames": grey_levels(on_t1.mean(), grey.grid),
    }
    write_page(
        "idif.html",
        files.report,
        name=files.blood.name,
        method=METHOD,
        chart=chart,
        views={title: side_by_side(draw_planes(view.array, labels.array)) for title, view in views.items()},
        areas=_areas(series, result),
        units=series.units,
        result=result,
        origin=origin,
    )


def _areas(series: Series, result: InputFunction) -> dict[str, dict[str, float | None]]:
    """The areas under the curves, in the PET's units times minutes."""
    minutes = series.duration_s / 60
    parts: dict[str, InputFunction | ArteryCurve] = {"together": result, **result.sides}
    return {
        name: {
            "corrected area": float(curves.corrected @ minutes),
            "uncorrected area": float(curves.uncorrected @ minutes),
            "likeness": result.likeness.get(name),
        }
        for name, curves in parts.items()
    }


def _draw_curves(series: Series, result: InputFunction) -> Image.Image:
    figure, axes = new_chart(1, 2, 4, sharey=True)
    peak = series.start_s < series.start_s[result.early_frames.start] + PEAK_SHOWN_S
    panels = [("First pass", "s", 1, peak), ("Whole study", "min", 60, np.ones_like(peak))]
    for axis, (title, unit, unit_s, shown) in zip(axes[0], panels, strict=True):
        time = series.middle_s[shown] / unit_s
        for side, curve in result.sides.items():
            axis.plot(
                time, curve.corrected[shown], color=np.divide(LABEL_COLOURS[SIDES[side]], 255), label=side
            )
        axis.plot(time, result.corrected[shown], ".-", color="black", label="corrected")
        axis.plot(time, result.uncorrected[shown], "--", color="grey", label="uncorrected")
        axis.set(title=title, xlabel=f"time ({unit})")
    axes[0, 0].set_ylabel(f"whole blood ({series.units})", parse_math=False)
    axes[0, 1].legend(frameon=False)
    return as_picture(figure)
