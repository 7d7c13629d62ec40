"""The bundled model's figures. Each head is segmented by the one member that never saw it."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from heads import read_heads, reference_of
from scipy import ndimage, special
from scipy.interpolate import CubicSpline

from carotid_tf import CarotidError
from carotid_tf.annotations.cohort import Case
from carotid_tf.cli import options
from carotid_tf.engine.run import Run
from carotid_tf.engine.runtime import own_process, start_keras
from carotid_tf.files import read_own_table
from carotid_tf.ica.arteries import find_carotids
from carotid_tf.ica.doubt import SIGNS, is_doubtful
from carotid_tf.ica.left_out import CLEAN, fit_assessor
from carotid_tf.ica.members import model_files
from carotid_tf.ica.sighting import Finder
from carotid_tf.imaging.motion import rigid_motion
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.imaging.resample import canonical_grid, resample
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import dice, score_carotids
from carotid_tf.measure.regions import labelled_points_mm
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.vessel.centerline import Centerline
from carotid_tf.vessel.polyline import arc_length_mm
from carotid_tf.vessel.sides import NOT_SCORED, SIDES

BUNDLED = Path(__file__).parents[1] / "saved_models" / "bundled"
STRETCHES = (0.8, 1.2)
# A stretch is uniform out to so many radii, and has faded by so many. Training warps in another way.
UNIFORM_RADII, FADED_RADII = 1.3, 3.5
PITCH_DEG, SMALL = 30, 0.75
BAD_DICE, GOOD_DICE = 0.7, 0.8


@click.command(help=__doc__)
@click.argument("data", type=options.PATH)
@click.option("--run", type=options.PATH, default=BUNDLED, help="A run of the recipe `bundled`.")
@click.option("--masks", type=options.PATH, help="Folder for the left-out masks.")
def main(data: Path, run: Path, masks: Path | None) -> None:
    own_process()
    start_keras()
    from carotid_tf.ica.model import CarotidModel

    opened, rows = Run.finished(run), {}
    for fold, held_out in enumerate(opened.manifest["folds"]):
        files = {name: [members[fold]] for name, members in model_files(opened).items() if name != "assessor"}
        member = CarotidModel(opened, files=files)
        for index, case in enumerate(case for case in read_heads(data) if case.name in held_out):
            rows[case.name] = figures_of(data, case, member, (-1) ** index, masks)
            print(f"{'ABC'[fold]} {case.name:14}", shown(rows[case.name]), flush=True)
    for group, is_in in {"varied": False, "ds011": True}.items():
        own = [row for name, row in rows.items() if name.startswith("ds011") == is_in]
        means = {figure: fmean(row[figure] for row in own) for figure in own[0]}
        print(f"{group:16}", shown(means), f"worst {min(row['dice'] for row in own):.3f}")
    for groups in ([[name] for name in rows], opened.manifest["folds"]):
        print_doubt(read_own_table(run / "left_out.csv"), groups, opened.constants(IcaConstants))


def shown(figures: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:.3f}" for name, value in figures.items())


def figures_of(data: Path, case: Case, member: Finder, nod: int, masks: Path | None) -> dict[str, float]:
    scan, reference = read_scan(case.files["image"]), read_labels(reference_of(data, case))
    mask = find_carotids(scan, member).mask
    if masks:
        write_volume(mask, masks / f"{case.name}_dseg.nii.gz")
    volumes = scored_volumes(mask, reference)
    errors = volumes / scored_volumes(reference, reference) - 1
    traces = json.loads((data / "reference" / f"{case.name}_centerline.json").read_bytes())
    followed = []
    for factor in STRETCHES:
        changed = find_carotids(stretched(scan, list(traces.values()), factor), member).mask
        followed += list((np.sqrt(scored_volumes(changed, reference) / volumes) - 1) / (factor - 1))
    middle_mm = labelled_points_mm(reference.with_array(reference.array % NOT_SCORED)).mean(axis=0)
    pitched = rigid_motion(np.radians([nod * PITCH_DEG, 0, 0]), np.zeros(3), middle_mm)
    small = np.diag([SMALL] * 3 + [1])
    small[:3, 3] = (1 - SMALL) * middle_mm
    return {
        "dice": score_carotids(mask, reference)["overall"]["dice"],
        "volume_error": np.abs(errors).mean(),
        "volume_bias": errors.mean(),
        "stretch_followed": fmean(followed),
        "pitched": dice_when_moved(scan, reference, pitched, member),
        "small": dice_when_moved(scan, reference, small, member),
    }


def scored_volumes(mask: LabelMap, reference: LabelMap) -> np.ndarray:
    scored = mask.array[reference.array != NOT_SCORED]
    return np.array([np.count_nonzero(scored == label) for label in SIDES.values()])


def stretched(scan: Scan, traces: Sequence[list[list[float]]], factor: float) -> Scan:
    """The scan with each traced lumen `factor` times as wide. Rows of a trace are x, y, z and radius."""
    array = scan.array.astype(np.float32)
    for knots in map(np.array, traces):
        along_mm = arc_length_mm(knots)
        rows = CubicSpline(along_mm, knots)(np.arange(0, along_mm[-1], 0.2))
        region = scan.grid.around(rows[:, :3], FADED_RADII * rows[:, 3].max())
        points_mm = scan.grid.crop(region).points_mm
        distance_mm, nearest = Centerline(rows[:, :3]).nearest(points_mm)
        radii = distance_mm / rows[nearest, 3]
        # Each new distance from the centerline shows what lay at the old one.
        old = np.interp(radii, [0, UNIFORM_RADII * factor, FADED_RADII], [0, UNIFORM_RADII, FADED_RADII])
        near = radii < FADED_RADII
        centres_mm = rows[nearest[near], :3]
        sources_mm = centres_mm + (points_mm[near] - centres_mm) * (old[near] / (radii[near] + 1e-9))[:, None]
        around = scan.crop(region)
        array[region][near] = ndimage.map_coordinates(
            around.array, around.grid.to_voxel(sources_mm).T, np.float32, mode="nearest"
        )
    return scan.with_array(array)


def dice_when_moved(scan: Scan, reference: LabelMap, motion: np.ndarray, member: Finder) -> float:
    """The voxels move, not just the header. The tubes are moved back, so that no label is resampled."""
    try:
        arteries = find_carotids(resample(scan.moved(motion), canonical_grid(scan.grid)), member).arteries
    except CarotidError:
        return 0
    tubes = (artery.tube.moved(np.linalg.inv(motion)) for artery in arteries.values())
    mask = np.logical_or.reduce([tube.fill(reference.grid) > 0.5 for tube in tubes])
    scored = reference.array != NOT_SCORED
    return dice(mask & scored, (reference.array > 0) & scored)


def print_doubt(rows: list[dict[str, str]], groups: Sequence[Sequence[str]], constants: IcaConstants) -> None:
    """Each group of heads is rated by an assessor that is fitted on the other heads."""
    true, expected = np.array([row["dice"] for row in rows], float), np.zeros(len(rows))
    signs = np.array([[row[name] for name in SIGNS] for row in rows], float)
    for held_out in groups:
        weights = fit_assessor([row for row in rows if row["head"] not in held_out])
        own = np.isin([row["head"] for row in rows], held_out)
        expected[own] = special.expit(signs[own] @ weights["head/kernel"] + weights["head/bias"])[:, 0]
    flagged = np.array([is_doubtful(*pair, constants) for pair in zip(expected, signs, strict=True)])
    is_clean = np.array([row["artefact"] == CLEAN for row in rows])
    for title, chosen in {"clean and spoilt": np.ones(len(rows), bool), "clean": is_clean}.items():
        bad, good = flagged[chosen & (true < BAD_DICE)], flagged[chosen & (true > GOOD_DICE)]
        print(
            f"ExpectedDice in {len(groups)} groups, on {chosen.sum()} arteries, {title}:",
            f"off by {np.abs(expected - true)[chosen].mean():.3f};",
            f"flags {bad.sum()} of {len(bad)} under {BAD_DICE}",
            f"and {good.sum()} of {len(good)} over {GOOD_DICE}",
        )


if __name__ == "__main__":
    main()
