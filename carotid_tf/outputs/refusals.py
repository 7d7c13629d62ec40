"""Why a file is not replaced."""

from pathlib import Path

from carotid_tf.errors import CarotidError


def edited_or_foreign(file: Path) -> CarotidError:
    return CarotidError(
        f"{file}: would be replaced, but was edited or comes from elsewhere: "
        "move it, or choose another output folder"
    )


def namesake(file: Path, source: Path | str) -> CarotidError:
    return CarotidError(
        f"{file}: would be replaced, but was made from another input of the same name, {source}: "
        "rename one, or choose another output folder"
    )
