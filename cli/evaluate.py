import math
from dataclasses import asdict
from pathlib import Path

import click

from carotid_tf.cli import options


@click.command()
@click.argument("prediction", type=options.PATH)
@click.argument("reference", type=options.PATH)
@click.option(
    "--kind",
    type=click.Choice(["ica", "pvs"]),
    help="Carotids or perivascular spaces.  [default: what the prediction's sidecar says, else ica]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def evaluate(prediction: Path, reference: Path, kind: str | None, as_json: bool) -> None:
    """Score masks against references.

    PREDICTION and REFERENCE are files, or folders whose *_dseg.nii.gz are paired by name.
    """
    from carotid_tf.api.evaluate import evaluate
    from carotid_tf.progress import say

    result = evaluate(prediction, reference, kind)
    if lacking := [name for name in result.without_prediction if name in result.cases]:
        say(f"Scored 0, for want of a prediction: {', '.join(lacking)}")
    if result.without_reference:
        say(f"Not scored, for want of a reference: {', '.join(result.without_reference)}")
    if as_json:
        options.echo_json(asdict(result))
        return
    rows = list(result.cases.items())
    if len(rows) > 1:
        if result.mean_of_found != result.mean:
            rows.append(("mean of those found", result.mean_of_found))
        rows.append((f"mean of {len(result.cases)}", result.mean))
    _print_table(rows)


def _print_table(cases: list[tuple[str, dict[str, dict[str, float]]]]) -> None:
    rows = [["name", "side", *cases[0][1]["overall"]]]
    for name, scores in cases:
        for side, values in scores.items():
            rows.append([name, side, *(f"{x:.3f}" if math.isfinite(x) else "n/a" for x in values.values())])
    options.echo_table(rows)
