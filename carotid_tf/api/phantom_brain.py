"""Brains with known perivascular spaces, to try the `pvs` commands on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carotid_tf.api.inputs import find_inputs
from carotid_tf.errors import CarotidError, Problems, legible, naming
from carotid_tf.files import write_table
from carotid_tf.imaging.read import read_scan
from carotid_tf.outputs.ledger import publishing
from carotid_tf.phantoms.brain import simulate_brain
from carotid_tf.phantoms.brain_anatomy import real_anatomy, synthetic_anatomy
from carotid_tf.phantoms.write import write_brain
from carotid_tf.progress import Meter

LENGTHS_MM = (40, 220)


def phantom_brain(
    out: str | Path, t1: Sequence[str | Path] = (), count: int = 1, length_mm: float = 170, seed: int = 0
) -> Path:
    """Write `count` synthetic heads, or `count` versions of each real `t1`, and return their cohort.

    Each is `NAME_T1w.nii.gz`, with `t2/NAME_T2w.nii.gz`, `masks/NAME_mask.nii.gz` and the truth in
    `reference/NAME_dseg.nii.gz`. `length_mm` is that of a synthetic brain.
    """
    if count < 1 or not LENGTHS_MM[0] <= length_mm <= LENGTHS_MM[1]:
        raise CarotidError(
            "the count must be at least 1, and the length from {} to {} mm".format(*LENGTHS_MM)
        )
    out = Path(out)
    heads = _real_heads(t1, out) or {"brain": None}
    rows = []
    with publishing(out, "phantom_brain") as drafts, Meter("Simulating", len(heads) * count) as meter:
        for index, (head, path) in enumerate(heads.items()):
            scan = read_scan(path) if path else None
            with naming(path or out):
                real = real_anatomy(scan) if scan else None
            for number in range(1, count + 1):
                rng, name = np.random.default_rng([seed, index, number]), f"{head}-{number:02}"
                phantom = simulate_brain(real or synthetic_anatomy(rng, length_mm), rng)
                rows.append({"subject": head if real else name, **write_brain(phantom, name, drafts)})
                meter.advance(1)
        write_table(drafts / "cohort.csv", rows)
    return out / "cohort.csv"


def _real_heads(given: Sequence[str | Path], out: Path) -> dict[str, Path | None]:
    paths = [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))
    inputs = find_inputs(paths, out)
    problems = Problems()
    problems.messages += inputs.failures.values()
    for path in inputs.stems:
        with problems.gather():
            if path.resolve().parent == out.resolve():
                raise CarotidError(
                    f"{path}: lies in the output folder, and might be replaced: choose another"
                )
            read_scan(path)
    problems.raise_any()
    return {legible(_name(stem, out)): path for path, stem in inputs.stems.items()}


def _name(stem: Path, out: Path) -> str:
    """A BIDS name tells its scan apart. Any other needs its subfolders."""
    return stem.name if stem.name.startswith("sub-") else "_".join(stem.relative_to(out).parts)
