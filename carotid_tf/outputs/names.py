"""What masks are called, and finding them by their names."""

import re
from collections.abc import Sequence
from pathlib import Path

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.formats import scan_name

MASK_PATTERNS = ("*_dseg.nii.gz", "*_dseg.nii")


def mask_name(path: Path) -> str:
    """The name of the scan that a mask was made from."""
    return re.sub(r"(_(desc|seg|label)-[^_]+)*_dseg$", "", scan_name(path))


def find_masks(paths: Sequence[Path]) -> dict[str, Path]:
    """The given files and the masks in the given folders, by name."""
    masks: dict[str, Path] = {}
    problems = Problems()
    for given in paths:
        with problems.gather():
            for path in _masks_at(given):
                first = masks.setdefault(mask_name(path), path)
                if not first.samefile(path):
                    problems.messages.append(f"{path}: has the same name as {first}; rename one of them")
    problems.raise_any()
    return masks


def _masks_at(path: Path) -> list[Path]:
    if not path.exists():
        raise CarotidError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    found = sorted(mask for pattern in MASK_PATTERNS for mask in path.rglob(pattern) if _visible(mask, path))
    if not found:
        raise CarotidError(f"{path}: holds no {MASK_PATTERNS[0]}")
    return found


def _visible(path: Path, folder: Path) -> bool:
    """Hidden files are drafts of ours, or what macOS leaves beside each file that it copies."""
    return not any(part.startswith(".") for part in path.relative_to(folder).parts)
