"""One fault of a web server is one cause, and two are two."""

from healthcheck.config import Settings
from healthcheck.demo.pki import self_signed
from healthcheck.demo.web import Site, redirect
from healthcheck.model.finding import Finding, Level
from healthcheck.services.catalogue import catalogue
from tests.engine.collect.web.support import BOTH, causes

WORDS = catalogue(Settings())


def test_a_servers_default_certificate_is_one_cause(lab):
    site = lab.site(BOTH)
    site.tls = self_signed("localhost").context()
    result = lab.examine(site.name)
    assert causes(result) == [("untrusted-certificate", site.address)]
    assert f"-host {site.address} " in WORDS.command(result.causes[0], result)


def test_one_hosts_certificate_does_not_hide_anothers(lab):
    site = lab.site(BOTH)
    site.tls = lab.ca.issue(f"www.{site.name}", days=(-90, -1)).context()
    lab.web.sites[site.name] = Site(site.http, site.https, tls=self_signed(site.name).context())
    found = {cause for cause, _ in causes(lab.examine(site.name))}
    assert found == {"expired-certificate", "untrusted-certificate"}


def test_a_redirect_to_the_sites_own_closed_port_is_the_lack_of_https(lab):
    site = lab.site(https=False)
    assert causes(lab.examine(site.name)) == [("no-https", site.address)]
    site.http = {"*": redirect(f"https://{site.name}/")}
    assert causes(lab.examine(site.name)) == [("no-https", site.address)]
    site.http = {"*": redirect("https://nowhere.host.test/")}
    assert {cause for cause, _ in causes(lab.examine(site.name))} == {"no-https", "broken-redirect"}


def test_a_reason_is_shown_in_words_whether_stored_as_a_code_or_as_prose():
    def sentence(reason):
        return WORDS.sentence(
            Finding(Level.WARNING, "web02", "WEB_NO_HTTPS", {"host": "a.test", "reason": reason})
        )

    assert sentence("tls-failed?error=X") == "a.test serves HTTP, but not HTTPS: the TLS handshake fails (X)."
    assert sentence("does not answer") == "a.test serves HTTP, but not HTTPS: does not answer."


def test_a_redirect_to_a_www_without_a_server_is_one_cause(lab):
    site = lab.site("@ A {address}\nwww A 127.81.0.1")
    site.http = site.https = {"*": redirect(f"https://www.{site.name}/")}
    result = lab.examine(site.name)
    assert causes(result) == [("no-web-server", "127.81.0.1")]
    assert result.causes[0].level == Level.ERROR


def test_the_operator_is_the_network_where_that_is_known(lab):
    site = lab.site(https=False)
    lab.tree.host(f"machine.{site.name}", site.address, asn=64501)
    assert causes(lab.examine(site.name)) == [("no-https", "AS64501")]
