import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from healthcheck.config import load
from healthcheck.config.crawl import Daemon
from healthcheck.crawl.daemon.supervisor import EXIT_SECONDS

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_in_the_units():
    units = "healthcheck.service", "healthcheck-enqueue@se.service", "healthcheck-enqueue@se.timer"
    paths = [ROOT / "systemd" / unit for unit in units]
    done = subprocess.run(["systemd-analyze", "verify", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "healthcheck" not in done.stderr


def test_systemd_and_compose_leave_time_for_the_drain():
    for file, setting in (
        ("systemd/healthcheck.service", "TimeoutStopSec="),
        ("compose.yaml", "stop_grace_period: "),
    ):
        (seconds,) = re.findall(rf"{setting}(\d+)", (ROOT / file).read_text())
        assert int(seconds) > Daemon().drain + EXIT_SECONDS


def test_compose_has_no_default_password_and_gives_valid_settings(monkeypatch):
    text = (ROOT / "compose.yaml").read_text()
    assert set(re.findall(r"\$\{\w+_PASSWORD(..)", text)) == {":?"}
    text = re.sub(r"\$\{\w+:(?:-([^}]*)|\?[^}]*)\}", lambda match: match[1] or "secret", text)
    for name, value in yaml.safe_load(text)["services"]["daemon"]["environment"].items():
        monkeypatch.setenv(name, str(value))
    settings = load()
    assert settings.store.url == "http://admin:secret@127.0.0.1:5984"
    assert settings.redis.url == "redis://:secret@127.0.0.1:6379/0"


def test_services_can_write_their_data_folder_where_tables_are_cached():
    for unit in (ROOT / "systemd").glob("*.service"):
        assert {"XDG_DATA_HOME=%S", "StateDirectory=healthcheck"} <= set(unit.read_text().split())
    (folder,) = re.findall(r"XDG_DATA_HOME=(\S+)", (ROOT / "Dockerfile").read_text())
    daemon = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["daemon"]
    assert {folder, "/tmp"} <= {volume.rpartition(":")[2] for volume in daemon["volumes"]}
