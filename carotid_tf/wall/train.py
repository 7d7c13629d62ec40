"""The paper's three steps. Each keeps its result in the run folder, and is skipped if that is there."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from carotid_tf.engine.fit import Fit, fit_all
from carotid_tf.engine.patch_fit import patch_fit
from carotid_tf.engine.patches import random_batch
from carotid_tf.engine.run import Run
from carotid_tf.engine.workers import Workers
from carotid_tf.errors import naming
from carotid_tf.files import write_table
from carotid_tf.imaging.read import read_labels
from carotid_tf.imaging.resample import resample
from carotid_tf.measure.wall import Wall
from carotid_tf.networks.nn_unet import nn_unet
from carotid_tf.progress import Meter
from carotid_tf.recipes.wall import WallRecipe
from carotid_tf.wall import nnunet_dataset
from carotid_tf.wall.arteries import find_walls, mask_of
from carotid_tf.wall.cohort import Annotated, network_image
from carotid_tf.wall.model import CLASSES, WallModel
from carotid_tf.wall.patches import Stack, WallPatches
from carotid_tf.wall.pseudo_labels import pseudo_labels
from carotid_tf.wall.scores import SectionScore, score_sections, summary
from carotid_tf.wall.section_model import SectionModel, section_fit
from carotid_tf.wall.unknown import unknown_voxels


@dataclass(frozen=True)
class WallTraining:
    run: Run
    cohort: Sequence[Annotated]
    recipe: WallRecipe
    workers: Workers

    @property
    def dataset(self) -> nnunet_dataset.RawDataset:
        return nnunet_dataset.RawDataset(self.run.path / nnunet_dataset.FOLDER)

    def train(self) -> None:
        folds = self.run.manifest["folds"]
        sections = section_fit(
            self.run.path / "sections", self.cohort, self.recipe.sections, self.recipe.seed
        )
        self._finish("Step 1 of 3, the 2D network", [sections])
        self._label(sections.weights)
        self.dataset.describe([each.case.name for each in self.cohort], folds)
        stacks = {each.case.name: self._stack(each) for each in self.cohort}
        fits = [
            self._volume_fit(index, [stack for name, stack in stacks.items() if name not in held_out])
            for index, held_out in enumerate(folds)
        ]
        self._finish("Step 3 of 3, the 3D network", fits)
        self._write_metrics(fits, folds)
        shutil.rmtree(self.run.path / "stacks")
        self.run.publish({job.folder.name: job.weights for job in fits}, self.recipe.weights_dtype)

    def _finish(self, title: str, fits: Sequence[Fit]) -> None:
        with Meter(title, sum(job.work for job in fits)) as meter:
            fit_all(fits, self.workers, meter)

    def _label(self, weights: Path) -> None:
        waiting = [each for each in self.cohort if not self.dataset.labels_of(each.case.name).exists()]
        contourer = SectionModel(self.recipe.sections, weights)
        with Meter("Step 2 of 3, pseudo-labels", len(waiting)) as meter:
            for each in waiting:
                scan = each.scan()
                with naming(each.case.files["image"]):
                    labels = pseudo_labels(scan, each.centerline, contourer, self.recipe.pseudo_labels)
                self.dataset.add(each.case.name, scan, labels, unknown_voxels(each.centerline, labels.grid))
                meter.advance(1)

    def _stack(self, each: Annotated) -> Stack:
        image = network_image(each.scan(), self.recipe.volume.spacing_mm)
        labels = read_labels(self.dataset.labels_of(each.case.name))
        ignored = resample(labels, image.grid).array == nnunet_dataset.IGNORE
        unknown = ignored | unknown_voxels(each.centerline, image.grid)  # The labels cover less of the scan.
        return Stack.write(self.run.path / "stacks" / f"{each.case.name}.npy", image, labels, unknown)

    def _volume_fit(self, index: int, stacks: Sequence[Stack]) -> Fit:
        learner, folder, seed = self.recipe.volume, self.run.path / f"fold_{index}", self.recipe.seed + index
        patches = WallPatches(stacks, learner)
        if learner.network == "light":
            return patch_fit(folder, patches.for_light_unet, learner, seed, classes=2)
        batches = partial(random_batch, patches.for_nnunet, learner.training.batch_size, seed)
        return Fit(
            folder, partial(nn_unet, learner.widths, len(CLASSES)), batches, None, learner.training, seed
        )

    def _write_metrics(self, fits: Sequence[Fit], folds: Sequence[Sequence[str]]) -> None:
        """A row a scan. With one fold the network has learnt from the scan, and the row says so."""
        rows = []
        for index, (job, held_out) in enumerate(zip(fits, folds, strict=True)):
            model = WallModel(self.run, [job.weights])
            for each in self.cohort:
                if each.case.name in held_out or not held_out:
                    about = {"scan": each.case.name, "fold": index, "held_out": bool(held_out)}
                    rows.append(about | summary(_scores(each, model)))
        write_table(self.run.path / "metrics.csv", rows)


def _scores(each: Annotated, model: WallModel) -> list[SectionScore]:
    scan = each.scan()
    mask = mask_of(find_walls(scan, model), scan)
    return score_sections(each.case.name, Wall.from_labels(mask), each.sections)
