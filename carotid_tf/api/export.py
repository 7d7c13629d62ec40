"""Writing a trained model for TF Serving."""

from functools import partial
from pathlib import Path

from carotid_tf.api.models import open_run
from carotid_tf.engine.run import Run
from carotid_tf.engine.runtime import start_keras
from carotid_tf.engine.scoped import scoped_settings
from carotid_tf.engine.workflow import Workflow
from carotid_tf.serving.saved import add_version, require_base_for
from carotid_tf.workflows import workflow_of


@scoped_settings
def export(
    run: str | Path | None = None, out: str | Path = "saved_models/carotid", threads: int | None = None
) -> Path:
    """Write a run, or with none the bundled model, as the next version in `out`, and return that folder.

    The version appears only when it is complete and gives the run's own probabilities.
    """
    source, base = open_run(run), Path(out)
    workflow = workflow_of(source)
    require_base_for(base, workflow)
    return add_version(base, partial(_write, source, workflow))


def _write(source: Run, workflow: Workflow, folder: Path) -> None:
    start_keras()
    from carotid_tf.serving.export import write_export

    write_export(source, workflow, folder)
