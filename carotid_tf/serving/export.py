"""Writing a run as a SavedModel that a stock TF Serving loads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from carotid_tf.engine.run import Run
from carotid_tf.engine.workflow import Workflow
from carotid_tf.errors import CarotidError, naming
from carotid_tf.files import write_text
from carotid_tf.serving.saved import DESCRIPTION
from carotid_tf.serving.session import Servable
from carotid_tf.serving.signatures import Signature, signatures_of
from carotid_tf.serving.warmup import write_warmup


def write_export(run: Run, workflow: Workflow, folder: Path) -> None:
    """Write the whole of one version, and check it against the run."""
    if (backend := keras.backend.backend()) != "tensorflow":
        raise CarotidError(f"Keras runs on {backend}, but an export needs KERAS_BACKEND=tensorflow")
    signatures, description = signatures_of(run, workflow)
    # The archive stores the variables that its endpoints use, and so no optimiser's or dropout's state.
    archive = keras.export.ExportArchive()
    for name, signature in signatures.items():
        specs = [tf.TensorSpec.from_spec(spec, key) for key, spec in signature.inputs.items()]
        archive.add_endpoint(name, signature.graph, specs)
    try:
        archive.write_out(str(folder), verbose=False)
        write_text(folder / DESCRIPTION, description + "\n")
        write_warmup(folder, {name: each.small_example or each.example for name, each in signatures.items()})
    except tf.errors.OpError as error:  # How TensorFlow reports a full disk.
        raise OSError(error.message) from error
    with naming(f"{run.path}: its export failed the check and was dropped"):
        if faults := _faults(Servable(folder), signatures):
            raise CarotidError("; ".join(faults))


def _faults(servable: Servable, signatures: Mapping[str, Signature]) -> list[str]:
    if unservable := _unservable(servable.meta_graph.graph_def):
        return [f"a stock server cannot run {', '.join(sorted(unservable))}"]
    checks = {name: each.is_faithful for name, each in signatures.items() if each.is_faithful}
    outputs = servable.predict_all({name: signatures[name].example for name in checks})
    return [
        f"signature {name} differs from the source model"
        for name, is_faithful in checks.items()
        if not is_faithful(outputs[name])
    ]


def _unservable(graph: Any) -> set[str]:
    """The operations that need Python or XLA."""
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    found = {node.op for node in nodes if "PyFunc" in node.op or node.op.startswith("Xla")}
    compiled = ("_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b for node in nodes)
    return found | ({"a function compiled by XLA"} if any(compiled) else set())
