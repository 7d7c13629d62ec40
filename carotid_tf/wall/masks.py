"""A wall mask has 1 for lumen and 2 for wall. It is scored on contours, in `scores.py`, and not on a mask."""

from carotid_tf.measure.mask_files import MaskKind
from carotid_tf.measure.wall import LABELS
from carotid_tf.wall.nnunet_dataset import IGNORE

MASKS = MaskKind("wall", LABELS, highest_label=IGNORE)
