"""A reviewer's verdicts on masks, as the report saves them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from carotid_tf.annotations.table import Row, read_table
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.files import FORMULA_STARTS, digest, fingerprint

ACCEPTED, REJECTED, DOUBTFUL = VERDICTS = ("accepted", "rejected", "doubtful")
UNDATED = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Rating:
    verdict: str = ""  # Empty if there is only a note, or if the verdict was taken back.
    note: str = ""
    rated_at: datetime = UNDATED


def mask_id(mask: Path) -> str:
    """What a rating is tied to, which changes with the mask. Its `m` keeps it text in a spreadsheet."""
    return "m" + digest([mask.name, fingerprint(mask)])


def read_ratings(files: Iterable[Path], known: Mapping[str, Rating] | None = None) -> dict[str, Rating]:
    """The latest rating of each mask among those `known` and those in the files, by `mask_id`."""
    latest = dict(known or {})
    problems = Problems()
    for file in files:
        for row in read_table(file, ["mask_id", "rating"], ["note", "rated_at"]):
            with problems.gather(f"{file}: line {row.line}"):
                rating, mask = _rating(row), row.cells["mask_id"].casefold()
                if rating.rated_at >= latest.get(mask, rating).rated_at:
                    latest[mask] = rating
    problems.raise_any()
    return latest


def _rating(row: Row) -> Rating:
    verdict, note, time = row.cells["rating"].casefold(), row.cells["note"], row.cells["rated_at"]
    if not row.cells["mask_id"]:
        raise CarotidError("has no mask_id; rate the scan in the report, and save the ratings from there")
    if verdict not in (*VERDICTS, ""):
        raise CarotidError(f"the rating {row.cells['rating']!r} is none of {', '.join(VERDICTS)}")
    try:
        rated_at = datetime.fromisoformat(time) if time else UNDATED
    except ValueError:
        raise CarotidError(f"rated_at {time!r} is not a time such as 2027-01-31T14:05:00Z") from None
    was_guarded = note.startswith("'") and note[1:].startswith(FORMULA_STARTS)
    return Rating(verdict, note[1:] if was_guarded else note, rated_at.replace(tzinfo=rated_at.tzinfo or UTC))
