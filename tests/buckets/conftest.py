import pytest
from s3_server import S3Server


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = S3Server(tmp_path / "server")
    for name, value in {**server.environment, "RINGSCRIBE_SPOOL": str(tmp_path / "spool")}.items():
        monkeypatch.setenv(name, value)
    with server:
        yield server
