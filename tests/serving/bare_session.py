"""Run requests through a SavedModel with TensorFlow alone: `python bare_session.py VERSION REQUESTS ANSWERS`.

Both files are NumPy archives of `SIGNATURE/TENSOR`. A string is a batch of one, stored as its bytes.
"""

import sys

sys.modules.update(keras=None, carotid_tf=None)  # Importing either now fails.

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

version, requests, answers = sys.argv[1:]
session = tf.compat.v1.Session(graph=tf.Graph())
signatures = tf.compat.v1.saved_model.load(session, ["serve"], version).signature_def
given, results = np.load(requests), {"tensorflow": tf.__version__}
for name in {key.split("/")[0] for key in given}:
    feeds = {}
    for key, tensor in signatures[name].inputs.items():
        value = given[f"{name}/{key}"]
        feeds[tensor.name] = [value.tobytes()] if key.endswith("_bytes") else value
    fetches = {key: tensor.name for key, tensor in signatures[name].outputs.items()}
    for key, value in session.run(fetches, feeds).items():
        results[f"{name}/{key}"] = np.frombuffer(value[0], np.uint8) if key.endswith("_bytes") else value
np.savez(answers, **results)
