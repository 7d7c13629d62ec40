"""An annotated scan, cut down to what training needs."""

from dataclasses import dataclass

import numpy as np
from nibabel.orientations import inv_ornt_aff, io_orientation
from scipy import ndimage
from threadpoolctl import threadpool_limits

from carotid_tf.annotations.cohort import Case
from carotid_tf.engine.targets import UNKNOWN
from carotid_tf.ica.box_tube import centerline_through_boxes
from carotid_tf.ica.cohort import boxed_region, read_annotation
from carotid_tf.ica.search import COARSE_TO_HEAD, Shape, coarse_view
from carotid_tf.ica.tube_radius import tube_on_image
from carotid_tf.imaging.intensity import eight_bits, grey_range, without_headroom
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import Forms, Grid, LabelMap, Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.vessel.sides import SIDES
from carotid_tf.vessel.tube import Tube

MARGIN_MM = 16  # Round the window, for patches to turn in.
LONE_ARTERY_REACH_MM = 12  # If only one side is annotated, anything farther from it may be the other.
UNBOXED_REACH_MM = 4.5  # The radius of the sleeve that stands in for a box: a lumen and a usual margin.


@dataclass(frozen=True, eq=False)
class Head:
    """A head's window and a margin, at 1 mm in RAS order. All arrays but `coarse` lie on `grid`."""

    name: str
    grid: Grid
    image: np.ndarray  # 8 bits, with headroom for bright blood.
    headroom: float
    is_exact: bool  # Whether the annotation is a mask, which no round may change.
    boxes: np.ndarray  # Or the exact mask. With tube labels, a sleeve stands in for missing boxes.
    side: np.ndarray  # Which artery is nearer.
    known: np.ndarray  # False where there may be unboxed artery.
    tubes: dict[int, Tube]  # Empty if the labels are as drawn.
    first_labels: np.ndarray  # From 0 to 1.
    coarse: Scan  # The whole head, as the locator sees it.
    scan_grid: Grid
    scan_forms: Forms | None

    @property
    def window(self) -> tuple[slice, ...]:
        return (slice(MARGIN_MM, -MARGIN_MM),) * 3

    @property
    def for_slices(self) -> np.ndarray:
        """The window's part of every slice, in 8 bits with no headroom, as the 2.5D networks see it."""
        image = without_headroom(self.image[self.window[:2]] / np.float32(255), self.headroom)
        return np.rint(255 * image).astype(np.uint8)

    @property
    def has_both_sides(self) -> bool:
        return all(label in self.boxes for label in SIDES.values())

    def target(self, labels: np.ndarray) -> np.ndarray:
        return np.where(self.known, labels, np.float32(UNKNOWN))

    def on_scan(self, probabilities: np.ndarray) -> LabelMap:
        """The mask of probabilities on `grid`, with sides, on the scan's own grid."""
        inside = resample(Scan(probabilities, self.grid.affine), self.scan_grid).array > 0.5
        sides = resample(LabelMap(self.side, self.grid.affine), self.scan_grid).array
        return LabelMap(sides * inside, self.scan_grid.affine, self.scan_forms)


def prepare_head(case: Case, window: Shape, recipe: IcaRecipe, headroom: float) -> Head:
    scan = read_scan(case.files["image"])
    drawn, unscored = read_annotation(case, scan)
    is_exact = "mask" in case.files
    whole = resample(scan, canonical_grid(scan.grid))
    black, white = grey_range(whole.array, np, headroom)
    grid = _grid_about(boxed_region(drawn), np.add(window, 2 * MARGIN_MM))
    scanned = resample(LabelMap(np.ones(whole.array.shape, bool), whole.affine), grid).array
    image = eight_bits(resample(whole, grid).array, black, white) * scanned
    boxes = resample(drawn, grid).array
    if recipe.labels == "tube" and not is_exact:
        tubes = _tubes(drawn, Scan(image, grid.affine), recipe.lumen_radius_mm)
        labels = fill_tubes(tubes, grid)
        boxes = _with_sleeves(boxes, tubes, grid, drawn)
    else:
        tubes, labels = {}, resample(Scan((drawn.array > 0).astype(np.float32), drawn.affine), grid).array
    side, known = _sides_and_known(boxes)
    if unscored:  # If a mask has the label for "not scored", every other voxel is known.
        known = ~resample(unscored, grid).array
    coarse = Scan(coarse_view(whole.array, black, white, headroom), whole.affine @ COARSE_TO_HEAD)
    return Head(
        case.name, grid, image.astype(np.uint8), headroom, is_exact, boxes, side, known | ~scanned, tubes,
        labels * scanned, coarse, scan.grid, scan.forms,
    )  # fmt: skip


def fill_tubes(tubes: dict[int, Tube], grid: Grid) -> np.ndarray:
    return np.maximum.reduce([tube.fill(grid) for tube in tubes.values()])


def _grid_about(region: Grid, shape: np.ndarray) -> Grid:
    return region.block((region.shape - shape) // 2, shape)


def _tubes(drawn: LabelMap, image: Scan, radius_mm: float) -> dict[int, Tube]:
    """Fitted on the scan's own voxels, where the boxes are exact, with its axes put in RAS order."""
    orientation = io_orientation(drawn.affine)
    shape = np.take(drawn.array.shape, np.argsort(orientation[:, 0]))
    upright = resample(drawn, Grid(tuple(shape), drawn.affine @ inv_ornt_aff(orientation, drawn.array.shape)))
    tubes = {}
    for side in SIDES.values():
        if (own := upright.array == side).any():
            boxes = upright.with_array(own).crop(bounding_region(own, margin=2))
            # Threads that share these small matrices wait for each other for minutes on a busy machine.
            with threadpool_limits(1, "blas"):
                tubes[side] = tube_on_image(centerline_through_boxes(boxes, radius_mm), image, radius_mm)
    return tubes


def _with_sleeves(boxes: np.ndarray, tubes: dict[int, Tube], grid: Grid, drawn: LabelMap) -> np.ndarray:
    filled = boxes.copy()
    heights = np.arange(grid.shape[2])
    for side, tube in tubes.items():
        spanned = grid.around(drawn.grid.crop(bounding_region(drawn.array == side)).corners_mm, -0.5)[2]
        missing = ~(boxes == side).any(axis=(0, 1)) & (heights >= spanned.start) & (heights < spanned.stop)
        sleeve = Tube.about(tube.points_mm, UNBOXED_REACH_MM).fill(grid) > 0.5
        filled[sleeve & missing] = side
    return filled


def _sides_and_known(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An artery's half of a slice is known if it has a box there. The artery goes on past the last."""
    distance_mm, nearest = ndimage.distance_transform_edt(boxes == 0, return_indices=True)
    side = boxes[tuple(nearest)]
    present = [label for label in SIDES.values() if label in boxes]
    known = np.logical_or.reduce([(side == label) & (boxes == label).any(axis=(0, 1)) for label in present])
    return side, known if len(present) == 2 else known & (distance_mm < LONE_ARTERY_REACH_MM)
