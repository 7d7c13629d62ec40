"""What we write: its names, sidecars and fingerprints, and whether it is current, edited or foreign."""
