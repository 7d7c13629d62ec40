"""From a case's files to its training example."""

from dataclasses import replace
from pathlib import Path

from carotid_tf.annotations.cohort import Case
from carotid_tf.errors import Problems
from carotid_tf.imaging.read import read_scan
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.write import write_volume
from carotid_tf.pvs.examples import write_example
from carotid_tf.pvs.regions import read_marked, read_regions
from carotid_tf.pvs.targets import make_pretext
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe

MAP_ENDINGS = ("_epc.nii.gz", "_frangi.nii.gz", "_dseg.nii.gz")


def prepare(
    recipe: PvsRecipe, constants: PvsConstants, examples: Path | None, maps: Path | None, case: Case
) -> list[str]:
    """Write whichever of the case's example and maps is wanted and missing. Returns the faults met."""
    example = examples / case.name if examples and not (examples / case.name).exists() else None
    map_paths = [maps / (case.name + ending) for ending in MAP_ENDINGS] if maps else []
    problems = Problems()
    with problems.gather(case.name):
        if "labels" in case.files and example:
            t1 = read_scan(case.files["image"])
            image = resample(t1, canonical_grid(t1.grid, recipe.spacing_mm))
            write_example(image, read_marked(case.files["labels"]), constants, example)
        elif example or not all(map(Path.exists, map_paths)):
            _prepare_pretext(case, recipe, constants, example, map_paths)
    return problems.messages


def _prepare_pretext(
    case: Case, recipe: PvsRecipe, constants: PvsConstants, example: Path | None, map_paths: list[Path]
) -> None:
    t1, t2 = read_scan(case.files["image"]), read_scan(case.files["t2"])
    pretext = make_pretext(t1, t2, read_regions(case.files["mask"]).labels, recipe.targets, recipe.spacing_mm)
    for volume, path in zip((pretext.enhanced, pretext.vesselness, pretext.targets), map_paths, strict=False):
        write_volume(replace(resample(volume, t1.grid), forms=t1.forms), path)
    if example:
        write_example(pretext.enhanced, pretext.targets, constants, example)
