import os
import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from carotid_tf import phantom_head, segment, selftrain
from carotid_tf.engine import model, workers
from carotid_tf.engine.arrays import load_arrays
from carotid_tf.engine.workers import workers_at
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import read_labels

ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes, which are replaced when they die."""
    with LocalCluster(
        n_workers=2, memory_limit=0, scheduler_kwargs={"allowed_failures": 1}, **ON_LOOPBACK
    ) as cluster:
        yield cluster


@pytest.mark.parametrize("threads", [1, 2])
def test_results_come_in_order_and_few_calls_are_handed_out_ahead(threads):
    taken = []
    items = (taken.append(number) or number for number in range(50))
    with workers_at(None, threads) as pool:
        for number, square in enumerate(pool.map(lambda number: number**2, items)):
            assert square == number**2
            assert len(taken) <= number + 2 * threads


def test_a_workers_error_arrives_as_it_was_raised(cluster):
    def refuse(name):
        raise CarotidError(f"{name}: is empty")

    with pytest.raises(CarotidError, match=r"^a: is empty$"), workers_at(cluster.scheduler_address) as pool:
        list(pool.map(refuse, "abc"))


def test_a_call_that_kills_every_worker_fails_alone_or_ends_the_job(cluster):
    with workers_at(cluster.scheduler_address) as pool:
        assert list(pool.map(os._exit, [1], if_fatal=lambda code: f"fatal {code}")) == ["fatal 1"]
    with (
        pytest.raises(CarotidError, match="workers keep dying"),
        workers_at(cluster.scheduler_address) as pool,
    ):
        list(pool.map(os._exit, [1]))


def test_a_scheduler_that_has_no_workers_and_then_goes_away(capsys):
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as empty:

        def items():
            yield 1
            empty.close()

        with pytest.raises(CarotidError, match="went away"), workers_at(empty.scheduler_address) as pool:
            list(pool.map(abs, items()))
    assert "has no workers yet" in capsys.readouterr().err


@pytest.mark.parametrize("protocol", ["tcp", "slurm"])
def test_an_address_without_a_scheduler_is_named(monkeypatch, protocol):
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"{protocol}://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(CarotidError, match=f"scheduler {address}: cannot connect"), workers_at(address):
            pass


def test_without_dask_the_extra_is_named(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(CarotidError, match="extra `cluster`"), workers_at(cluster.scheduler_address):
        pass


@contextmanager
def killing_a_busy_worker(cluster, folder, pattern):
    """Kill one as soon as there is a first result, which is a file in `folder` that fits `pattern`."""
    ended = threading.Event()

    def kill():
        while not ended.wait(0.01):
            busy = [worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing]
            if busy and any(folder.glob(pattern)):
                psutil.Process(cluster.workers[busy[0]].pid).kill()
                return True
        return False

    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill)
        try:
            yield
        finally:
            ended.set()
    assert killed.result()


def test_segment_gives_the_same_masks_although_a_worker_is_killed(cluster, head, local_mask, tmp_path):
    scans = [shutil.copy(head, tmp_path / f"{number}.nii") for number in range(4)]
    with killing_a_busy_worker(cluster, tmp_path, "out/*_dseg.nii.gz"):
        batch = segment(
            [*scans, tmp_path / "lost.nii"], tmp_path / "out", scheduler=cluster.scheduler_address
        )
    assert (list(batch.masks), list(batch.failures)) == (scans, [tmp_path / "lost.nii"])
    for mask in batch.masks.values():
        np.testing.assert_array_equal(read_labels(mask).array, local_mask)
    with Client(cluster, set_as_default=False) as client:
        assert max(client.run(lambda: model._load.cache_info().misses).values()) == 1


def test_selftrain_gives_the_same_model_although_a_worker_is_killed(cluster, tmp_path):
    shrunk = [
        "rounds=1",
        "folds=2",
        "network.widths=[2, 4]",
        "network.slice_size=32",
        "locator.widths=[0, 2]",
    ]
    shrunk += [
        f"{fit}training.{count}=2" for fit in ("", "locator.") for count in ("epochs", "steps_per_epoch")
    ]
    cohort = phantom_head(tmp_path / "cohort", count=2)
    with killing_a_busy_worker(cluster, tmp_path, "spread/round_0/*/weights.npz"):
        selftrain(cohort, tmp_path / "spread", "paper", shrunk, scheduler=cluster.scheduler_address)
    selftrain(cohort, tmp_path / "alone", "paper", shrunk)
    for file in ("model/fold_0.npz", "model/fold_1.npz", "model/locator.npz", "round_0/labels.npz"):
        np.testing.assert_equal(
            load_arrays(tmp_path / "spread" / file), load_arrays(tmp_path / "alone" / file)
        )
