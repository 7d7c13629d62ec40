"""The geometry of vessels: centerlines, tubes, cheapest paths, cross-sections and sides."""
