"""Time and memory of the `idif` command on 30 float32 frames of 256 x 256 x 128, gzipped.

python benchmarks/idif_speed.py T1 MASK

The mask is simulated. The command runs with it, and then without, so that it has to segment.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nibabel
import numpy as np
from isal import igzip
from timing import run_command

from carotid_tf.api.phantom_pet import phantom_pet
from carotid_tf.imaging.resample import resample
from carotid_tf.imaging.volume import Grid, Scan

SHAPE = (256, 256, 128)
SPACING_MM = (1.1, 1.1, 2.0)


def simulate(t1, mask, folder):
    pet = phantom_pet(folder, t1, mask, motion_mm=4)
    small = nibabel.load(pet)
    frames = [Scan(frame, small.affine) for frame in np.moveaxis(small.get_fdata(dtype=np.float32), 3, 0)]
    grid = Grid.centred(SHAPE, np.diag(SPACING_MM), frames[0].grid.centre_mm)
    large = np.array([resample(frame, grid).array.T for frame in frames]).T
    with igzip.open(pet, "wb", 1) as stream:
        nibabel.Nifti1Image(large, grid.affine).to_stream(stream)
    return pet


def timed(title, *arguments):
    cost = run_command("idif", *arguments)
    print(f"{title}: {cost.wall_s:.0f} s, {cost.cpu_s:.0f} CPU s, {cost.peak_gb:.2f} GB")


def main(t1, mask):
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as apart:  # A child's peak memory starts at its parent's.
            pet = apart.submit(simulate, t1, mask, folder).result()
        arguments = [pet, "--t1", t1, "-o", folder]
        timed("with a mask", *arguments, "--mask", mask)
        timed("segmenting", *arguments)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
