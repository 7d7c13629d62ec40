"""What follows the rounds: training the networks that segment a whole head, and fitting their assessor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carotid_tf.annotations.cohort import Case
from carotid_tf.engine.arrays import save_arrays
from carotid_tf.engine.fit import Fit
from carotid_tf.engine.run import Run
from carotid_tf.files import read_own_table, write_table
from carotid_tf.ica.fits import whole_head_fit
from carotid_tf.ica.heads import Head
from carotid_tf.ica.left_out import Row, fit_assessor, score_left_out
from carotid_tf.ica.members import ASSESSOR, best_taught, member_names, model_files
from carotid_tf.ica.model import CarotidModel
from carotid_tf.progress import say
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe


@dataclass
class FinalNetworks:
    run: Run
    recipe: IcaRecipe
    source: Run | None  # The run of `--from`, whose weights each network starts from.

    def plan(self, labels: Mapping[Head, np.ndarray]) -> tuple[list[Fit], dict[str, Path]]:
        """The fits to run, and the file that will then hold each member's weights."""
        fits, weights = [], {}
        constants = self.run.constants(IcaConstants)
        for network in self.recipe.whole_head_networks:
            adopted = best_taught(self.source, network) if self.source else None
            for index, name in enumerate(member_names(network, self.recipe)):
                taught = self._taught(network, index, labels)
                # Copy a refiner that has no mask to learn from. Copy the pose network too, or it would
                # learn to call this cohort's pose the usual one.
                if adopted and (network == "pose" or not taught):
                    weights[name] = adopted
                    continue
                folder, seed = self.run.path / name, self.recipe.seed + index
                fits.append(whole_head_fit(folder, network, taught, self.recipe, constants, seed, adopted))
                weights[name] = fits[-1].weights
        return fits, weights

    def assess(self, cases: Sequence[Case], weights: Mapping[str, Path]) -> dict[str, Path]:
        """Score the members on the masked heads that they left out. Returns the assessor's file, if any."""
        if not (self.recipe.cross_validate and self.recipe.refiner):
            if self.source and ASSESSOR in model_files(self.source):
                say("Unlike its source, this model will give no expected Dice, which takes cross_validate")
            return {}
        table, file = self.run.path / "left_out.csv", self.run.path / f"{ASSESSOR}.npz"
        if not table.exists():
            say("Scoring the left-out heads, clean and spoilt")
            write_table(
                table,
                [row for fold in range(self.recipe.folds) for row in self._scores(fold, cases, weights)],
            )
        if not (fitted := fit_assessor(read_own_table(table))):
            say("Too few left-out heads have an exact mask, so this model will give no expected Dice")
            return {}
        save_arrays(file, fitted)
        return {ASSESSOR: file}

    def _taught(self, network: str, member: int, labels: Mapping[Head, np.ndarray]) -> dict[Head, np.ndarray]:
        """The heads that a member learns from."""
        held_out = self.run.manifest["folds"][member] if self.recipe.cross_validate else []
        taught = {head: label for head, label in labels.items() if head.name not in held_out}
        if network == "refiner":  # A tube through boxes cannot teach a calibre.
            return {head: label for head, label in taught.items() if head.is_exact}
        if network in ("locator", "pose"):  # They would learn an unmarked artery as background.
            return {head: label for head, label in taught.items() if head.has_both_sides} or taught
        return taught

    def _scores(self, fold: int, cases: Sequence[Case], weights: Mapping[str, Path]) -> list[Row]:
        own = {
            name: [weights[member_names(name, self.recipe)[fold]]] for name in self.recipe.whole_head_networks
        }
        member, rows = CarotidModel(self.run, files=own), []
        unseen = set(self.run.manifest["folds"][fold]) - set(
            self.source.entry("cohort", dict) if self.source else ()
        )
        for index, case in enumerate(cases):
            if case.name in unseen and "mask" in case.files:
                rng = np.random.default_rng([self.recipe.seed, index])
                rows += score_left_out(case, member, rng, self.run.path / "left_out")
        return rows
