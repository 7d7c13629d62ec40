"""The repeatability of each measure, as a share of its spread between people.

A head is changed and segmented again. The share is the standard deviation of one measurement, which is the
root mean square of the differences over the root of 2, divided by that between the heads as they are.
"""

from pathlib import Path

import click
import numpy as np
from measure_changes import CHANGES, arguments, changed_heads

from carotid_tf.measure.arteries import measure_arteries, trace_arteries

UNFIT_SHARE = 0.5  # Beyond it, more than a quarter of the variance between people is noise.
CONSTANT = ("stretch_span_mm", "cervical_length_mm")


@click.command(help=__doc__)
@arguments
def main(data: Path, masks: Path, only: str, runs: Path | None) -> None:
    arteries = {change: [] for change in ("unchanged", *CHANGES)}
    for head in changed_heads(data, masks, only, runs):
        for change, rows in arteries.items():
            rows += measure_arteries(trace_arteries(head.mask(change))).values()
    print(f"| measure | arteries | mean | SD | {' | '.join(CHANGES)} | fit to use |")
    print("|---" * (len(CHANGES) + 5) + "|")
    for name in arteries["unchanged"][0]:
        if name not in CONSTANT:
            first, *others = (np.array([row[name] for row in rows], float) for rows in arteries.values())
            spread = np.nanstd(first, ddof=1)
            shares = [np.sqrt(np.nanmean((other - first) ** 2) / 2) / spread for other in others]
            cells = [f"`{name}`", np.isfinite(first).sum(), f"{np.nanmean(first):.4g}", f"{spread:.3g}"]
            cells += [f"{share:.0%}" for share in shares]
            print("|", " | ".join(map(str, cells)), "| yes |" if max(shares) <= UNFIT_SHARE else "| **no** |")


if __name__ == "__main__":
    main()
