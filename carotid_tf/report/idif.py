"""The page of an input function: is the mask on the arteries, and what did the correction do?"""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.pet.blood import METHOD, BloodFiles
from carotid_tf.pet.checks import checks_of
from carotid_tf.pet.findings import Findings
from carotid_tf.report.charts import as_picture, new_chart
from carotid_tf.report.crop import crop_to_view, grey_levels
from carotid_tf.report.page import write_page
from carotid_tf.report.pictures import draw_planes, side_by_side, write_picture
from carotid_tf.vessel.sides import SIDES

PEAK_SHOWN_S = 150
DIRECTIONS = {"right": "tab:purple", "forwards": "tab:green", "up": "tab:brown"}


def write_idif_report(
    files: BloodFiles, findings: Findings, head: Scan, mask: LabelMap, origin: dict[str, Any]
) -> None:
    """Write the plot and the page."""
    series, found = findings.study.skull_base, findings.image_derived
    chart = _draw_curves(findings)
    write_picture(chart, files.plot)
    grey, labels = crop_to_view(head, mask)
    on_t1 = replace(series, affine=np.linalg.solve(found.t1_to_pet, series.affine))
    first, last = found.early_frames.start, found.early_frames.stop - 1
    early_s = series.start_s[first], series.start_s[last] + series.duration_s[last]
    views = {
        "T1": grey,
        "PET, {:g} to {:g} s".format(*early_s): grey_levels(on_t1.mean(found.early_frames), grey.grid, 99.95),
        "PET, mean of all frames": grey_levels(on_t1.mean(), grey.grid),
    }
    write_page(
        "idif.html",
        files.report,
        name=files.blood.name,
        method=METHOD,
        chart=chart,
        views={title: side_by_side(draw_planes(view.array, labels.array)) for title, view in views.items()},
        areas=_areas(findings),
        checks={check.name: {"found": check.value, "poor": check.poor} for check in checks_of(findings)},
        summary=findings.summary,
        tail_from_min=series.start_s[findings.tail_frames][0] / 60,
        blood=findings.blood,
        units=findings.metadata.units,
        updates=findings.metadata.osem_updates,
        refinement_mm=found.refinement_mm,
        origin=origin,
    )


def _areas(findings: Findings) -> dict[str, dict[str, float]]:
    found = findings.image_derived
    return {
        name: {
            "corrected area": findings.blood.scale * findings.area(curve.corrected),
            "uncorrected area": findings.area(curve.uncorrected),
        }
        for name, curve in {"together": found.curve, **found.sides}.items()
    }


def _draw_curves(findings: Findings) -> Image.Image:
    series = findings.study.skull_base
    figure, ((first_pass, tail, motion),) = new_chart(1, 3, 3.8)
    early = series.start_s < series.start_s[findings.image_derived.early_frames.start] + PEAK_SHOWN_S
    _draw_stretch(first_pass, findings, early, 1)
    _draw_stretch(tail, findings, ~early if (~early).sum() > 1 else findings.tail_frames, 60)
    if samples := findings.samples:
        late = (samples.time_s > series.start_s[early][-1]) & np.isfinite(samples.whole_blood)
        tail.plot(samples.time_s[late] / 60, samples.whole_blood[late], "D", color="crimson", label="samples")
    first_pass.set(title="First pass", xlabel="time (s)")
    first_pass.set_ylabel(f"whole blood ({findings.metadata.units})", parse_math=False)
    tail.set(title="Tail", xlabel="time (min)", ylim=(0, None))
    tail.legend(frameon=False, fontsize="small")
    for (direction, colour), shift_mm in zip(DIRECTIONS.items(), findings.shifts_mm.T, strict=True):
        motion.plot(series.middle_s / 60, shift_mm, ".-", color=colour, label=direction)
    reach_mm = max(1.15 * np.abs(findings.shifts_mm).max(), 2)
    motion.set(title="Motion of the arteries", xlabel="time (min)", ylabel="mm", ylim=(-reach_mm, reach_mm))
    motion.legend(frameon=False, fontsize="small")
    return as_picture(figure)


def _draw_stretch(axis: Axes, findings: Findings, shown: np.ndarray, unit_s: float) -> None:
    found, blood = findings.image_derived, findings.blood
    time, curve, spread = (
        findings.study.skull_base.middle_s[shown] / unit_s,
        blood.whole_blood[shown],
        blood.uncertainty[shown],
    )
    axis.fill_between(time, curve - spread, curve + spread, color="black", alpha=0.12, linewidth=0)
    for side, own in found.sides.items():
        colour = np.divide(LABEL_COLOURS[SIDES[side]], 255)
        axis.plot(time, blood.scale * own.corrected[shown], color=colour, label=side)
    axis.plot(time, curve, ".-", color="black", label="corrected")
    axis.plot(time, found.curve.uncorrected[shown], "--", color="grey", label="uncorrected")
