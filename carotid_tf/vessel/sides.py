"""The labels of a carotid mask. Sides are the patient's."""

LEFT, RIGHT = 1, 2
SIDES = {"left": LEFT, "right": RIGHT}
NOT_SCORED = 3  # Only in a reference.
