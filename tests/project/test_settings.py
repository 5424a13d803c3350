import pytest

from healthcheck.config import load
from healthcheck.errors import BadInput


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "c.yaml").write_text("net: {rate: 1, contact: me@a.test}\ndns: {tries: 1}\n")
    monkeypatch.setenv("HEALTHCHECK_NET__RATE", "2")
    monkeypatch.setenv("HEALTHCHECK_DNS__TRIES", "2")
    settings = load(str(tmp_path / "c.yaml"), {"net.rate": 3})
    assert (settings.net.contact, settings.dns.tries, settings.net.rate) == ("me@a.test", 2, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("net: {rat: 1}", "unknown setting net.rat; did you mean net.rate"),
        ("nett: {rate: 1}", "unknown setting nett"),
        ("net: {rate: fast}", "setting net.rate"),
        ("dns: {tries: 0}", "setting dns.tries"),
        ("net: 5", "is a section"),
        ("store:\n  url: 'http://admin:secret@", "is not valid YAML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(BadInput, match=cause) as raised:
        load(str(tmp_path / "c.yaml"))
    assert "secret" not in str(raised.value)
