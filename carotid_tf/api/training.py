"""How every training command starts: it reads its inputs, names all faults at once, and opens its run."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Generic

from carotid_tf.annotations.cohort import Case, read_cohort
from carotid_tf.api.models import open_run
from carotid_tf.engine.folds import require_enough_subjects
from carotid_tf.engine.run import AnyRecipe, Run, cohort_fingerprints, start_run
from carotid_tf.errors import Problems
from carotid_tf.recipes.constants import Constants


class TrainingInputs(Generic[AnyRecipe]):
    """A recipe, a cohort, and perhaps a run to start from. A workflow adds its own checks to `problems`."""

    def __init__(
        self,
        workflow: str,
        kind: type[AnyRecipe],
        config: str | Path,
        overrides: Sequence[str],
        start_from: str | Path | None = None,
    ) -> None:
        self.workflow, self.problems = workflow, Problems()
        self.recipe: AnyRecipe | None = None  # None while it has a fault.
        self.source: Run | None = None
        self.cases: list[Case] = []
        self._columns: Sequence[str] = ()
        with self.problems.gather():
            self.recipe = kind.load(config, overrides)
        with self.problems.gather():
            self.source = open_run(start_from, workflow) if start_from else None

    def read_cohort(
        self, cohort: str | Path, columns: Sequence[str], optional: Sequence[str] = (), folds: int = 1
    ) -> list[Case]:
        """The cases by name, or none if the table has a fault. It trains on every file but a `reference`."""
        self._columns = [column for column in (*columns, *optional) if column != "reference"]
        with self.problems.gather():
            self.cases = sorted(read_cohort(Path(cohort), columns, optional), key=lambda case: case.name)
        with self.problems.gather(str(cohort)):
            if self.cases:
                require_enough_subjects(self.cases, folds)
        return self.cases

    def checked_recipe(self) -> AnyRecipe:
        """The recipe, with the source's networks if there is one. Raises all the faults noted so far."""
        if self.problems.messages or self.recipe is None:
            raise self.problems.error()
        if self.source:
            return self.recipe.with_networks_of(self.source.recipe(type(self.recipe)))
        return self.recipe

    def start(self, out: str | Path, constants: Constants, **given: Any) -> AbstractContextManager[Run]:
        """Begin or resume the run. Adopted weights bring the constants that they were trained with."""
        return start_run(
            Path(out).absolute(),
            self.workflow,
            self.checked_recipe(),
            self.source.constants(type(constants)) if self.source else constants,
            cohort=cohort_fingerprints(self.cases, self._columns),
            source=self.source and self.source.identity(),
            **given,
        )
