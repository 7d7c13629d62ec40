"""How well a run of `wall train` segments necks that it has not seen, against their exact truth.

python benchmarks/wall_accuracy.py RUN [--count 10] [--seed 100] [--shape FILE]
"""

import argparse
from pathlib import Path

import numpy as np

from carotid_tf.engine.run import Run
from carotid_tf.measure.overlap import dice
from carotid_tf.measure.wall import LABELS, Thickness, Wall
from carotid_tf.phantoms.neck import simulate_neck
from carotid_tf.phantoms.neck_shapes import read_trees
from carotid_tf.wall.arteries import by_side, find_walls, mask_of, split_sides
from carotid_tf.wall.findings import findings
from carotid_tf.wall.model import WallModel
from carotid_tf.wall.scores import by_plane, score_sections, summary


def errors(neck, arteries):
    """A row an artery: what `wall segment` reports, less the truth."""
    thicknesses = {side: Thickness(artery) for side, artery in arteries.items()}
    measures = findings(thicknesses, neck.scan.grid)["Measures"]
    for side, artery in split_sides(neck.truth).items():
        true, found = Thickness(artery).figures(), measures.get(side, {})
        stenosis = found.get("nascet_percent")
        yield {
            "thickness_mm": found.get("mean_thickness_mm", np.nan) - true["mean_thickness_mm"],
            "wall_volume_percent": 100 * (found.get("wall_volume_mm3", 0) / true["wall_volume_mm3"] - 1),
            "nascet_points": np.nan if stenosis is None else stenosis - neck.nascet_percent[side],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--shape", type=Path, action="append", help="Also 3 necks of this real shape.")
    given = parser.parse_args()
    model = WallModel(Run.finished(given.run, "wall"))
    report("random shapes", model, [], range(given.seed, given.seed + given.count))
    for number, shape in enumerate(given.shape or [], 1):
        first = given.seed + 100 * number
        report(shape.name, model, read_trees(shape), range(first, first + 3))


def report_errors(name, values):
    sizes = np.abs(values)
    print(
        f"  error in {name}: mean {np.nanmean(values):+.3f}, absolute {np.nanmean(sizes):.3f}, "
        f"worst {np.nanmax(sizes):.3f}, not measured {np.isnan(values).sum()} of {len(values)}"
    )


def report(title, model, trees, seeds):
    dices, rows, floor, sections = [], [], [], []
    for seed in seeds:
        neck = simulate_neck(seed, trees)
        arteries = by_side(find_walls(neck.scan, model))
        mask, truth = mask_of(arteries.values(), neck.scan), neck.truth.labels
        dices.append([dice(mask.array == label, truth.array == label) for label in LABELS.values()])
        rows += errors(neck, arteries)
        floor += [row["nascet_points"] for row in errors(neck, split_sides(neck.truth))]
        sections += score_sections(str(seed), Wall.from_labels(mask), neck.sections)
    print(f"{title}, {len(seeds)} necks")
    for name, values in zip(LABELS, np.transpose(dices), strict=True):
        print(f"  {name} Dice in 3D: mean {values.mean():.3f}, worst {values.min():.3f}")
    for name in rows[0]:
        report_errors(name, [row[name] for row in rows])
    report_errors("nascet_points of the true walls", floor)
    print("  plane", *summary(sections))
    for name, scores in (by_plane(sections) | {"all": summary(sections)}).items():
        print(f"  {name}", *(value and round(value, 3) for value in scores.values()), flush=True)


if __name__ == "__main__":
    main()
