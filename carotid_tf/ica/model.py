"""A finished run's networks, ready to predict."""

from functools import cached_property, partial
from typing import Any

import keras
import numpy as np

from carotid_tf.engine.examples import ExampleHead
from carotid_tf.engine.model import Network, RunModel, Windowed
from carotid_tf.engine.predictor import Adapter, Predictor, light_predictor, unchanged
from carotid_tf.engine.run import Run
from carotid_tf.engine.weights import load_weights
from carotid_tf.ica.search import COARSE_MM, axial_slices, by_halves, by_slices, overlap, search
from carotid_tf.ica.workflow import IcaFacts
from carotid_tf.networks.res_unet import res_unet
from carotid_tf.recipes.constants import IcaConstants
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.recipes.training import pooling_factor

MIDDLE_SLICES = slice(13, 16)  # Of the example's piece.


class CarotidModel(RunModel):
    """Called on a head at 1 mm in RAS order, it gives the window's probabilities and its corner."""

    def __init__(self, run: Run, adapt: Adapter = unchanged) -> None:
        super().__init__(run)
        self.recipe, self.adapt = run.recipe(IcaRecipe), adapt
        self.constants, self.facts = run.constants(IcaConstants), IcaFacts.of(run)
        self.window = tuple(run.entry("window", list))
        self.locator = adapt(light_predictor(self.recipe.locator.widths, run.model / "locator.npz"))
        student = self.recipe.student
        self.student = adapt(light_predictor(student.widths, run.model / "student.npz")) if student else None
        self.example = head = ExampleHead()
        # An export gives each of these its signatures, and every handle on the model can `predict` with it.
        self.networks: dict[str, Network] = {
            "slices": Network(lambda: self.ensemble, self._example_slices, input_name="slices"),
            "locator": Network(lambda: self.locator, lambda: head.coarse(COARSE_MM)[None, ..., None]),
        }
        if trained := self.student:
            self.networks["student"] = Network(lambda: trained, lambda: head.piece[None, ..., None])

    @cached_property
    def ensemble(self) -> Predictor:
        """The folds' average, on pseudo-RGB slices. It is built only if needed, as that takes a while."""
        widths, slices = self.recipe.network.widths, keras.Input((None, None, 3))
        members = []
        for index in range(self.recipe.folds):
            member = load_weights(res_unet(widths, dropout=0), self.run.model / f"fold_{index}.npz")
            member.name = f"fold_{index}"
            members.append(member(slices))
        average = keras.Model(slices, keras.layers.Average()(members))
        return self.adapt(Predictor(average, pooling_factor(widths)))

    def __call__(self, head: Any, xp: Any = np) -> tuple[Any, Any]:
        locate, segment = partial(self._locate, xp=xp), partial(self._segment, xp=xp)
        return search(head, locate, segment, self.window, self.constants, xp)

    def signatures(self) -> Windowed:
        return Windowed(self, self._in_head, self.example.whole, self.example.piece)

    def _in_head(self, window: Any, corner: Any, head_shape: Any, xp: Any) -> Any:
        """The window in its place among zeros. Seen from it, the head is a window at minus the corner."""
        inside, padding = overlap(-corner, head_shape, self.window, xp)
        return xp.pad(window[inside], padding)

    def _example_slices(self) -> np.ndarray:
        return axial_slices(self.example.piece, self.recipe.pseudo_rgb)[MIDDLE_SLICES]

    def _locate(self, coarse: Any, xp: Any) -> Any:
        return self.locator(coarse[None, ..., None], xp)[0, ..., 0]

    def _segment(self, image: Any, xp: Any) -> Any:
        if student := self.student:
            return by_halves(lambda halves: student(halves[..., None], xp)[..., 0], image, self.constants, xp)
        return by_slices(partial(self.ensemble, xp=xp), image, self.recipe.pseudo_rgb, xp)
