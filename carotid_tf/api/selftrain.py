"""Learning the carotids from boxes or masks."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.annotations.cohort import Case
from carotid_tf.api.training import TrainingInputs
from carotid_tf.engine.folds import chosen_folds, split_into_folds
from carotid_tf.engine.run import Run
from carotid_tf.engine.runtime import start_keras
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.engine.workers import workers_at
from carotid_tf.errors import naming
from carotid_tf.ica.cohort import check_cases, require_masks, window_for, with_one_annotation
from carotid_tf.progress import say
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe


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
    """Train on a cohort of scans with boxes or masks, or resume doing so, and return the run folder.

    `config` is "default", "fast", "paper" or a YAML file, and `overrides` are such as "rounds=2".
    `start_from` is "bundled" or a run, whose networks and weights are adopted.
    """
    inputs = TrainingInputs("ica", IcaRecipe, config, overrides, start_from)
    fold_count = inputs.recipe.folds if inputs.recipe else 1
    cases = inputs.read_cohort(cohort, ["image"], ["boxes", "mask", "reference"], fold_count)
    inputs.cases = cases = [with_one_annotation(case) for case in cases]
    regions = check_cases(cases, inputs.problems)
    recipe = inputs.checked_recipe()
    with naming(cohort):
        folds = chosen_folds(cases, recipe.folds) or split_into_folds(cases, recipe.folds, recipe.seed)
        if recipe.refiner and not (inputs.source and inputs.source.recipe(IcaRecipe).refiner):
            require_masks(cases, folds if recipe.cross_validate else [[]])
    # Only a student has a use for headroom, so the paper's networks keep all of their 8 bits.
    constants = IcaConstants.current().model_copy(update={} if recipe.student else {"headroom": 1.0})
    with inputs.start(out, constants, folds=folds, window=window_for(regions, recipe)) as run:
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
