"""A run folder: what a training was asked to do, what it has done so far, and the model that it made."""

import json
import shutil
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from carotid_tf import __version__
from carotid_tf.annotations.cohort import Case
from carotid_tf.engine import format_1
from carotid_tf.engine.weights import copy_weights
from carotid_tf.errors import CarotidError, naming
from carotid_tf.files import atomic, digest, fingerprint, write_json
from carotid_tf.recipes.constants import Constants
from carotid_tf.recipes.settings import Recipe

FORMAT = 2
MANIFEST = "run.json"
AnyRecipe = TypeVar("AnyRecipe", bound=Recipe)
AnyConstants = TypeVar("AnyConstants", bound=Constants)


@dataclass(frozen=True)
class Run:
    path: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: Path, workflow: str | None = None) -> Self:
        """An existing run, of `workflow` if that is given. Nothing in it is ever executed."""
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            newer = manifest["format"] > FORMAT
            found = None if newer else manifest["workflow"]
        except OSError as error:
            raise CarotidError(f"{path}: is not a run folder: {MANIFEST}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError):
            raise CarotidError(f"{path / MANIFEST}: is damaged") from None
        if newer:
            raise CarotidError(
                f"{path}: has format {manifest['format']}, but carotid-tf {__version__} reads "
                f"formats up to {FORMAT}: upgrade carotid-tf"
            )
        if workflow not in (None, found):
            raise CarotidError(f"{path}: is a run of the {found} workflow, but this command needs {workflow}")
        return cls(path, format_1.with_constants(manifest))

    @classmethod
    def finished(cls, path: Path, workflow: str | None = None) -> Self:
        run = cls.open(path, workflow)
        if not run.model.is_dir():
            raise CarotidError(f"{path}: has not finished training: repeat its command to resume it")
        return run

    @property
    def model(self) -> Path:
        """The folder of final weights, which appears whole when training ends."""
        return self.path / "model"

    def recipe(self, kind: type[AnyRecipe]) -> AnyRecipe:
        return kind.from_values(self.entry("recipe", dict), str(self.path / MANIFEST))

    def constants(self, kind: type[AnyConstants]) -> AnyConstants:
        values = self.entry("constants", dict)
        with naming(self.path / MANIFEST):
            return kind.stored(values)

    def entry(self, key: str, kind: type) -> Any:
        if not isinstance(self.manifest.get(key), kind):
            raise CarotidError(f"{self.path / MANIFEST}: is damaged: it has no {key}")
        return self.manifest[key]

    def identity(self) -> str:
        """A name for the model that changes whenever its weights or its constants do."""
        weights, constants = fingerprint(self.model), self.entry("constants", dict)
        return digest([weights, constants]) if constants else weights

    def publish(self, weights: Mapping[str, Path], dtype: str) -> None:
        """End the run, with the weights of these fits as its model."""
        with atomic(self.model) as draft:
            draft.mkdir()
            for name, path in weights.items():
                copy_weights(path, draft / f"{name}.npz", dtype)


def cohort_fingerprints(cases: Sequence[Case], columns: Sequence[str]) -> dict[str, str]:
    """What each case trains on, by content, so that a moved cohort resumes and an edited one does not."""

    def of(case: Case) -> str:
        contents = [fingerprint(case.files[column]) for column in columns if column in case.files]
        return digest([case.subject, case.dataset, contents])

    return {case.name: of(case) for case in cases}


@contextmanager
def start_run(path: Path, workflow: str, recipe: Recipe, constants: Constants, **given: Any) -> Iterator[Run]:
    """Begin or resume a run, and hold it against other processes.

    `given` is what else decides the result, such as `cohort` and `folds`. A resumed run must agree on it.
    It keeps the constants that it began with.
    """
    asked = json.loads(json.dumps({"recipe": recipe.model_dump(), **given}))
    with _locked(path):
        if not (path / MANIFEST).exists():
            heading = {"format": FORMAT, "workflow": workflow, "version": __version__}
            write_json(path / MANIFEST, heading | asked | {"constants": constants.model_dump()})
        run = Run.open(path, workflow)
        begun = run.recipe(type(recipe))
        stored = run.manifest | {"recipe": json.loads(begun.model_dump_json())}
        idle = begun.idle_keys()  # 0.1.0 took values for these, which the command can no longer repeat.
        for key, value in asked.items():
            if differences := _differences(stored.get(key), value, idle):
                raise CarotidError(
                    f"{path}: was started with a different {key} ({', '.join(differences[:5])}): "
                    "repeat the first command to resume it, or choose another folder"
                )
        for leftover in list(path.rglob(".partial-*")):
            shutil.rmtree(leftover)
        yield run


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    if not (path / MANIFEST).exists() and any(path.glob("[!.]*")):
        raise CarotidError(f"{path}: holds other files and is not a run folder: choose a new or empty one")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout:
        raise CarotidError(f"{path}: another process is training in it") from None
    except OSError as error:
        raise CarotidError(f"{path}: cannot be written: {error.strerror}") from None
    with lock:
        yield


def _differences(stored: Any, asked: Any, ignored: Container[str], name: str = "") -> list[str]:
    if stored == asked or name in ignored:
        return []
    if isinstance(stored, dict) and isinstance(asked, dict):
        return [
            difference
            for key in stored | asked
            for difference in _differences(
                stored.get(key), asked.get(key), ignored, f"{name}.{key}".lstrip(".")
            )
        ]
    return [f"{name} was {stored}, now {asked}".strip()]
