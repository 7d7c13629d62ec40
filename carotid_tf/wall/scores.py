"""The paper's table: scores on the contoured sections, by plane and overall."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

from carotid_tf.annotations.contours import Section
from carotid_tf.measure.sections import score_section
from carotid_tf.measure.wall import LABELS, Wall

METRICS = [f"{label}_{metric}" for label in LABELS for metric in ("dice", "acd_mm", "hausdorff_mm")]
SIDE_PREFIX = re.compile(r"^(left|right|l|r)[ _-]+(?=.)", re.IGNORECASE)


@dataclass(frozen=True)
class SectionScore:
    """`scores` is None if the section failed: the artery was not segmented there."""

    scan: str
    section: str
    scores: dict[str, float] | None


def score_sections(scan: str, wall: Wall, sections: Sequence[Section]) -> list[SectionScore]:
    return [
        SectionScore(
            scan, section.name, score_section(wall, section.inner_mm, section.outer_mm, section.normal)
        )
        for section in sections
    ]


def summary(sections: Sequence[SectionScore]) -> dict[str, Any]:
    """The means. A failed section has a Dice of 0 and is infinitely far, so mean distances are None."""
    scored = [section.scores for section in sections if section.scores]
    means: dict[str, Any] = dict.fromkeys(METRICS)
    for metric in METRICS if sections else ():
        if metric.endswith("_dice") or len(scored) == len(sections):
            means[metric] = fsum(row[metric] for row in scored) / len(sections)
    return means | {"failed": len(sections) - len(scored), "sections": len(sections)}


def by_plane(sections: Sequence[SectionScore]) -> dict[str, dict[str, Any]]:
    """A plane is a section's name less any side, so LEFT_3 and RIGHT_3 are both plane 3."""
    planes: dict[str, list[SectionScore]] = {}
    for section in sections:
        planes.setdefault(SIDE_PREFIX.sub("", section.section), []).append(section)
    return {name: summary(planes[name]) for name in sorted(planes, key=lambda name: (len(name), name))}
