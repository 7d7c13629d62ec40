"""BIDS names, and the sidecars higher up a dataset that a file inherits from."""

from pathlib import Path
from typing import Any

from carotid_tf.imaging.bids import DESCRIPTION
from carotid_tf.outputs.sidecars import read_sidecar, sidecar_path


def entities(path: Path) -> dict[str, str]:
    """`sub-01_trc-FDG_pet.nii.gz` has {"sub": "01", "trc": "FDG"}."""
    pairs = (part.partition("-") for part in sidecar_path(path).stem.split("_")[:-1])
    return {key: value for key, _, value in pairs}


def applicable_sidecars(path: Path) -> list[Path]:
    """From the most general to the file's own: those with its suffix and no entity that it lacks."""
    own, held = sidecar_path(path), entities(path).items()
    suffix = own.name.rpartition("_")[2]
    found = [
        sidecar
        for folder in _folders_down_to(path)
        for sidecar in sorted(folder.glob("*.json"), key=lambda sidecar: len(sidecar.name))
        if sidecar.name.rpartition("_")[2] == suffix and entities(sidecar).items() <= held
    ]
    inherited = [sidecar for sidecar in found if sidecar != own.absolute()]
    return [*inherited, own] if own.exists() else inherited


def inherited_fields(path: Path) -> dict[str, Any]:
    return {key: value for file in applicable_sidecars(path) for key, value in read_sidecar(file).items()}


def _folders_down_to(path: Path) -> list[Path]:
    """From the dataset's root, which is at most above sub-*/ses-*/pet. Outside a dataset there are none."""
    parents = list(path.absolute().parents)[:4]
    for depth, folder in enumerate(parents):
        is_above_participant = depth >= 2 and parents[depth - 1].name.startswith("sub-")
        if (folder / DESCRIPTION).is_file() or is_above_participant:
            return parents[depth::-1]
    return []
