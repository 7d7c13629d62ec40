"""The official BIDS validator, run with no network."""

import json
import os
import subprocess
from importlib.resources import files

from deno import find_deno_bin


def bids_issues(dataset, severity="error"):
    """What the validator finds in a raw or derivative dataset, as (code, file, detail)."""
    validator = files("bids_validator_deno") / "bids-validator.js"
    command = [find_deno_bin(), "run", "--allow-read", "--allow-env", validator, dataset, "--json"]
    environment = {**os.environ, "DENO_NO_UPDATE_CHECK": "1"}
    finished = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert finished.stdout, finished.stderr
    return [
        (issue["code"], issue.get("location"), issue.get("subCode") or issue.get("issueMessage"))
        for issue in json.loads(finished.stdout)["issues"]["issues"]
        if issue["severity"] == severity
    ]
