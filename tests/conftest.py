import socket
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from carotid_tf.cli.main import main
from carotid_tf.phantoms.head import simulate_head

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=20)
settings.load_profile("seeded")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("needs the real scans in ../shared/data")
    return REAL_DATA


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Fail any test whose Python code looks up a host other than this machine."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in (None, "", "localhost", "127.0.0.1", "::1"):
            pytest.fail(f"tried to reach {host}")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(scope="session")
def invoke():
    """Run the command in this process. An exception that would reach the user as a traceback is raised."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def phantom():
    """A head that the bundled model was not trained on."""
    return simulate_head(100)


@pytest.fixture(scope="session")
def plain_phantom():
    """Another, on which it raises no flag. It is unsure of the top of `phantom`'s left artery."""
    return simulate_head(0)
