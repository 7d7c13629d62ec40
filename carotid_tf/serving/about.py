"""What an export says about itself, in a file and through its `about` signature."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from carotid_tf import __version__
from carotid_tf.engine import format_1
from carotid_tf.engine.run import AnyConstants
from carotid_tf.errors import CarotidError
from carotid_tf.recipes.constants import Constants

FORMAT = 2


def describe(workflow: str, identity: str, constants: Constants, facts: Mapping[str, Any]) -> str:
    heading = {"format": FORMAT, "version": __version__, "workflow": workflow, "model": identity}
    return json.dumps({**heading, **facts, "constants": constants.model_dump()})


@dataclass(frozen=True)
class About:
    identity: str  # That of the run which was exported.
    constant_values: Any

    @classmethod
    def parse(cls, description: bytes, workflow: str) -> Self:
        """A description, if it is of a model that this version can use for `workflow`."""
        try:
            about = json.loads(description)
            if about["format"] > FORMAT:
                raise CarotidError(f"has export format {about['format']}, above {FORMAT}: upgrade carotid-tf")
            if about["workflow"] != workflow:
                raise CarotidError(
                    f"holds a model of the {about['workflow']} workflow, but this needs {workflow}"
                )
            return cls(str(about["model"]), format_1.with_constants(about)["constants"])
        except (ValueError, KeyError, TypeError):
            raise CarotidError("the model's description is damaged") from None

    def constants(self, kind: type[AnyConstants]) -> AnyConstants:
        return kind.stored(self.constant_values)
