"""What a report shows of the carotids: their measures, and each artery straightened."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from carotid_tf.engine.workflow import Panel, Reformation, Span, Table
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.arteries import STRETCH_MM, measure_arteries, trace_arteries
from carotid_tf.measure.regions import bounding_region
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.parts import PARTS
from carotid_tf.vessel.sides import SIDES

PIXEL_MM = 0.25
HALF_WIDTH_MM = 8  # Wider, and the picture would fold over itself in the siphon.
CUTS = {"coronal": (1, 0), "sagittal": (0, 1)}  # As they lie in the neck, from where they follow the artery.
WARNINGS = {"Bridged": "bridged", "Doubtful": "doubtful"}  # A sidecar's lists of stretches.

_traced = lru_cache(maxsize=1)(trace_arteries)  # A page asks for the measures, and then for the pictures.


def _measures(mask: LabelMap, sidecar: Mapping[str, Any]) -> Table:
    return dict(measure_arteries(_traced(mask)))


def _straightened(mask: LabelMap, sidecar: Mapping[str, Any]) -> list[Reformation]:
    """Two cuts at right angles along each artery, so that a wrong turn shows whichever way it goes."""
    part, views = mask.crop(bounding_region(mask.array, margin=2)), []
    aside_mm = np.arange(-HALF_WIDTH_MM, HALF_WIDTH_MM + PIXEL_MM, PIXEL_MM)
    for side, artery in _traced(mask).items():
        if artery.calibre:
            line = artery.calibre.centerline.resampled(PIXEL_MM)
            outline = {SIDES[side]: Scan((part.array == SIDES[side]).astype(np.float32), part.affine)}
            spans = [Span(name, *ends_mm) for name, ends_mm in artery.parts_mm.items()]
            # Each cut names one kind of span, so that no two names overlap.
            for (cut, towards), own in zip(
                CUTS.items(), (spans, list(_warnings(line, side, sidecar))), strict=True
            ):
                points_mm = line.cross_sections_mm(np.outer(aside_mm, towards), across=(1, 0, 0))
                views.append(Reformation(f"{side}, {cut}", points_mm.swapaxes(0, 1), outline, own))
    return views


def _warnings(line: Centerline, side: str, sidecar: Mapping[str, Any]) -> Iterator[Span]:
    for key, name in WARNINGS.items():
        for stretch in (sidecar.get(key) or {}).get(side) or []:
            ends = line.nearest(np.array([stretch["start_mm"], stretch["end_mm"]]))[1]
            start_mm, end_mm = sorted(line.along_mm[ends].tolist())
            yield Span(name, start_mm, end_mm, is_warning=True)


PANEL = Panel(
    _measures,
    listed=(*(f"{part}_mean_diameter_mm" for part in PARTS), "length_mm"),
    groups={
        **{f"{part}_": part for part in PARTS},
        "stretch_": f"top {STRETCH_MM:.0f} mm",
        "": "whole mask",
    },
    reformations=_straightened,
    has_table=True,
)
