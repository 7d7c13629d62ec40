"""Learning perivascular spaces: first from a filter, then from curated masks."""

import json
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from carotid_tf.annotations.cohort import Case
from carotid_tf.api.training import TrainingInputs
from carotid_tf.engine.run import Run
from carotid_tf.engine.runtime import start_keras, usable_cores
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.engine.workers import Workers, workers_at
from carotid_tf.errors import Problems
from carotid_tf.files import write_table
from carotid_tf.progress import Meter
from carotid_tf.pvs.cohort import FINETUNED_ON, PRETRAINED_ON, faults_of
from carotid_tf.pvs.prepare import prepare
from carotid_tf.recipes.constants import PvsConstants
from carotid_tf.recipes.pvs import PvsRecipe

CASES_AT_ONCE = 4  # Each takes up to a gigabyte while it is prepared.


@scoped_settings
def pvs_pretrain(
    cohort: str | Path,
    out: str | Path,
    config: str | Path = "default",
    overrides: Sequence[str] = (),
    save_maps: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Path:
    """Train on T1w/T2w with the Frangi filter's labels, or resume doing so, and return the run folder.

    The cohort's columns are subject, image, t2 and mask. `save_maps` keeps each case's enhanced contrast,
    filter response and labels in the run's `maps/`.
    """
    return _train(PRETRAINED_ON, cohort, Path(out), config, overrides, None, save_maps, scheduler, threads)


@scoped_settings
def pvs_finetune(
    cohort: str | Path,
    out: str | Path,
    config: str | Path = "default",
    overrides: Sequence[str] = (),
    start_from: str | Path | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Path:
    """Train on T1w with curated masks, or resume doing so, and return the run folder.

    The cohort's columns are subject, image and labels. `start_from` is a run, whose network and weights
    are adopted.
    """
    return _train(FINETUNED_ON, cohort, Path(out), config, overrides, start_from, False, scheduler, threads)


def _train(
    columns: Sequence[str],
    cohort: str | Path,
    out: Path,
    config: str | Path,
    overrides: Sequence[str],
    start_from: str | Path | None,
    save_maps: bool,
    scheduler: str | None,
    threads: int | None,
) -> Path:
    inputs = TrainingInputs("pvs", PvsRecipe, config, overrides, start_from)
    cases, problems = inputs.read_cohort(Path(cohort).absolute(), columns), inputs.problems
    with workers_at(scheduler, min(threads or usable_cores(), CASES_AT_ONCE)) as workers:
        _for_each("Checking", faults_of, cases, workers, problems)
        recipe = inputs.checked_recipe()
        with inputs.start(
            out, PvsConstants.current(), step="pretrain" if columns == PRETRAINED_ON else "finetune"
        ) as run:
            examples = None if run.model.exists() else run.path / "examples"
            maps = run.path / "maps" if save_maps else None
            prepare_case = partial(prepare, recipe, run.constants(PvsConstants), examples, maps)
            _for_each("Preparing", prepare_case, cases, workers, problems)
            problems.raise_any()
            if examples:
                _fit(run, [examples / case.name for case in cases], recipe, inputs.source)
            shutil.rmtree(run.path / "examples", ignore_errors=True)
    return out


def _for_each(
    title: str, step: Callable[[Case], list[str]], cases: list[Case], workers: Workers, problems: Problems
) -> None:
    """Take every case through the step, and note the faults that it returns."""
    with Meter(title, len(cases)) as meter:
        for faults in workers.map(step, cases):
            problems.messages += faults
            meter.advance(1)


def _fit(run: Run, examples: list[Path], recipe: PvsRecipe, source: Run | None) -> None:
    start_keras()
    from carotid_tf.engine.fit import fit_all
    from carotid_tf.pvs.fits import spaces_fit

    start_from = source.model / "network.npz" if source else None
    job = spaces_fit(run.path / "fit", examples, recipe, run.constants(PvsConstants), start_from)
    with Meter("Training", job.work) as meter:
        fit_all([job], Workers(), meter)
    history = json.loads((job.folder / "history.json").read_bytes())
    write_table(run.path / "metrics.csv", history)
    run.publish({"network": job.weights}, recipe.weights_dtype)
