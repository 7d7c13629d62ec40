"""What an export says about itself, in a file and through its `about` signature."""

import json
from dataclasses import dataclass
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from carotid_tf import __version__
from carotid_tf.engine import format_1
from carotid_tf.engine.model import Facts, RunModel
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError
from carotid_tf.recipes.constants import Constants

FORMAT = 2
DAMAGED = "the model's description is damaged"


def describe(workflow: Workflow, model: RunModel) -> str:
    heading = {"format": FORMAT, "version": __version__, "workflow": workflow.name, "model": model.identity}
    facts, constants = workflow.model.facts.of(model.run), model.run.constants(workflow.model.constants)
    return json.dumps(
        heading | facts.model_dump() | {"networks": list(model.networks), "constants": constants.model_dump()}
    )


@dataclass(frozen=True)
class About:
    identity: str  # That of the run which was exported.
    networks: tuple[str, ...]
    constants: Constants
    facts: Facts

    @classmethod
    def parse(cls, description: bytes, workflow: Workflow) -> Self:
        """A description, if it is of a model that this version can segment with for `workflow`."""
        about = require_workflow(description, workflow)
        try:
            facts = workflow.model.facts.model_validate(about)
            networks = TypeAdapter(tuple[str, ...]).validate_python(about.get("networks", ()))
            return cls(
                str(about["model"]), networks, workflow.model.constants.stored(about["constants"]), facts
            )
        except (ValidationError, KeyError):
            outdated = (
                "was exported by an earlier version, which this command cannot use: export its run again"
            )
            raise CarotidError(DAMAGED if "networks" in about else outdated) from None


def require_workflow(description: bytes, workflow: Workflow) -> dict[str, Any]:
    """The description's entries, if it has a known format and is of this workflow."""
    try:
        about = json.loads(description)
        if about["format"] > FORMAT:
            raise CarotidError(f"has export format {about['format']}, above {FORMAT}: upgrade carotid-tf")
        if about["workflow"] != workflow.name:
            raise CarotidError(
                f"holds a model of the {about['workflow']} workflow, but this needs {workflow.name}"
            )
        return format_1.with_constants(about)
    except (ValueError, KeyError, TypeError):
        raise CarotidError(DAMAGED) from None
