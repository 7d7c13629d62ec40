import pytest
from pet.studies import Study


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return Study.within(tmp_path_factory.mktemp("study"))


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes as long as all the rest."""
    monkeypatch.setattr("carotid_tf.report.idif.write_idif_report", lambda *_: None)
