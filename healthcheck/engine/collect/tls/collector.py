"""Fills in `sslscan_web`: the survey's handshakes, and what else the server would accept."""

from collections.abc import Collection
from contextlib import suppress

from healthcheck.engine.collect.dialer import Failed
from healthcheck.engine.collect.handshake import VERSIONS, Chain
from healthcheck.engine.collect.http import Response
from healthcheck.engine.collect.tls import hello
from healthcheck.engine.collect.web.survey import Survey, SurveyCollector
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import TlsScan
from healthcheck.model.web_reasons import TlsReason

LONGEST_ANSWER = 4096


class TlsCollector(SurveyCollector):
    async def collect(self, zone: Zone, result: Result) -> None:
        survey = await zone.get(self.surveyor.survey)
        unseen = _why_unseen(survey)
        hosts = sum(bool(site.https[0].handshake) for site in survey.sites)
        if not hosts:
            if unseen:
                raise NotMeasured(unseen)
            return
        distinct: dict[tuple[str, str, Chain], Response] = {}
        for response in survey.secured():
            if shake := response.handshake:
                distinct.setdefault((response.host, shake.version, shake.chain), response)
        scans = [self._scan(survey, response) for response in distinct.values()]
        for scan in {scan.ip: scan for scan in reversed(scans[:hosts])}.values():
            for aspect, probe in ("versions", self._probe_versions), ("ciphers", self._probe_ciphers):
                try:
                    await probe(zone, scan)
                except NotMeasured as why:
                    scan.unmeasured[aspect] = str(why)
        for scan in scans[hosts:]:
            scan.issuers = []
        main = scans[0]
        main.apex, main.others = scans[1] if hosts > 1 else None, scans[hosts:]
        if unseen:
            main.unmeasured["handshakes"] = unseen
        result.sslscan_web = main

    def _scan(self, survey: Survey, first: Response) -> TlsScan:
        trust = survey.trust(first)
        assert first.handshake and trust
        version, cipher, chain = first.handshake
        scan = TlsScan(
            first.host, first.ip, version, trust.certificate, cipher, chain_incomplete=trust.incomplete
        )
        if trust.unmeasured:
            scan.unmeasured["certificate"] = trust.unmeasured
        for issuer in chain[1:]:
            with suppress(NotMeasured):
                scan.issuers.append(self.surveyor.verifier.certificates.describe((issuer,)))
        return scan

    async def _probe_versions(self, zone: Zone, scan: TlsScan) -> None:
        """Find the obsolete versions. A server answers with its newest, up to the one offered."""
        newest = hello.TLS11
        while newest >= hello.SSL3:
            choice = await self._offer(zone, scan, newest, hello.OLD_SUITES)
            if not choice or not hello.SSL3 <= choice.version <= newest:
                break
            scan.obsolete_versions.append(VERSIONS[choice.version])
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
        """The server's choice from our hello, or None if it refuses, which some do by hanging up."""
        dialer, web, received = self.surveyor.client.dialer, self.settings.web, b""
        try:
            async with (
                dialer.streams(scan.name, scan.ip or "", web.https_port, zone.budget) as (reader, writer),
                dialer.timeout(web.timeout),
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
        raise NotMeasured(TlsReason.OFFER_UNANSWERED)


def _why_unseen(survey: Survey) -> str | None:
    """Why a handshake that a visitor may meet is missing. A refusal is an answer, and silence is not."""
    for site in survey.sites:
        for hop in *site.https, *site.http:
            if hop.url.scheme == "https" and not hop.handshake:
                if hop.failure and hop.failure_kind == "silent":
                    return hop.failure
                if hop.unmeasured and (hop is site.https[0] or hop.failure_kind):
                    return hop.unmeasured
        for other in site.comparisons:
            first = other.hops[0]
            if first.url.scheme == "https" and not first.handshake and first.failure_kind == "silent":
                return first.unmeasured or first.failure
    return None
