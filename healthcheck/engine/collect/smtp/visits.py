"""Visits to mail servers, each made once in a run by one process of the fleet."""

import asyncio
from functools import partial

from msgspec import msgpack

from healthcheck import doubt
from healthcheck.cache import Cache
from healthcheck.doubt import Doubt
from healthcheck.engine.collect.certificates import Certificates
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.dialer import Dialer, Failed
from healthcheck.engine.collect.smtp.controls import strips_starttls
from healthcheck.engine.collect.smtp.dialogue import LONGEST_LINE, Dialogue, Visit, our_name
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.mail_reasons import SmtpReason
from healthcheck.model.reason import HostReason

KEPT_VISITS = 20_000  # of some 4 kB each
RUN_SECONDS = 7 * 86_400
BRIEFLY = 60  # for what says more about this host than about the server, and outside a run
STARTTLS_SECONDS = 300  # for which a handshake, or a control, shows whether STARTTLS gets through


class SmtpVisits(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self._dialer, self._certificates = services.get(Dialer), services.get(Certificates)
        self._port = self.settings.smtp.port
        self._visits: Cache[tuple[int, str], Visit] = Cache(KEPT_VISITS)
        self._unmeasured: Cache[tuple[int, str, int], Visit] = Cache(KEPT_VISITS)  # until our next outage
        self._stripped: Cache[bool, bool] = Cache(2)  # by whether it is IPv6

    async def visit(self, testrun: int, address: str, number: int, name: str) -> Visit:
        """The run's visit of that number to the address. It is made under `name` unless it has been made."""
        key = f"smtp/{address}/{number}"
        return self._visits.get((testrun, key)) or await self._unmeasured.once(
            (testrun, key, self.network.monitor.outages), partial(self._attempt, testrun, key, address, name)
        )

    async def _attempt(self, testrun: int, key: str, address: str, name: str) -> tuple[Visit, float]:
        """A visit that was already under way began before our last outage, so its failure is not kept."""
        own = False

        async def share() -> tuple[Visit, float]:
            nonlocal own
            own = True
            return await self._share(testrun, key, address, name)

        while True:
            try:
                return await self._visits.once((testrun, key), share), 0
            except NotMeasured as reason:
                if own:
                    return Visit(name, unmeasured=str(reason)), BRIEFLY

    async def _share(self, testrun: int, key: str, address: str, name: str) -> tuple[Visit, float]:
        async def encoded() -> bytes:
            return msgpack.encode(await self._make(address, name))

        made = await (self.services.visits.once(testrun, key, encoded) if self.services.visits else encoded())
        return msgpack.decode(made, type=Visit), RUN_SECONDS if testrun else BRIEFLY

    async def _make(self, address: str, name: str) -> Visit:
        """Visit a server. Raises NotMeasured where another host, or this one later, may do better."""
        visit = Visit(name)

        def genuine() -> bool:
            return visit.handshake is not None and self._certificates.proves(visit.handshake.chain, name)

        async with self._dialer.on_sound_paths():
            try:
                async with self._dialer.streams(
                    name, address, self._port, limit=LONGEST_LINE, genuine=genuine
                ) as streams:
                    await self._talk(*streams, visit)
            except Failed as failure:
                visit.unreachable = str(failure)
            if visit.interrupted:
                await self.network.root_controls.confirm(address)
        ipv6 = is_ipv6(address)
        if visit.handshake and not self._stripped.get(ipv6):
            self._stripped.put(ipv6, False, STARTTLS_SECONDS)
        elif visit.starttls is False and await self._stripped.once(ipv6, partial(self._test_starttls, ipv6)):
            raise NotMeasured(HostReason.STARTTLS_STRIPPED)
        return visit

    async def _test_starttls(self, ipv6: bool) -> tuple[bool, float]:
        return await strips_starttls(await self._dialer.egresses.get(ipv6, self._port)), STARTTLS_SECONDS

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, visit: Visit) -> None:
        dialogue = Dialogue(reader, writer, visit)
        try:
            name = our_name(self.settings.smtp.ehlo_name, writer)
            async with self._dialer.timeout(self.settings.smtp.timeout):
                await dialogue.greeting()
                await dialogue.try_starttls(name)
        except NotMeasured as reason:
            visit.unmeasured = str(reason)
        except TimeoutError:
            visit.unmeasured, visit.interrupted = SmtpReason.TOO_SLOW, True
            doubt.note(Doubt.SILENCE)
        except (OSError, EOFError):
            visit.unmeasured, visit.interrupted = SmtpReason.HUNG_UP, True
            doubt.note(Doubt.BROKEN)
