"""Where a mask stands in a review: whether it was edited, and how it was rated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carotid_tf.annotations.ratings import Rating, mask_id, read_ratings
from carotid_tf.annotations.table import MAX_MEGABYTES
from carotid_tf.annotations.text import read_text
from carotid_tf.measure.table import Remarks
from carotid_tf.outputs.names import MASK, PAGES, RATINGS_FILES
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sidecars import read_sidecar
from carotid_tf.progress import say

VOID_WHEN_EDITED = ("ExpectedDice", "Confidence", "Measures")  # They are of the mask as the model drew it.


@dataclass(frozen=True)
class Standing:
    mask_id: str
    edited: bool
    rating: Rating
    sidecar: dict[str, Any]  # What of it still holds.

    @property
    def remarks(self) -> Remarks:
        flags, expected_dice = self.sidecar.get("Flags") or [], self.sidecar.get("ExpectedDice") or {}
        return Remarks(
            flags, expected_dice, self.rating.verdict or None, self.rating.note or None, self.edited
        )


class Review:
    """The ratings in some files and folders, and those saved beside each mask or beside its report."""

    def __init__(self, files: Sequence[Path] = (), folders: Sequence[Path] = ()) -> None:
        self._folders: set[Path] = set()
        self._ratings = read_ratings(files)
        for folder in folders:
            self._read_folder(folder.resolve())

    def read_near(self, mask: Path) -> None:
        beside = mask.parent.resolve()
        for folder in (beside, *(above for above in beside.parents if (above / PAGES).is_dir())):
            self._read_folder(folder)

    def standing(self, mask: Path) -> Standing:
        self.read_near(mask)
        result, identity = Result.of_mask(mask), mask_id(mask)
        edited = bool(result.workflow) and result.is_edited(MASK)
        void = VOID_WHEN_EDITED if edited else ()
        sidecar = {key: value for key, value in read_sidecar(mask).items() if key not in void}
        return Standing(identity, edited, self._ratings.get(identity, Rating()), sidecar)

    def _read_folder(self, folder: Path) -> None:
        if folder not in self._folders:
            files = filter(_holds_ratings, sorted(folder.glob(RATINGS_FILES)))
            self._ratings = read_ratings(files, self._ratings)
            self._folders.add(folder)


def _holds_ratings(file: Path) -> bool:
    """A study may have a table of its own by that name."""
    if not (found := re.search(r"mask[\s_-]+id", read_text(file, MAX_MEGABYTES), re.IGNORECASE)):
        say(f"{file}: passed over, since it lacks the column mask_id that a report's ratings have")
    return bool(found)
