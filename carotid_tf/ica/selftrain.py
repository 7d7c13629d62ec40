"""Self-training: rounds of folds that refine the labels, then the networks that segment a whole head."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, pstdev

import numpy as np

from carotid_tf.annotations.cohort import Case
from carotid_tf.engine.arrays import load_arrays, save_arrays
from carotid_tf.engine.fit import Fit, fit_all
from carotid_tf.engine.run import Run
from carotid_tf.engine.weights import load_weights
from carotid_tf.engine.workers import Workers
from carotid_tf.files import write_json, write_table
from carotid_tf.ica.final_networks import FinalNetworks
from carotid_tf.ica.fits import fold_fit, predict_head
from carotid_tf.ica.heads import Head, prepare_head
from carotid_tf.ica.masks import MASKS
from carotid_tf.ica.update import update_labels
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.overlap import dice, score_carotids
from carotid_tf.progress import Meter, say
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe

Labels = dict[Head, np.ndarray]
Row = dict[str, float]


@dataclass
class SelfTraining:
    """Everything that it makes goes into the run folder, and whatever is there already is not made again."""

    run: Run
    cases: Sequence[Case]
    recipe: IcaRecipe
    source: Run | None
    workers: Workers

    def train(self) -> None:
        window, headroom = tuple(self.run.manifest["window"]), self.run.constants(IcaConstants).headroom
        heads = [prepare_head(case, window, self.recipe, headroom) for case in self.cases]
        final = FinalNetworks(self.run, self.recipe, self.source)
        labels = {head: head.first_labels for head in heads}
        self._write_masks(self.run.path / "initial_masks", labels)
        work = self.recipe.rounds * sum(job.work for job in self._fold_fits(0, labels))
        work += sum(job.work for job in final.plan(labels)[0])
        with Meter("Training", work) as meter:
            for number in range(self.recipe.rounds):
                folds = self._fold_fits(number, labels)
                fit_all(folds, self.workers, meter)
                labels = self._finish_round(number, folds, labels)
            fits, weights = final.plan(labels)
            fit_all(fits, self.workers, meter)
        weights |= final.assess(self.cases, weights)
        weights |= {f"fold_{index}": job.weights for index, job in enumerate(folds)}
        self.run.publish(weights, self.recipe.weights_dtype)

    def _round(self, number: int) -> Path:
        return self.run.path / f"round_{number}"

    def _from_source(self, name: str) -> Path | None:
        path = self.source and self.source.model / f"{name}.npz"
        return path if path and path.exists() else None

    def _fold_fits(self, number: int, labels: Labels) -> list[Fit]:
        fits = []
        for index, held_out in enumerate(self.run.manifest["folds"]):
            name = f"fold_{index}"
            start_from = self._from_source(name) or self._from_source("fold_0")
            if number and self.recipe.warm_start:
                start_from = self._round(number - 1) / name / "weights.npz"
            seed = int(np.random.SeedSequence([self.recipe.seed, number, index]).generate_state(1)[0] >> 1)
            fits.append(fold_fit(self._round(number) / name, labels, held_out, self.recipe, seed, start_from))
        return fits

    def _finish_round(self, number: int, folds: list[Fit], labels: Labels) -> Labels:
        stored = self._round(number) / "labels.npz"
        if not stored.exists():
            updated = self._relabel(number, folds, labels)
            save_arrays(stored, {f"head/{head.name}": updated[head] for head in labels}, compress=True)
        rows = [json.loads((self._round(done) / "scores.json").read_bytes()) for done in range(number + 1)]
        write_table(self.run.path / "metrics.csv", rows)
        say(", ".join(f"{name.replace('_', ' ')} {value}" for name, value in rows[-1].items()))
        return dict(zip(labels, load_arrays(stored).values(), strict=True))

    def _relabel(self, number: int, folds: list[Fit], labels: Labels) -> Labels:
        """Update the labels from the folds' average, and score the round on what each fold held out."""
        networks = [load_weights(job.build(), job.weights) for job in folds]
        fold_of = {name: index for index, names in enumerate(self.run.manifest["folds"]) for name in names}
        erode, gate_iou = number < self.recipe.update.erosion_rounds, self.recipe.update.gate_iou
        updates, out_of_fold = {}, {}
        for head in labels:
            predictions = [predict_head(network, head, self.recipe.pseudo_rgb) for network in networks]
            updates[head] = update_labels(head, np.mean(predictions, axis=0), erode, gate_iou)
            if head.name in fold_of:
                out_of_fold[head] = predictions[fold_of[head.name]]
        updated = {head: update.labels for head, update in updates.items()}
        self._write_masks(self._round(number) / "masks", updated)
        self._write_masks(self._round(number) / "validation", out_of_fold)
        row = {
            "round": number,
            "passed_gate": sum(u.passed for u in updates.values()) / sum(u.tested for u in updates.values()),
            "changed_dice": fmean(dice(labels[head] > 0.5, updated[head] > 0.5) for head in labels),
            **self._validation_scores(self._round(number) / "validation"),
        }
        write_json(
            self._round(number) / "scores.json", {name: round(value, 4) for name, value in row.items()}
        )
        return updated

    def _validation_scores(self, folder: Path) -> Row:
        scores = [
            score_carotids(MASKS.read(folder / f"{case.name}_dseg.nii.gz"), MASKS.read(reference))["overall"]
            for case in self.cases
            if (reference := case.files.get("reference")) and (folder / f"{case.name}_dseg.nii.gz").exists()
        ]
        if not scores:
            return {}
        row = {f"validation_{name}": fmean(s[name] for s in scores) for name in ("dice", "iou", "mean_iou")}
        return row | {"validation_dice_sd": pstdev(score["dice"] for score in scores)}

    def _write_masks(self, folder: Path, labels: Labels) -> None:
        for head, probabilities in labels.items():
            write_volume(head.on_scan(probabilities * head.known), folder / f"{head.name}_dseg.nii.gz")
