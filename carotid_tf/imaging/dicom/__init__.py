"""DICOM: from files to frames, from frames to series, and from a series to one stack of slices."""
