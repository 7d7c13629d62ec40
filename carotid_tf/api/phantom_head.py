"""Simulated heads, to try the carotid workflow where the answer is known."""

from pathlib import Path

from carotid_tf.errors import CarotidError
from carotid_tf.files import write_table
from carotid_tf.outputs.ledger import publishing
from carotid_tf.phantoms.head import simulate_head
from carotid_tf.phantoms.write import write_head


def phantom_head(out: str | Path, count: int = 6, seed: int = 0) -> Path:
    """Write `count` heads with their boxes and true masks, and return their `cohort.csv`.

    They take the seeds from `seed` on, and are named by them.
    """
    if count < 1 or seed < 0:
        raise CarotidError(f"count must be 1 or more and seed 0 or more, but they are {count} and {seed}")
    with publishing(Path(out), "phantom_head") as drafts:
        rows = [
            write_head(simulate_head(each), f"head_{each:03d}", drafts) for each in range(seed, seed + count)
        ]
        write_table(drafts / "cohort.csv", rows)
    return Path(out, "cohort.csv")
