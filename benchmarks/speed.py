"""`segment` against the paper's ensemble and nnU-Net v2's 3D network, on the same heads in one run.

The two peers are untrained, which takes as long, and are scaled up from a few timed slices or windows.
They are spared reading, resampling and writing. nnU-Net gets one fold and no mirroring, and needs the
extra `benchmark`.
"""

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from timing import run_command

from carotid_tf import read_scan, segment
from carotid_tf.engine.runtime import own_process, start_keras
from carotid_tf.imaging.resample import canonical_grid
from carotid_tf.recipes.ica import IcaRecipe

NNUNET_WIDTHS, NNUNET_PATCH = (32, 64, 128, 256, 320, 320), 128
TIMED_SLICES = 4


@click.command(help=__doc__)
@click.argument("scans", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(scans: tuple[Path, ...]) -> None:
    own_process()
    with tempfile.TemporaryDirectory() as out:
        cold = run_command("segment", scans[0], "-o", f"{out}/cold")
        batch = run_command("segment", *scans, "-o", f"{out}/batch")
        segment(scans[0], f"{out}/first")
        python_s = seconds(lambda: segment(scans, f"{out}/python")) / len(scans)
    shapes = [canonical_grid(read_scan(scan).grid).shape for scan in scans]
    slice_s, window_s = paper_slice_s(), nnunet_window_s()
    paper_s = slice_s * fmean(shape[2] for shape in shapes)
    nnunet_s = window_s * fmean(math.prod(map(windows_along, shape)) for shape in shapes)
    print(f"paper: {paper_s:.0f} s a head\nnnU-Net: {nnunet_s:.0f} s a head")
    for title, each_s in (("command, in a batch", batch.wall_s / len(scans)), ("Python, warm", python_s)):
        ratios = f"{paper_s / each_s:.0f} x paper, {nnunet_s / each_s:.0f} x nnU-Net"
        print(f"{title}: {each_s:.2f} s a head, {ratios}")
    print(f"command, one head, cold: {cold.wall_s:.1f} s, {slice_s * shapes[0][2] / cold.wall_s:.0f} x paper")
    print(f"peak memory: {batch.peak_gb:.2f} GB in the batch, {cold.peak_gb:.2f} GB on one head")


def seconds(call: Callable[[], object]) -> float:
    start_s = time.perf_counter()
    call()
    return time.perf_counter() - start_s


def paper_slice_s() -> float:
    start_keras()
    from carotid_tf.networks.res_unet import res_unet

    paper = IcaRecipe.load("paper")
    network = res_unet(paper.network.widths, paper.network.dropout)
    slices = np.ones((TIMED_SLICES, paper.network.slice_size, paper.network.slice_size, 3), np.float32)
    return (
        paper.folds * min(seconds(lambda: network.predict_on_batch(slices)) for _ in range(2)) / TIMED_SLICES
    )


def nnunet_window_s() -> float:
    import torch
    from dynamic_network_architectures.architectures.unet import PlainConvUNet

    stages = len(NNUNET_WIDTHS)
    network = PlainConvUNet(
        input_channels=1,
        n_stages=stages,
        features_per_stage=NNUNET_WIDTHS,
        conv_op=torch.nn.Conv3d,
        kernel_sizes=3,
        strides=[1] + [2] * (stages - 1),
        n_conv_per_stage=2,
        num_classes=3,
        n_conv_per_stage_decoder=2,
        conv_bias=True,
        norm_op=torch.nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=torch.nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    ).eval()
    window = torch.rand(1, 1, *[NNUNET_PATCH] * 3)
    with torch.inference_mode():
        return min(seconds(lambda: network(window)) for _ in range(2))


def windows_along(size: int) -> int:
    return max(math.ceil((size - NNUNET_PATCH) / (NNUNET_PATCH / 2)), 0) + 1


if __name__ == "__main__":
    main()
