"""Every command and its Python function, on a usual input and on ten times that, as a Markdown table.

The inputs are phantoms that nothing was tuned to. Times are CPU seconds on one thread. The function is
timed in a process that has loaded its libraries and, for `segment`, its model. Training is cut to one
epoch, so that the work on each scan shows.
"""

import os
import shlex
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import click
from timing import run_command

import carotid_tf
from carotid_tf.annotations.table import read_table
from carotid_tf.cli.main import main as program
from carotid_tf.engine.runtime import limit_threads, own_process, start_keras
from carotid_tf.files import write_table

STORED = Path(__file__).parents[1] / "tests" / "fixtures" / "format_1"
BRIEF = "training.epochs=1"
ICA = f"--config demo --set rounds=1 --set {BRIEF} --set locator.{BRIEF} --set student.{BRIEF}"
WALL = f"--config fast --set sections.{BRIEF} --set volume.{BRIEF}"
PVS = f"--config fast --set {BRIEF}"

# What one unit of input is, and the command for {n} units. It writes to {o}; {i} holds its inputs.
GROWING = {
    "phantom head": ("a head", "--count {n} --seed 200 -o {o}/heads"),
    "phantom neck": ("a neck", "--count {n} --seed 200 -o {o}/necks"),
    "phantom brain": ("a brain", "--count {n} --seed 200 -o {o}/brains"),
    "segment": ("a head", "{i}/heads/images -o {o}/masks"),
    "segment --report": ("a head", "{i}/heads/images -o {o}/report"),
    "segment, finer voxels": ("1 mm voxels", "{i}/fine.nii.gz -o {o}/fine"),
    "evaluate": ("a mask", "{i}/masks {i}/heads/truth"),
    "measure": ("a mask", "{i}/masks -o {o}/measures"),
    "idif": ("2 mm voxels", "{i}/fine_pet.nii.gz --t1 {pet}_T1w.nii.gz --fwhm 5 -o {o}/idif"),
    "selftrain": ("10 heads", f"{{i}}/heads/copies.csv {ICA} -o {{o}}/ica"),
    "wall train": ("3 necks", f"{{i}}/necks/copies.csv {WALL} -o {{o}}/wall"),
    "wall segment": ("a neck", "{i}/necks/images --model {stored}/wall -o {o}/walls"),
    "wall evaluate": ("a neck", "{i}/walls {i}/necks/cohort.csv"),
    "pvs pretrain": ("2 brains", f"{{i}}/brains/copies.csv {PVS} -o {{o}}/pretrained"),
    "pvs finetune": ("2 brains", f"{{i}}/brains/copies.csv {PVS} -o {{o}}/finetuned"),
    "pvs segment": ("a brain", "{i}/brains --model {stored}/pvs -o {o}/spaces"),
}
FIXED = {"phantom pet": ("30 frames", "-o {o}/pet"), "export": ("the bundled model", "-o {o}/export")}
COPIES = {"selftrain": ("heads", 10), "wall train": ("necks", 3), "pvs pretrain": ("brains", 2)}


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the files in this empty folder.")
def main(work: Path | None) -> None:
    limit_threads(1)
    print("| command | input | CPU s | x 10 | in Python | x 10 | peak GB | x 10 |\n" + "|---" * 8 + "|")
    # Whatever is large happens apart, as a child's peak memory starts at its parent's.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as apart:
        work = work or Path(scratch)
        apart.submit(load_libraries).result()
        for name, (unit, arguments) in (FIXED | GROWING).items():
            cells = [["", "", ""], ["", "", ""]]
            for index, size in enumerate((1, 10) if name in GROWING else (1,)):
                apart.submit(prepare, name, work, size).result()
                cost = run_command(*words(name, arguments, work, size, work / str(size)))
                python_s = apart.submit(call, words(name, arguments, work, size, work / f"py{size}")).result()
                cells[index] = [f"{cost.cpu_s:.1f}", f"{python_s:.1f}", f"{cost.peak_gb:.2f}"]
            figures = (cell for pair in zip(*cells, strict=True) for cell in pair)
            print(f"| `{name}` | {unit} |", " | ".join(figures), "|", flush=True)


def words(name: str, arguments: str, work: Path, size: int, out: Path) -> list[str]:
    places = {"i": work / str(size), "o": out, "stored": STORED, "pet": work / "1/pet/sub-phantom"}
    return [word.format(n=size, **places) for word in shlex.split(f"{name.split(',')[0]} {arguments}")]


def load_libraries() -> None:
    own_process()
    start_keras()
    for name in carotid_tf.__all__:
        getattr(carotid_tf, name)


def call(words: list[str]) -> float:
    """A command does no more than parse its words and call its function."""
    start_s = time.process_time()
    with redirect_stdout(StringIO()):
        program(words, standalone_mode=False)
    return time.process_time() - start_s


def prepare(name: str, work: Path, size: int) -> None:
    folder = work / str(size)
    if name in COPIES:
        copy_cohort(folder / COPIES[name][0], COPIES[name][1] * size)
    elif name == "segment, finer voxels":
        refine(folder / "heads/images/head_200_T1w.nii.gz", folder / "fine.nii.gz", size)
    elif name == "idif":
        refine(work / "1/pet/sub-phantom_pet.nii.gz", folder / "fine_pet.nii.gz", size)
        shutil.copy(work / "1/pet/sub-phantom_pet.json", folder / "fine_pet.json")


def copy_cohort(folder: Path, count: int) -> None:
    others = ["boxes", "reference", "centerline", "contours", "t2", "mask", "labels"]
    table = read_table(folder / "cohort.csv", ["subject", "image"], others)
    rows = [dict(row.cells) for row in islice(cycle(table), count)]
    (folder / "copies").mkdir()
    for number, row in enumerate(rows):
        os.link(folder / row["image"], folder / f"copies/{number}.nii.gz")
        row.update(subject=number, image=f"copies/{number}.nii.gz")
    write_table(folder / "copies.csv", rows)


def refine(source: Path, target: Path, times: int) -> None:
    """The same image, or series of them, with `times` as many voxels."""
    import nibabel
    import numpy as np

    from carotid_tf.imaging.resample import canonical_grid, resample

    image = nibabel.load(source)
    frames = image.get_fdata(dtype=np.float32).reshape(*image.shape[:3], -1)
    scans = [carotid_tf.Scan(frame, image.affine) for frame in np.moveaxis(frames, 3, 0)]
    grid = canonical_grid(scans[0].grid, scans[0].grid.spacing_mm[0] / times ** (1 / 3))
    fine = np.array([resample(scan, grid).array.T for scan in scans]).T.squeeze()
    nibabel.Nifti1Image(fine, grid.affine).to_filename(target)


if __name__ == "__main__":
    main()
