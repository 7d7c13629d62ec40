import pickle
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from serving.loopback import Loopback, Refusal

from carotid_tf.api.models import open_model
from carotid_tf.api.segment import segment
from carotid_tf.cli.main import main
from carotid_tf.errors import CarotidError
from carotid_tf.ica.model import CarotidModel
from carotid_tf.ica.workflow import WORKFLOW
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.serving import client, rest

HEAD = np.random.default_rng(0).normal(500, 100, (30, 41, 25)).astype(np.float32)
connect = partial(client.connect, workflow=WORKFLOW)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES_S", (0, 0, 0))


@pytest.fixture
def server(random_export):
    with Loopback({1: random_export, 2: random_export}) as server:
        yield server


@pytest.fixture(params=["rest", "grpc"])
def url(request, server):
    return server.urls[request.param]


@pytest.fixture
def scan(tmp_path):
    write_volume(Scan(HEAD, np.eye(4)), tmp_path / "Jane Doe.nii")
    return tmp_path / "Jane Doe.nii"


@pytest.fixture(scope="module")
def expected(random_run):
    return CarotidModel(random_run)(HEAD)


def failure(scan, url):
    """What the command says, after checking that it failed in good order and wrote nothing."""
    out = scan.parent / "out"
    result = CliRunner().invoke(main, ["segment", str(scan), "-o", str(out), "--server", url])
    assert (result.exit_code, type(result.exception), result.stdout) == (1, SystemExit, "")
    assert not list(out.glob("[!.]*"))  # The failure itself is noted in a hidden folder.
    assert f"server {url}: " in result.stderr
    return result.stderr


def refusing(server, status, times=99):
    """Have the server refuse so many heads. The list that is returned counts the requests."""
    asked = []

    def meddle(outputs):
        asked.append(status)
        if len(asked) <= times:
            raise Refusal(status, "the GPU is\n on \x1b[31m fire")
        return outputs

    server.meddle = meddle
    return asked


def test_a_copy_of_the_client_gives_the_runs_window_from_several_threads(url, random_run, expected):
    finder = pickle.loads(pickle.dumps(connect(url)))
    assert (finder.identity, finder.constants.mask_level) == (random_run.identity(), 0.3)
    with ThreadPoolExecutor(2) as pool:
        for window, corner in pool.map(finder, [HEAD, np.asfortranarray(HEAD)]):
            np.testing.assert_allclose(window, expected[0], atol=1e-5)
            np.testing.assert_array_equal(corner, expected[1])


def test_a_run_its_export_and_a_server_offer_the_same_networks(url, random_run, random_export):
    batch = np.random.default_rng(0).random((2, 9, 12, 7, 1))
    models = [open_model(WORKFLOW, random_run.path), open_model(WORKFLOW, random_export), connect(url)]
    expected = CarotidModel(random_run).predict("locator", batch)
    for model in models:
        assert model.networks == ("slices", "locator")
        np.testing.assert_allclose(model.predict("locator", batch), expected, atol=1e-6)
        with pytest.raises(CarotidError, match="no network called student, but slices, locator"):
            model.predict("student", batch)


def test_only_voxels_are_sent(server, url, scan):
    segment(scan, scan.parent / "out", server=url)
    _, _, inputs = server.last_request
    assert set(inputs) == {"head_bytes", "head_shape"}
    voxels = np.frombuffer(inputs["head_bytes"].item(), np.uint8).reshape(inputs["head_shape"][0])
    assert np.corrcoef(voxels.ravel(), HEAD.ravel())[0, 1] > 0.99


def test_a_proxy_in_the_environment_is_not_used(url, monkeypatch):
    with answering(b"HTTP/1.1 403 Forbidden\r\n\r\n") as proxy:
        for name in ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert connect(url).version == 2


def test_the_client_keeps_to_the_newest_version_that_was_available(server, url):
    server.states[2] = "LOADING", ""
    finder = connect(url)
    server.states[2] = "AVAILABLE", ""
    finder(HEAD)
    assert server.last_request[0] == 1
    assert connect(url + "/").version == 2
    assert connect(url + "/v1/models/carotid/versions/1").version == 1
    server.states[1] = "END", ""
    with pytest.raises(CarotidError, match="Servable not found"):
        finder(HEAD)


def test_a_missing_model_or_version_is_named(server, url, scan):
    assert "Could not find any versions of model heart" in failure(scan, url + "/heart")
    server.states[2] = "END", "Op type not registered"
    message = failure(scan, url + "/carotid/versions/2")
    assert "no version 2 available: 1 is AVAILABLE, 2 is END Op type not registered" in message


def test_a_server_that_is_down(server, url, scan):
    server.stop()
    assert "cannot be reached" in failure(scan, url)


def test_a_slow_server_is_asked_once(server, url, scan, monkeypatch):
    finder, asked, released = connect(url), [], threading.Event()
    finder.timeout_s = 0.5
    monkeypatch.setattr(client, "connect", lambda *_: finder)
    monkeypatch.setattr(server, "predict", lambda *_: (asked.append(1), released.wait(), {})[-1])
    try:
        assert "no answer within 0.5 s" in failure(scan, url)
    finally:
        released.set()
    assert len(asked) <= 1


def test_a_busy_server_is_asked_again(server, url, expected):
    refusing(server, "UNAVAILABLE", times=3)
    np.testing.assert_allclose(connect(url)(HEAD)[0], expected[0], atol=1e-5)


