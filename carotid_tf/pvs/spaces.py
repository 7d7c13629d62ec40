"""From a T1w to its spaces, on its own grid."""

from functools import partial
from typing import Protocol, Self

import numpy as np
from pydantic import PositiveInt

from carotid_tf.engine.model import Facts, Model
from carotid_tf.engine.run import Run
from carotid_tf.engine.tiling import tiled
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.white_matter import find_white_matter
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pvs.bias import bias_corrected
from carotid_tf.recipes.constants import Overlap, PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe

UNET = "unet"  # The model's one network.
BRAIN_MARGIN_MM = 6  # Past the deep white matter: into the gyri, but short of the scalp.


class PvsFacts(Facts):
    window: PositiveInt  # The side of the cubes that the network takes, in voxels.
    overlap: Overlap
    fine_tuned: bool

    @classmethod
    def of(cls, run: Run) -> Self:
        recipe, constants = run.recipe(PvsRecipe), run.constants(PvsConstants)
        return cls(
            spacing_mm=recipe.spacing_mm,
            window=recipe.patch if recipe.sc_gan else constants.fine_window,
            overlap=constants.sc_gan_overlap if recipe.sc_gan else constants.fine_overlap,
            fine_tuned=run.manifest.get("step") != "pretrain",
        )


class PvsHandle(Model, Protocol):
    @property
    def constants(self) -> PvsConstants: ...

    @property
    def facts(self) -> PvsFacts: ...


def rough_brain(scan: Scan) -> LabelMap:
    hull = find_white_matter(scan).hull(BRAIN_MARGIN_MM)
    return LabelMap(hull.array.astype(np.uint8), hull.affine)


def find_spaces(scan: Scan, mask: LabelMap, model: PvsHandle) -> LabelMap:
    """0 but in the spaces, where it holds the label of `mask`."""
    head = resample(scan, canonical_grid(scan.grid, model.facts.spacing_mm))
    probabilities = head.with_array(
        space_probabilities(head.array, resample(mask, head.grid).array > 0, model)
    )
    found = resample(probabilities, scan.grid).array > model.constants.mask_level
    return LabelMap(resample(mask, scan.grid).array * found, scan.affine, scan.forms)


def space_probabilities(head: np.ndarray, wanted: np.ndarray, model: PvsHandle) -> np.ndarray:
    """Raw intensities to the probabilities in and around the `wanted` voxels, in bounded memory."""
    region, facts = bounding_region(wanted, model.constants.context_voxels), model.facts
    image = bias_corrected(head, model.constants)[region][..., None]
    predict, found = partial(model.predict, UNET), np.zeros(head.shape, np.float32)
    found[region] = tiled(predict, image, (facts.window,) * 3, facts.overlap, wanted[region])[..., 0]
    return found
