"""A device on our side that cuts or decrypts connections gets no site blamed."""

import asyncio

import pytest

from healthcheck.crawl import doctor
from healthcheck.demo.pki import Authority
from healthcheck.engine.collect.egress import BLOCKED_AFTER
from healthcheck.errors import NetworkLost
from tests.engine.collect.web.support import faults


def cut(lab):
    """A site as it seems from behind a firewall that resets each connection at its first bytes."""
    name, address = lab.domain(http=False, https=False)
    for port in lab.web.http_port, lab.web.https_port:
        lab.serve(address, port, lambda _reader, writer: writer.transport.abort())
    return name


async def warnings_of_doctor(lab, settings):
    found = await doctor.of_network(lab.tree.settings(lab.values(settings)))
    return " ".join(each.detail for each in found if each.verdict == "warning")


@pytest.mark.parametrize("control_is_cut", [False, True])
def test_a_hang_up_is_a_fault_only_if_the_control_replies(lab, control_is_cut):
    settings = {"net.web_controls": [cut(lab) if control_is_cut else lab.site().name]}
    result = lab.examine(cut(lab), settings=settings)
    assert result.impact.web == (None if control_is_cut else "down")
    assert bool(faults(result)) != control_is_cut
    assert ("none replies" in asyncio.run(warnings_of_doctor(lab, settings))) == control_is_cut


@pytest.mark.parametrize(("sound_sites", "impact"), [(0, None), (1, "down")])
async def test_without_a_control_many_hang_ups_are_ours_unless_a_site_replies(lab, sound_sites, impact):
    sound, broken = [lab.site().name for _ in range(sound_sites)], [cut(lab) for _ in range(BLOCKED_AFTER)]
    async with lab.gatherer() as gatherer:
        for name in sound + broken:
            try:
                result = await gatherer.gather(name, 1, ("web",))
            except NetworkLost:  # it is handed back, as those in flight are
                result = await gatherer.gather(name, 1, ("web",))
    assert result.impact.web == impact


@pytest.mark.parametrize("decrypted", [False, True])
def test_an_untrusted_certificate_is_a_fault_only_if_the_controls_is_trusted(lab, monkeypatch, decrypted):
    if not decrypted:  # otherwise the lab's authority is the proxy's
        monkeypatch.setattr("certifi.where", lambda: str(lab.ca_file))
    site, settings = lab.site(), {"net.web_controls": [lab.site().name], "tls.ca_file": None}
    site.tls = Authority("Another").issue(site.name).context()
    result = lab.examine(site.name, settings=settings)
    assert ("CERT_UNTRUSTED" in faults(result)) != decrypted
    assert (result.impact.web is None) == decrypted
    assert ("replaces servers' certificates" in asyncio.run(warnings_of_doctor(lab, settings))) == decrypted
