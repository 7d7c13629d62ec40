"""A carotid mask has 1 for the left artery and 2 for the right. In a reference, 3 is not scored."""

from carotid_tf.measure.mask_files import MaskKind
from carotid_tf.measure.overlap import score_carotids
from carotid_tf.vessel.sides import NOT_SCORED, SIDES

MASKS = MaskKind("ica", SIDES, highest_label=NOT_SCORED, score=score_carotids)
