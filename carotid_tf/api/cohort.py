"""Turning reviewed masks into a cohort to learn from."""

import os
from collections.abc import Sequence
from pathlib import Path

from carotid_tf.annotations.ratings import ACCEPTED
from carotid_tf.api.inputs import as_paths
from carotid_tf.errors import CarotidError, Problems
from carotid_tf.files import FORMULA_STARTS, write_table
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.measure.table import participant_id
from carotid_tf.outputs.ledger import publishing
from carotid_tf.outputs.names import find_masks, repeated_names
from carotid_tf.outputs.result import Result
from carotid_tf.outputs.sources import place_of
from carotid_tf.progress import say
from carotid_tf.report.standing import Review, Standing


def cohort(
    masks: str | Path | Sequence[str | Path], out: str | Path, ratings: str | Path | Sequence[str | Path] = ()
) -> Path:
    """Write the CSV `out`, a cohort for `selftrain`, from the accepted and the edited masks, and return it.

    `masks` are files or folders that `segment` wrote. An edited mask that was then rejected or doubted is
    left out. `ratings` are files saved from a report, if they do not lie with the masks.
    """
    given, table = as_paths(masks), Path(out)
    if table.suffix.lower() != ".csv":
        raise CarotidError(f"{table}: a cohort's name must end in .csv")
    found = find_masks(given, WORKFLOW.name, repeated_names(given, WORKFLOW.name))
    review = Review(as_paths(ratings), list(filter(Path.is_dir, given)))
    chosen = {name: mask for name, mask in found.items() if _is_approved(review.standing(mask))}
    if not chosen:
        raise CarotidError(
            f"{given[0]}: no mask is accepted or edited. Save the ratings from the report, "
            "and move ratings.csv into the folder of masks or name it with --ratings"
        )
    problems, rows = Problems(), []
    for name, mask in chosen.items():
        with problems.gather():
            rows.append(_row(name, mask, table.parent))
    problems.raise_any()
    with publishing(table.parent, "cohort") as drafts:
        write_table(drafts / table.name, rows)
    say(f"{len(rows)} of {len(found)} masks are accepted or edited")
    return table


def _is_approved(standing: Standing) -> bool:
    verdict = standing.rating.verdict
    return verdict == ACCEPTED or (standing.edited and not verdict)


def _row(name: str, mask: Path, folder: Path) -> dict[str, str]:
    """A person's sessions share a subject, and so a fold."""
    WORKFLOW.read_mask(mask)  # An editor may have added a label.
    if not (scan := Result.of_mask(mask).unchanged_scan()):
        raise CarotidError(
            f"{mask}: its scan has changed, or is not where the sidecar says; if it moved, segment it again"
        )
    return {"subject": participant_id(name), "image": _cell(scan, folder), "mask": _cell(mask, folder)}


def _cell(file: Path, folder: Path) -> str:
    """A path from the cohort's folder. It does not start like a formula, or like a home folder."""
    path = Path(os.path.relpath(place_of(file), folder.resolve())).as_posix()
    return f"./{path}" if path.startswith((*FORMULA_STARTS, "~", " ")) else path
