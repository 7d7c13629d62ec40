"""The PETs of a BIDS dataset, each with the T1 that goes with it."""

from collections.abc import Sequence
from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.imaging import bids


def pets_with_t1s(root: Path, participant_labels: Sequence[str] = ()) -> dict[Path, Path | None]:
    """The first T1 of the PET's session, or else the participant's first, if there is any."""
    if not (root.is_dir() and bids.is_dataset(root)):
        raise CarotidError(f"{root}: is not a BIDS dataset; a single PET needs its T1 too")
    pairs: dict[Path, Path | None] = {}
    for participant, t1s in bids.t1_scans(root, participant_labels).items():
        patterns = [f"{session}pet/sub-*_pet.nii{gz}" for session in ("", "ses-*/") for gz in ("", ".gz")]
        pets = sorted(pet for pattern in patterns for pet in participant.glob(pattern))
        if participant_labels and not pets:
            raise CarotidError(f"{participant}: has no PET")
        for pet in pets:
            pairs[pet] = min(t1s, key=lambda t1: t1.parents[1] != pet.parents[1], default=None)
    if not pairs:
        raise CarotidError(f"{root}: holds no PET, such as sub-01/pet/sub-01_pet.nii.gz")
    return pairs
