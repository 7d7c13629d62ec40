"""What results are called, and finding masks by their names."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from carotid_tf.errors import CarotidError, Problems
from carotid_tf.imaging.formats import scan_name
from carotid_tf.outputs.sidecars import read_sidecar

MASK = "_dseg.nii.gz"
MASK_ENDINGS = (MASK, "_dseg.nii")
REPORT = "report"
PAGES = f"{REPORT}/scans"
RATINGS_FILES = "ratings*.csv"  # A browser numbers its later downloads.


def with_ending(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def described(stem: Path, label: str) -> Path:
    """The stem with the BIDS entity `desc-LABEL`. A name may have only one, so one that is there grows."""
    return with_ending(stem, label if re.search("_desc-[^_]+$", stem.name) else f"_desc-{label}")


def mask_name(path: Path) -> str:
    """The name of the scan that a mask was made from."""
    return re.sub(r"(_(desc|seg|label)-[^_]+)*_dseg$", "", scan_name(path))


def find_masks(paths: Sequence[Path], workflow: str, repeated: Collection[str] = ()) -> dict[str, Path]:
    """The given files and a workflow's masks in the given folders, by name.

    A name among the `repeated` ones is preceded by its subfolders, as in `ben_T1`.
    """
    masks: dict[str, Path] = {}
    problems = Problems()
    for given in paths:
        with problems.gather():
            for path in _masks_of(workflow, given):
                name = mask_name(path)
                first = masks.setdefault(in_full(name, path, given) if name in repeated else name, path)
                if not first.samefile(path):
                    problems.messages.append(f"{path}: has the same name as {first}; rename one of them")
    problems.raise_any()
    return masks


def repeated_names(paths: Sequence[Path], workflow: str) -> set[str]:
    """The names that several of a workflow's masks have below one of these folders."""
    repeated = set()
    for folder in paths:
        with suppress(CarotidError):  # `find_masks` names what is wrong with it.
            counts = Counter(map(mask_name, _masks_of(workflow, folder)))
            repeated |= {name for name, count in counts.items() if count > 1}
    return repeated


def in_full(name: str, mask: Path, folder: Path) -> str:
    """A mask's name after those of its subfolders below `folder`."""
    return "_".join([*mask.relative_to(folder).parts[:-1], name])


def masks_at(path: Path) -> list[Path]:
    """A file, or the masks in and below a folder, which must hold one."""
    if not path.exists():
        raise CarotidError(f"{path}: no such file or folder")
    if not (found := masks_below(path) if path.is_dir() else [path]):
        raise CarotidError(f"{path}: holds no *{MASK}")
    return found


def masks_below(folder: Path) -> list[Path]:
    found = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = filter(_visible, subfolders)
        found += [Path(parent, name) for name in filter(_visible, files) if name.endswith(MASK_ENDINGS)]
    return sorted(found)


def _masks_of(workflow: str, path: Path) -> list[Path]:
    found = masks_at(path)
    return [mask for mask in found if _may_be_of(workflow, mask)] or found  # Reading them will say why not.


def _may_be_of(workflow: str, mask: Path) -> bool:
    with suppress(CarotidError):  # A damaged sidecar is named when its mask is read.
        return bool(read_sidecar(mask).get("Workflow", workflow) == workflow)
    return True


def _visible(name: str) -> bool:
    """Hidden files are drafts, which come and go, or what macOS leaves beside each file that it copies."""
    return not name.startswith(".")
