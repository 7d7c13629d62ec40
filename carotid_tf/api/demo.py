"""The whole carotid workflow on phantoms, in a few minutes."""

from dataclasses import dataclass
from pathlib import Path

from carotid_tf.api.evaluate import evaluate
from carotid_tf.api.export import export
from carotid_tf.api.phantom_head import phantom_head
from carotid_tf.api.segment import segment
from carotid_tf.api.selftrain import selftrain
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels, read_scan
from carotid_tf.outputs.ledger import publishing
from carotid_tf.progress import say
from carotid_tf.report.pictures import write_overlay

TRAINING_HEADS, UNSEEN_HEADS = 4, 2


@dataclass(frozen=True)
class Demo:
    dice: float  # On phantoms that were not trained on.
    run: Path
    export: Path
    picture: Path


def demo(out: str | Path = "carotid-demo") -> Demo:
    """Make phantom heads, learn from their boxes, export the model, and score it on other phantoms."""
    out = Path(out)
    ran_before = (out / "run").exists()  # Release 0.1.0 kept no record of its picture.
    say("Making phantom heads")
    cohort = phantom_head(out / "training", TRAINING_HEADS)
    unseen = phantom_head(out / "unseen", UNSEEN_HEADS, seed=TRAINING_HEADS).parent
    say("Learning from their boxes")
    run = selftrain(cohort, out / "run", "demo")
    say("Exporting the model, and segmenting other heads with it")
    version = export(run, out / "saved_model")
    batch = segment(unseen / "images", out / "masks", version)
    if batch.failures:
        raise CarotidError("\n".join(batch.failures.values()))
    scan, mask = next(iter(batch.masks.items()))
    with publishing(out, "demo", lambda _: ran_before) as drafts:
        write_overlay(read_scan(scan), read_labels(mask), drafts / "overlay.png")
    dice = evaluate(out / "masks", unseen / "truth").mean["overall"]["dice"]
    return Demo(dice, run, version, out / "overlay.png")
