"""A mask that a program saves under a name of its own choice, with its sidecar."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from carotid_tf.errors import CarotidError
from carotid_tf.files import digest, drafts_in, fingerprint, write_json
from carotid_tf.imaging.volume import LabelMap
from carotid_tf.imaging.write import write_volume
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path

ENDINGS = (".nii", ".nii.gz")
SEAL = "SavedFingerprints"  # Of the mask, and of the rest of the sidecar.


def save_mask(mask: LabelMap, sidecar: Mapping[str, Any], path: Path, overwrite: bool) -> None:
    if not path.name.endswith(ENDINGS):
        raise CarotidError(f"{path}: a mask's name must end in {' or '.join(ENDINGS)}")
    if not overwrite and (taken := _edited_or_foreign(path)):
        raise CarotidError(
            f"{taken[0]}: would be replaced, but was edited or comes from elsewhere: "
            "choose another name, or pass overwrite=True"
        )
    with drafts_in(path.parent, path) as drafts:
        write_volume(mask, draft := drafts / path.name)
        write_json(sidecar_path(draft), {**sidecar, SEAL: [fingerprint(draft), digest(dict(sidecar))]})
        sidecar_path(draft).replace(sidecar_path(path))
        draft.replace(path)


def _edited_or_foreign(path: Path) -> list[Path]:
    """Those of the mask and its sidecar that hold something other than what `save_mask` wrote."""
    files = [file for file in (path, sidecar_path(path)) if file.exists() and file.stat().st_size]
    with suppress(CarotidError, KeyError, TypeError, ValueError):  # Then the sidecar is not ours.
        sidecar = read_sidecar(path)
        of_mask, of_sidecar = sidecar.pop(SEAL)
        is_ours = {
            path: path.exists() and fingerprint(path) == of_mask,
            sidecar_path(path): digest(sidecar) == of_sidecar,
        }
        return [file for file in files if not is_ours[file]]
    return files
