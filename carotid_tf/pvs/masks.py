"""A mask of perivascular spaces has 1 in each. A reference may number them."""

from carotid_tf.measure.mask_files import MaskKind
from carotid_tf.measure.overlap import score_spaces

MASKS = MaskKind("pvs", {"perivascular space": 1}, score=score_spaces)
