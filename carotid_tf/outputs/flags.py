"""Flags say that a result may be wrong. Each is a code for programs, with a sentence for people."""

from collections.abc import Mapping

from carotid_tf.imaging.volume import Scan
from carotid_tf.vessel.sides import SIDES

FORMS_DISAGREE = "qform_differs_sform_used"
SCAN_FLAGS = {FORMS_DISAGREE: "The header's two affines disagree, and the sform was used."}


def scan_flags(scan: Scan) -> list[str]:
    """Those that any workflow raises."""
    return [FORMS_DISAGREE] if scan.forms and scan.forms.disagree else []


def on_each_side(flags: Mapping[str, str]) -> dict[str, str]:
    """Each code after `left_` and after `right_`, with that word in the place of `{side}` in its sentence."""
    return {f"{side}_{code}": text.format(side=side) for code, text in flags.items() for side in SIDES}
