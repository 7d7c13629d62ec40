"""The colour of each label, in pictures, meshes and markups alike."""

LABEL_COLOURS = {1: (255, 159, 28), 2: (46, 196, 241)}  # Orange and blue, which colour-blind eyes tell apart.
