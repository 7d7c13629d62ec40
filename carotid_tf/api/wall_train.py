"""Learning the carotid wall in 3D from a few cross-sections."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.api.training import TrainingInputs
from carotid_tf.engine.folds import split_into_folds
from carotid_tf.engine.runtime import start_keras
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.engine.workers import workers_at
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.recipes.wall import WallRecipe
from carotid_tf.wall.cohort import COLUMNS, read_annotations


@scoped_settings
def wall_train(
    cohort: str | Path,
    out: str | Path,
    config: str | Path = "default",
    overrides: Sequence[str] = (),
    scheduler: str | None = None,
    threads: int | None = None,
) -> Path:
    """Train on black-blood scans with centerlines and contours, or resume, and return the run folder.

    `config` is "default", "fast", "paper" or a YAML file, and `overrides` are such as "folds=3".
    """
    inputs = TrainingInputs("wall", WallRecipe, config, overrides)
    cases = inputs.read_cohort(cohort, COLUMNS, folds=inputs.recipe.folds if inputs.recipe else 1)
    annotated = read_annotations(cases, (inputs.recipe or WallRecipe()).volume.spacing_mm, inputs.problems)
    recipe = inputs.checked_recipe()
    folds = split_into_folds(cases, recipe.folds, recipe.seed) if recipe.folds > 1 else [[]]
    with inputs.start(out, WallConstants.current(), folds=folds) as run:
        if not run.model.exists():
            with workers_at(scheduler) as workers:
                start_keras()
                from carotid_tf.wall.train import WallTraining

                WallTraining(run, annotated, recipe, workers).train()
    return Path(out)
