"""Training examples, kept on disk and mapped a patch at a time: memory does not grow with a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from carotid_tf.engine.patches import Patch, augment_intensity
from carotid_tf.errors import CarotidError
from carotid_tf.files import atomic
from carotid_tf.imaging.blocks import padded_block
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.measure.regions import bounding_region
from carotid_tf.pvs.bias import bias_corrected
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import Restyling
from carotid_tf.recipes.training import Augmentation

# How many centres for patches an example keeps: on spaces, on the tissue about them, and in the whole head.
ON_SPACES, NEAR_SPACES, ANYWHERE = 4000, 5000, 1000
TISSUE = 0.2
TURNS = [(0, (0, 1)), *((turns, plane) for turns in (1, -1) for plane in ((0, 1), (0, 2), (1, 2)))]


def write_example(image: Scan, labels: LabelMap, constants: PvsConstants, folder: Path) -> None:
    """`image` is on the network's grid."""
    grey = bias_corrected(image.array, constants)
    target = resample(Scan((labels.array > 0).astype(np.float32), labels.affine), image.grid).array
    if not target.any():
        raise CarotidError("has no spaces to learn from")
    near = np.zeros(grey.shape, bool)
    near[bounding_region(target, margin=5)] = True
    rng, tissue = np.random.default_rng(0), (grey > TISSUE) | (target > 0)
    places = ((target > 0, ON_SPACES), (tissue & near, NEAR_SPACES), (tissue, ANYWHERE))
    centres = np.concatenate([rng.choice(np.flatnonzero(place), count) for place, count in places])
    with atomic(folder) as draft:
        draft.mkdir()
        np.save(draft / "centres.npy", np.transpose(np.unravel_index(centres, grey.shape)))
        np.save(
            draft / "volumes.npy", np.stack([np.rint(part * 255).astype(np.uint8) for part in (grey, target)])
        )


@dataclass(frozen=True)
class PvsPatches:
    """Draws a cube from a random example, as it is or turned by 90 degrees either way about one axis."""

    examples: Sequence[Path]
    side: int
    restyling: Restyling | None

    def __call__(self, rng: Generator) -> Patch:
        folder = self.examples[int(rng.integers(len(self.examples)))]
        centres, volumes = (np.load(folder / name, mmap_mode="r") for name in ("centres.npy", "volumes.npy"))
        corner = centres[rng.integers(len(centres))] - rng.integers(self.side, size=3)
        corner = np.clip(corner, 0, np.maximum(np.subtract(volumes.shape[1:], self.side), 0))
        cubes = padded_block(volumes, corner, [self.side] * 3) / 255
        turn = TURNS[rng.integers(len(TURNS))]
        image, target = (np.rot90(cube, *turn) for cube in cubes)
        if self.restyling:
            return augment_intensity(rng, image, target, Augmentation(**self.restyling.model_dump()))
        return image, target
