"""A finished run's networks, ready to predict."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from carotid_tf.engine.examples import ExampleHead
from carotid_tf.engine.model import Network, RunModel, Windowed
from carotid_tf.engine.predictor import Adapter, Predictor, averaged, trained_light_unet, unchanged
from carotid_tf.engine.run import Run
from carotid_tf.engine.weights import load_weights
from carotid_tf.ica.doubt import SIGNS
from carotid_tf.ica.members import ASSESSOR, model_files
from carotid_tf.ica.search import COARSE_MM, axial_slices, by_halves, by_slices, overlap, search
from carotid_tf.ica.workflow import IcaFacts
from carotid_tf.imaging.intensity import without_headroom
from carotid_tf.networks.assessor import assessor
from carotid_tf.networks.pose_network import pose_network
from carotid_tf.networks.res_unet import res_unet
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.recipes.training import pooling_factor

MIDDLE_SLICES = slice(13, 16)  # Of the example's piece.


class CarotidModel(RunModel):
    """Called on a head at 1 mm in RAS order, it gives the window's probabilities and its corner.

    Each network is the mean of its members in `files`, which by default are all that the run has published.
    """

    def __init__(
        self, run: Run, adapt: Adapter = unchanged, files: Mapping[str, Sequence[Path]] | None = None
    ) -> None:
        super().__init__(run)
        self.recipe, self.adapt, self.files = run.recipe(IcaRecipe), adapt, files or model_files(run)
        self.constants, self.facts = run.constants(IcaConstants), IcaFacts.of(run)
        self.window = tuple(run.entry("window", list))
        self.example = ExampleHead()
        possible = {
            "locator": Network(partial(self._unets, "locator"), self._example_coarse),
            "pose": Network(self._pose, self._example_coarse, output_name="pose"),
            "student": Network(partial(self._unets, "student"), self._example_piece),
            "refiner": Network(partial(self._unets, "refiner"), self._example_piece),
            ASSESSOR: Network(self._assessor, partial(np.eye, len(SIGNS)), "signs", "expected_dice"),
        }
        # An export gives each of these its signatures, and every handle on the model can `predict` with it.
        self.networks: dict[str, Network] = {
            "slices": Network(self._folds, self._example_slices, input_name="slices"),
            **{name: possible[name] for name in self.files},
        }
        for name in self.files:
            self.networks[name].predictor  # noqa: B018 (built now, while no other thread can use the model)

    def __call__(self, head: Any, xp: Any = np) -> tuple[Any, Any]:
        locate, segment = partial(self._locate, xp=xp), partial(self._segment, xp=xp)
        return search(head, locate, segment, self.window, self.constants, xp)

    def signatures(self) -> Windowed:
        return Windowed(self, self._in_head, self.example.whole, self.example.piece)

    def _locate(self, coarse: Any, xp: Any) -> Any:
        return self.networks["locator"].predictor(coarse[None, ..., None], xp)[0, ..., 0]

    def _segment(self, image: Any, xp: Any) -> Any:
        if student := self.networks.get("student"):
            return by_halves(
                lambda halves: student.predictor(halves[..., None], xp)[..., 0], image, self.constants, xp
            )
        image = without_headroom(image, self.constants.headroom, xp)
        return by_slices(partial(self.networks["slices"].predictor, xp=xp), image, self.recipe.pseudo_rgb, xp)

    def _in_head(self, window: Any, corner: Any, head_shape: Any, xp: Any) -> Any:
        """The window in its place among zeros. Seen from it, the head is a window at minus the corner."""
        inside, padding = overlap(-corner, head_shape, self.window, xp)
        return xp.pad(window[inside], padding)

    def _unets(self, name: str) -> Predictor:
        widths = self.recipe.whole_head_networks[name].widths
        members = [trained_light_unet(widths, file) for file in self.files[name]]
        return self.adapt(Predictor(averaged(members), pooling_factor(widths)))

    def _pose(self) -> Predictor:
        widths = self.recipe.whole_head_networks["pose"].widths
        return self.adapt(
            Predictor(averaged([load_weights(pose_network(widths), file) for file in self.files["pose"]]))
        )

    def _assessor(self) -> Predictor:
        return self.adapt(Predictor(load_weights(assessor(len(SIGNS)), self.files[ASSESSOR][0])))

    def _folds(self) -> Predictor:
        """The paper's 2.5D ensemble. It takes a while to build, and few callers need it."""
        widths, files = (
            self.recipe.network.widths,
            (f"fold_{index}.npz" for index in range(self.recipe.folds)),
        )
        members = [load_weights(res_unet(widths, dropout=0), self.run.model / file) for file in files]
        return self.adapt(Predictor(averaged(members), pooling_factor(widths)))

    def _example_coarse(self) -> np.ndarray:
        return self.example.coarse(COARSE_MM)[None, ..., None]

    def _example_piece(self) -> np.ndarray:
        return self.example.piece[None, ..., None]

    def _example_slices(self) -> np.ndarray:
        return axial_slices(self.example.piece, self.recipe.pseudo_rgb)[MIDDLE_SLICES]
