"""The paper's ablation, measured on the pseudo-labels of unseen necks against their exact truth.

python benchmarks/wall_ablation.py RUN [--count 5] [--adversarial COHORT]

Given the cohort of a `fast` run, it also trains that run's 2D network again, against a discriminator.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from carotid_tf.annotations.cohort import read_cohort
from carotid_tf.engine.fit import fit
from carotid_tf.engine.run import Run
from carotid_tf.errors import Problems
from carotid_tf.measure.overlap import dice, surface_distances
from carotid_tf.measure.wall import FINE_MM, LABELS, WALL, Wall
from carotid_tf.phantoms.neck import simulate_neck
from carotid_tf.recipes.wall import PseudoLabels, WallRecipe
from carotid_tf.wall.cohort import COLUMNS, read_annotations
from carotid_tf.wall.pseudo_labels import pseudo_labels
from carotid_tf.wall.scores import score_sections, summary
from carotid_tf.wall.section_model import SectionModel, section_fit
from carotid_tf.wall.unknown import unknown_voxels

FIRST_SEED = 100
BIFURCATION_MM = 12  # Scored by itself: what lies this near to a branch point.


def scores(neck, labels):
    known = ~unknown_voxels(neck.centerline, labels.grid)
    ours, true = labels.array * known, neck.truth.on(labels.grid).labels.array * known
    near = np.zeros_like(known)
    for root in neck.centerline.roots:
        near[labels.grid.around(root.points_mm[-1], BIFURCATION_MM)] = True
    row = {f"{name}_dice": dice(ours == label, true == label) for name, label in LABELS.items()}
    for name, label in LABELS.items():
        row[f"bifurcation_{name}_dice"] = dice(ours[near] == label, true[near] == label)
    return row | surface_distances(ours == WALL, true == WALL, FINE_MM, ~known)


def measure(title, necks, contourer, settings):
    rows, sections = [], []
    for neck in necks:
        began_s = time.process_time()
        labels = pseudo_labels(neck.scan, neck.centerline, contourer, settings)
        rows.append({"cpu_s": time.process_time() - began_s} | scores(neck, labels))
        sections += score_sections("", Wall.from_labels(labels), neck.sections)
    means = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    planes = summary(sections)
    means |= {
        "planes_wall_hausdorff_mm": planes["wall_hausdorff_mm"] or np.inf,
        "planes_failed": planes["failed"],
    }
    print(f"{title}:", ", ".join(f"{name} {value:.3f}" for name, value in means.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--count", type=int, default=5)
    parser.add_argument("--adversarial", metavar="COHORT", type=Path)
    given = parser.parse_args()
    recipe = Run.open(given.run, "wall").recipe(WallRecipe)
    necks = [simulate_neck(FIRST_SEED + number) for number in range(given.count)]
    contourer = SectionModel(recipe.sections, given.run / "sections" / "weights.npz")
    for spacing_mm, axis in itertools.product((0.3, 0.6, 1.2), (True, False)):
        settings = PseudoLabels(spacing_mm=spacing_mm, bifurcation_axis=axis)
        measure(f"{spacing_mm} mm, {'with' if axis else 'without'} the axis", necks, contourer, settings)
    if given.adversarial:
        weight = WallRecipe().sections.adversarial_weight
        learner = recipe.sections.model_copy(update={"adversarial_weight": weight})
        cohort = read_annotations(read_cohort(given.adversarial, COLUMNS), 0.6, Problems())
        with tempfile.TemporaryDirectory() as folder:
            fit(job := section_fit(Path(folder), cohort, learner, recipe.seed))
            measure("with a discriminator", necks, SectionModel(learner, job.weights), PseudoLabels())


if __name__ == "__main__":
    main()
