"""What a scan costs by each route, whether that grows along a batch, and whether the masks agree.

    python benchmarks/serving.py HEADS/*_T1w.nii.gz
    python benchmarks/serving.py HEADS/*_T1w.nii.gz --count 500 --route local

Each route is one `carotid-tf segment --threads 1`. The server is the stand-in of the tests, on one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

from carotid_tf.ica.masks import MASKS
from carotid_tf.measure.overlap import dice

COMMAND = str(Path(sys.executable).with_name("carotid-tf"))
LOOPBACK = Path(__file__).parents[1] / "tests" / "serving" / "loopback.py"
ROUTES = ("local", "export", "rest", "grpc")
MASK_FILES = "*_dseg.nii.gz"
SCANS_A_ROW = 100


class Sample(NamedTuple):
    """The state when so many masks had been written."""

    masks: int
    cpu_s: float
    server_cpu_s: float
    memory_mb: float


def watch(command: Sequence[str | Path], out: Path, server: psutil.Process | None) -> list[Sample]:
    samples: list[Sample] = []
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process, suppress(psutil.NoSuchProcess):
        peak_mb = 0.0
        while process.poll() is None:
            masks, peak_mb = len(list(out.glob(MASK_FILES))), max(peak_mb, process.memory_info().rss / 1e6)
            if masks > (samples[-1].masks if samples else 0):
                samples.append(Sample(masks, cpu_s(process), cpu_s(server) if server else 0, peak_mb))
                peak_mb = 0
            time.sleep(0.05)
    if process.wait():
        sys.exit("segment failed")
    return samples


def cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def print_costs(route: str, samples: list[Sample]) -> None:
    print(f"{route}: {samples[0].cpu_s:.1f} CPU s to the first mask")
    for first, last in pairwise([*range(0, len(samples) - 1, SCANS_A_ROW), len(samples) - 1]):
        start, end = samples[first], samples[last]
        count, peak_mb = end.masks - start.masks, max(one.memory_mb for one in samples[first : last + 1])
        print(
            f"  scans {start.masks + 1}-{end.masks}: {(end.cpu_s - start.cpu_s) / count:.2f} CPU s a scan, "
            f"server {(end.server_cpu_s - start.server_cpu_s) / count:.2f}, peak {peak_mb:.0f} MB"
        )


def print_agreement(out: Path, local: Path) -> None:
    scores = []
    for file in local.glob(MASK_FILES):
        ours, theirs = MASKS.read(out / file.name).array, MASKS.read(file).array
        scores += [dice(ours == side, theirs == side) for side in (1, 2) if side in ours or side in theirs]
    print(f"  lowest Dice against local over {len(scores)} arteries: {min(scores):.4f}")


@contextmanager
def opened(route: str, model: str, base: Path) -> Iterator[tuple[list[str], psutil.Process | None]]:
    """The options that choose a route, and its server."""
    if route != "local" and not base.exists():
        subprocess.run([COMMAND, "export", model, "-o", base], check=True, stdout=subprocess.DEVNULL)
    if route in ("local", "export"):
        yield ["--model", model if route == "local" else str(base)], None
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, LOOPBACK, base], text=True, **pipes) as server:
        yield ["--server", server.stdout.readline().split()[route == "grpc"]], server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", nargs="+", type=Path)
    parser.add_argument("--count", type=int, help="make up this many scans, as links to those given")
    parser.add_argument("--route", action="append", choices=ROUTES)
    parser.add_argument("--model", default="bundled")
    given = parser.parse_args()
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number, scan in enumerate(islice(cycle(given.scans), given.count or len(given.scans))):
            (folder / f"{number:05}{scan.name}").symlink_to(scan.absolute())
        for route in given.route or ROUTES:
            out = folder / route
            with opened(route, given.model, folder / "base") as (options, server):
                command = [COMMAND, "segment", scratch, "-o", out, "--threads", "1", *options]
                print_costs(route, watch(command, out, server))
            if route != "local" and (folder / "local").exists():
                print_agreement(out, folder / "local")


if __name__ == "__main__":
    main()
