"""Learning the carotids from boxes."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.annotations.cohort import Case
from carotid_tf.api.training import TrainingInputs
from carotid_tf.engine.folds import split_into_folds
from carotid_tf.engine.run import Run
from carotid_tf.engine.runtime import start_keras
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.engine.workers import workers_at
from carotid_tf.ica.cohort import check_cases, window_for
from carotid_tf.progress import say
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe

TRAINED_ON = ("image", "boxes")


@scoped_settings
def selftrain(
    cohort: str | Path,
    out: str | Path,
    config: str | Path = "default",
    overrides: Sequence[str] = (),
    start_from: str | Path | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Path:
    """Train on a cohort of scans with boxes, or resume doing so, and return the run folder.

    `config` is "default", "fast", "paper" or a YAML file, and `overrides` are such as "rounds=2".
    `start_from` is "bundled" or a run, whose networks and weights are adopted.
    """
    inputs = TrainingInputs("ica", IcaRecipe, config, overrides, start_from)
    cases = inputs.read_cohort(cohort, TRAINED_ON, ["reference"], inputs.recipe.folds if inputs.recipe else 1)
    regions = check_cases(cases, inputs.problems)
    recipe = inputs.checked_recipe()
    folds = split_into_folds(cases, recipe.folds, recipe.seed)
    with inputs.start(out, IcaConstants, folds=folds, window=window_for(regions, recipe)) as run:
        _train(run, cases, recipe, inputs.source, scheduler)
        from carotid_tf.report.training import write_training_report

        say(f"Report: {write_training_report(run.path, cases)}")
    return Path(out)


def _train(run: Run, cases: list[Case], recipe: IcaRecipe, source: Run | None, scheduler: str | None) -> None:
    if not run.model.exists():
        with workers_at(scheduler) as workers:
            start_keras()
            from carotid_tf.ica.selftrain import SelfTraining

            SelfTraining(run, cases, recipe, source, workers).train()
