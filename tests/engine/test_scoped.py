import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy  # noqa: F401 (it brings a BLAS to limit)
import pytest
from SimpleITK import ProcessObject
from threadpoolctl import threadpool_info

from carotid_tf.engine import runtime
from carotid_tf.engine.scoped import scoped_settings


def threads_now():
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return blas | {ProcessObject.GetGlobalDefaultNumberOfThreads()}


def test_importing_training_and_exporting_leave_the_host_as_it_was(tmp_path):
    ours = {
        *runtime.OWN_ENVIRONMENT,
        *runtime.THREAD_VARIABLES,
    }  # Other tests run the command in this process.
    plain = {name: value for name, value in os.environ.items() if name not in ours}
    output = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("host.py"), tmp_path], env=plain
    )
    assert json.loads(output) == []


def test_threads_limit_calls_that_overlap_and_fail_and_no_longer(monkeypatch):
    monkeypatch.setattr(runtime, "_owned", threading.Event())
    begun, ended = threading.Event(), threading.Event()

    @scoped_settings
    def second(threads):
        during = threads_now()
        begun.set()
        ended.wait(30)
        raise ValueError(during)

    @scoped_settings
    def first(pool, threads=None):
        later = pool.submit(second, 1)
        begun.wait(30)
        return later

    with ThreadPoolExecutor(1) as pool:
        before, later = threads_now(), first(pool, threads=1)
        ended.set()
        with pytest.raises(ValueError, match=r"^\{1\}$"):
            later.result()
        assert threads_now() == before
