"""Reading and checking a cohort's annotations before any training."""

from collections.abc import Sequence
from dataclasses import dataclass

from carotid_tf.annotations.centerlines import read_centerline
from carotid_tf.annotations.cohort import Case
from carotid_tf.annotations.contour_faults import read_sound_sections
from carotid_tf.annotations.contours import Section
from carotid_tf.errors import CarotidError, Problems, naming
from carotid_tf.imaging.intensity import to_bytes
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Grid, Scan
from carotid_tf.vessel.tree import VesselTree

COLUMNS = ("image", "centerline", "contours")
MOST_VOXELS = 200_000_000  # At the network's spacing. Segmenting takes some 50 bytes for each.


@dataclass(frozen=True, eq=False)
class Annotated:
    """A scan's annotations. The scan itself is read when needed, so that a large cohort fits in memory."""

    case: Case
    centerline: VesselTree
    sections: list[Section]

    def scan(self) -> Scan:
        return read_scan(self.case.files["image"])


def read_annotations(cases: Sequence[Case], spacing_mm: float, problems: Problems) -> list[Annotated]:
    """The cases that are sound. The faults of the others go to `problems`, by subject."""
    annotated = []
    for case in cases:
        with problems.gather(about := f"subject {case.subject}"):
            grid, centerline = read_scan(case.files["image"]).grid, None
            with problems.gather(about), naming(case.files["image"]):
                network_grid(grid, spacing_mm)
            with problems.gather(about):
                centerline = read_centerline(case.files["centerline"], grid)
            sections = read_sound_sections(case.files["contours"], grid, centerline)
            if centerline:
                annotated.append(Annotated(case, centerline, sections))
    return annotated


def network_grid(grid: Grid, spacing_mm: float) -> Grid:
    canonical = canonical_grid(grid, spacing_mm)
    if (voxels := canonical.shape[0] * canonical.shape[1] * canonical.shape[2]) > MOST_VOXELS:
        raise CarotidError(
            f"has {voxels:,} voxels at the network's {spacing_mm:g} mm, and the limit is {MOST_VOXELS:,}: "
            "crop it to the neck"
        )
    return canonical


def network_image(scan: Scan, spacing_mm: float) -> Scan:
    """The scan as the 3D network sees it, in 8 bits."""
    image = resample(scan, network_grid(scan.grid, spacing_mm))
    return image.with_array(to_bytes(image.array))
