"""The table and the page of a whole study's input functions."""

from collections.abc import Mapping
from pathlib import Path

from carotid_tf.files import drafts_in, write_table
from carotid_tf.outputs.ledger import open_ledger
from carotid_tf.pet.blood import BloodFiles
from carotid_tf.pet.study_table import FIGURES, study_rows
from carotid_tf.report.page import write_page

TABLE, PAGE = "input_functions.csv", "input_functions.html"


def write_study_report(files: Mapping[Path, BloodFiles], out: Path) -> Path:
    """`files` are those of each PET in the dataset, done yet or not. Returns the page's path."""
    with drafts_in(out, out / PAGE) as drafts, open_ledger(out, "idif_study") as ledger:
        rows = study_rows(files, out)
        write_table(drafts / TABLE, [row | {"warnings": " ".join(row["warnings"])} for row in rows])
        write_page("idif_study.html", drafts / PAGE, rows=rows, figures=FIGURES)
        ledger.publish(drafts)
    return out / PAGE
