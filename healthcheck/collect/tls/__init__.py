"""The `sslscan_web` section: the web collector's handshake, and what else the server would accept."""

from collections.abc import Collection
from contextlib import suppress

from healthcheck.collect.dialer import Failed
from healthcheck.collect.tls import hello
from healthcheck.collect.web.visitor import Site, VisitingCollector
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import TlsScan
from healthcheck.zone.zone import Zone

LONGEST_ANSWER = 4096


class TlsCollector(VisitingCollector):
    async def collect(self, zone: Zone, result: Result) -> None:
        sites, _ = await zone.get_in_task(self.visitor.survey)
        scans = [self._scan(site) for site in sites if site.trust]
        if not scans:
            for site in sites:
                if reason := site.https[0].unmeasured:
                    raise NotMeasured(reason)
            return
        scan, *others = scans
        scan.apex = others[0] if others else None
        for aspect, probe in ("versions", self._probe_versions), ("ciphers", self._probe_ciphers):
            try:
                await probe(zone, scan)
            except NotMeasured as why:
                scan.unmeasured[aspect] = str(why)
        result.sslscan_web = scan

    def _scan(self, site: Site) -> TlsScan:
        first, trust = site.https[0], site.trust
        assert first.handshake and trust
        version, cipher, chain = first.handshake
        scan = TlsScan(
            site.name, first.ip, version, trust.certificate, cipher, chain_incomplete=trust.incomplete
        )
        if trust.unmeasured:
            scan.unmeasured["certificate"] = trust.unmeasured
        for issuer in chain[1:]:
            with suppress(NotMeasured):
                scan.issuers.append(self.visitor.certificates.describe((issuer,)))
        return scan

    async def _probe_versions(self, zone: Zone, scan: TlsScan) -> None:
        """A server answers with the newest version that it has, up to the one offered."""
        newest = hello.TLS11
        while newest >= hello.SSL3:
            choice = await self._offer(zone, scan, newest, hello.OLD_SUITES)
            if not choice or not hello.SSL3 <= choice.version <= newest:
                break
            scan.obsolete_versions.append(hello.VERSIONS[choice.version])
            newest = choice.version - 1

    async def _probe_ciphers(self, zone: Zone, scan: TlsScan) -> None:
        offered = hello.KIND_OF_SUITE
        while offered:
            choice = await self._offer(zone, scan, hello.TLS12, offered)
            if not choice or choice.suite not in offered:
                break
            scan.weak_ciphers.append(accepted := offered[choice.suite])
            offered = {suite: kind for suite, kind in offered.items() if kind != accepted}

    async def _offer(
        self, zone: Zone, scan: TlsScan, version: int, suites: Collection[int]
    ) -> hello.Choice | None:
        """None is a refusal, which some servers give by hanging up."""
        dialer, web, received = self.visitor.client.dialer, self.settings.web, b""
        try:
            async with (
                dialer.streams(scan.name, scan.ip or "", web.https_port, zone.budget) as (reader, writer),
                dialer.patience(web.timeout),
            ):
                writer.write(hello.client_hello(scan.name, version, suites))
                while len(received) < LONGEST_ANSWER:
                    if not (more := await reader.read(LONGEST_ANSWER)):
                        return None
                    received += more
                    with suppress(EOFError):
                        return hello.choice_in(received)
        except ConnectionError:
            return None
        except (Failed, OSError, ValueError):
            pass
        raise NotMeasured("the server neither accepted nor refused our offer")


COLLECTOR = TlsCollector