@pytest.mark.parametrize(("status", "tries"), [("UNAVAILABLE", 4), ("INTERNAL", 1), ("DEADLINE_EXCEEDED", 1)])
def test_the_servers_own_error_is_shown_after_a_bounded_number_of_tries(server, url, scan, status, tries):
    asked = refusing(server, status)
    assert "the GPU is on [31m fire" in failure(scan, url)
    assert len(asked) == tries


def test_a_server_that_keeps_failing_is_left_alone_for_a_while(server, monkeypatch):
    finder, asked = connect(server.urls["rest"]), refusing(server, "UNAVAILABLE", times=12)
    for message in ["503"] * 3 + ["was not asked"] * 2:
        with pytest.raises(CarotidError, match=message):
            finder(HEAD)
    assert len(asked) == 12
    monkeypatch.setattr(client, "REST_S", 0)
    assert finder(HEAD)[0].any()


def filled(value):
    return np.array([np.full(48 * 32 * 27, value, "<f4").tobytes()], object)


@pytest.mark.parametrize(
    "garbage",
    [
        {"window_bytes": np.array([b"cut short"], object)},
        {"window_bytes": np.zeros((1, 3), np.float32)},
        {"window_bytes": filled(np.nan)},
        {"window_bytes": filled(7)},
        {"window_bytes": np.array([b""], object), "window_shape": np.zeros((1, 3), np.int32)},
        {"window_shape": np.int32([[48, 32 * 27]])},
        {"corner": np.float32([[np.nan, 0, 0]])},
        {"corner": np.zeros((2, 3), np.int32)},
    ],
)
def test_a_garbled_window_is_refused(server, url, scan, garbage):
    server.meddle = lambda outputs: outputs | garbage
    assert "its answer" in failure(scan, url)


def test_a_model_from_elsewhere_is_refused(server, url, scan, monkeypatch):
    wall = np.array([b'{"format": 1, "workflow": "wall"}'], object)
    for outputs, message in [({"description_bytes": wall}, "wall workflow"), ({"y": np.ones(1)}, "damaged")]:
        monkeypatch.setattr(server, "predict", lambda *_, outputs=outputs: outputs)
        assert message in failure(scan, url)


@contextmanager
def answering(start, drip=b""):
    """A server that answers anything with `start`, and then with `drip` for ever."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.recv(65536)
                self.request.sendall(start)
                while drip:
                    self.request.sendall(drip)
                    time.sleep(0.01)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


OK = b"HTTP/1.1 200 OK\r\n\r\n"


@pytest.mark.parametrize(
    ("start", "drip", "message"),
    [
        (OK + b"<html>Welcome</html>", b"", "is not TF Serving's: b'<html>Welcome"),
        (OK + b"[" * 100_000, b"", "is not TF Serving's"),
        (
            OK + b'{"model_version_status": [{"version": "1", "state": "AVAILABLE"}]}',
            b"",
            "is not TF Serving's",
        ),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", b"", "IncompleteRead"),
        (b"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n", b"", "answered 302"),
        (b"SSH-2.0\r\n", b"", "SSH-2.0"),
        (OK, b" ", "no answer within 0.5 s"),
        (OK, b" " * 2**21, "larger than 1 MiB"),
    ],
    ids=["page", "nested", "no outputs", "cut short", "redirect", "not HTTP", "trickle", "flood"],
)
def test_something_else_on_the_port(scan, monkeypatch, start, drip, message):
    monkeypatch.setattr(client, "STATUS_TIMEOUT_S", 0.5 if drip == b" " else 10)
    monkeypatch.setattr(rest, "LARGEST_MESSAGE_BYTES", 2**20)
    with answering(start, drip) as url:
        assert message in failure(scan, url)


def test_the_wrong_port_of_the_right_server(server, scan):
    assert "cannot be reached" in failure(scan, server.urls["grpc"].replace("grpc", "http"))
    assert "cannot be reached" in failure(scan, server.urls["rest"].replace("http", "grpc"))


def test_a_head_past_the_size_limit_is_not_sent(server):
    finder = connect(server.urls["rest"])
    with pytest.raises(CarotidError, match="but the scan has 125,000,000"):
        finder(np.broadcast_to(np.float32(0), (500, 500, 500)))
    assert server.last_request[1] == "about"


@pytest.mark.parametrize(
    "form", ["{}", "ftp://{}", "http://{}/v2/models/a", "http://me:secret@{}", "http://{}9999"]
)
def test_a_malformed_url_shows_the_right_form(server, form):
    with pytest.raises(CarotidError, match="is not like http://HOST:8501"):
        connect(form.format(server.urls["rest"].removeprefix("http://")))


@pytest.mark.parametrize(
    ("given", "asked", "version"),
    [
        ("https://host/v1/models/carotid", "https://host/v1/models/carotid", None),
        ("http://host", "http://host/v1/models/carotid", None),
        ("https://[::1]/v1/models/neck/versions/3", "https://[::1]/v1/models/neck", 3),
    ],
)
def test_http_and_https_need_no_port(given, asked, version):
    assert client._parse(given, "carotid") == (rest.Rest(asked), version)


def test_grpc_needs_a_port():
    with pytest.raises(CarotidError, match="grpc://HOST:8500"):
        client._parse("grpc://host/carotid", "carotid")


def test_grpc_without_its_extra_says_what_to_install(server, monkeypatch):
    monkeypatch.setattr(client, "find_spec", lambda _: None)
    with pytest.raises(CarotidError, match="extra `grpc`"):
        connect(server.urls["grpc"])
