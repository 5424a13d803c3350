"""Requests on one domain's behalf: finding addresses, keeping a connection, following redirects."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Self

from yarl import URL

from healthcheck import doubt
from healthcheck.doubt import Doubt
from healthcheck.engine.collect.hosts import Addresses, addresses_of
from healthcheck.engine.collect.http.client import Client, HttpConnection, TooSlow
from healthcheck.engine.collect.http.connection import CertificateDemanded
from healthcheck.engine.collect.http.reader import HungUp
from healthcheck.engine.collect.http.response import HttpFailed, Response, resolve
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.net.addresses import canonical, is_ipv6
from healthcheck.errors import BadInput, NotMeasured
from healthcheck.model.reason import HostReason, code_of
from healthcheck.model.web_reasons import HttpFailure, HttpReason
from healthcheck.names import normalise

ADDRESSES_TRIED = 2  # of each family


class Browser:
    """An HTTP client for one domain: one request at a time, keeping its last connection until closed.

    `hosts` are addresses that need no lookup. No request begins after `seconds` on the domain's clock.
    """

    def __init__(
        self,
        client: Client,
        zone: Zone,
        hosts: Mapping[str, Addresses] | None = None,
        seconds: float | None = None,
    ) -> None:
        self._client, self._zone, self._hosts = client, zone, dict(hosts or {})
        self._until = zone.budget.elapsed + (seconds or client.settings.web.seconds)
        self._connection: HttpConnection | None = None
        self._seen: dict[URL, Response] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()

    def tab(self) -> Self:
        """A browser with the same memory and deadline, and a connection of its own."""
        tab = copy(self)
        tab._connection = None
        return tab

    def forget(self) -> None:
        self._seen = {}

    async def get(self, url: URL | str, limit: int) -> Response:
        """One request, of which `limit` bytes of body are read. What goes wrong is told in the response."""
        response = Response(URL(url))
        try:
            await self._request(response, limit)
        except HttpFailed as failure:
            response.failure, response.failure_kind = str(failure), failure.kind
            if failure.kind == "broken":
                doubt.note(Doubt.BROKEN)
        except NotMeasured as reason:
            response.unmeasured = self._skipped(reason)
            if isinstance(reason, CertificateDemanded):
                response.turned_away, response.handshake = True, reason.handshake
            elif isinstance(reason, TooSlow):
                response.failure_kind = "silent"
                doubt.note(Doubt.SILENCE)
        return response

    async def follow(self, url: URL, limit: int, *, leave: bool = True) -> list[Response]:
        """Each response along the redirects, none fetched twice. Without `leave`, only those of one origin.

        If the redirects lead nowhere, the last has no status and says why.
        """
        hops: list[Response] = []
        while True:
            if url not in self._seen:
                self._seen[url] = await self.get(url, limit)
            hops.append(response := self._seen[url])
            if not response.is_redirect or response.turned_away:
                return hops
            target = resolve(url, response.headers["Location"])
            if target is None:
                return [*hops, _dead_end(url, HttpFailure.BAD_REDIRECT)]
            if any(target == earlier.url for earlier in hops):
                if any("Set-Cookie" in earlier.headers for earlier in hops):
                    return [*hops, Response(target, unmeasured=HttpReason.NEEDS_COOKIES)]
                return [*hops, _dead_end(target, HttpFailure.REDIRECT_LOOP)]
            if len(hops) > self._client.settings.web.redirects:
                return [*hops, Response(target, unmeasured=HttpReason.TOO_MANY_REDIRECTS)]
            if not leave and target.origin() != url.origin():
                return hops
            url = target

    async def _request(self, response: Response, limit: int) -> None:
        if self._zone.budget.elapsed > self._until:
            raise NotMeasured(HttpReason.OUT_OF_TIME)
        origin, connection = response.url.origin(), self._connection
        if connection and connection.origin == origin and connection.reusable:
            with self._zone.budget:
                await self._client.dialer.turn(connection.link.address)
            response.ip, response.handshake = connection.link.address, connection.handshake
            try:
                return await self._client.request(connection, response, limit)
            except HungUp:
                pass
        self._hang_up()
        port = self._client.port_of(origin)
        async with self._client.controls.first_exchange(response, port, self._zone.budget):
            connection = self._connection = await self._open(origin, response)
            response.ip, response.handshake = connection.link.address, connection.handshake
            return await self._client.request(connection, response, limit)

    async def _open(self, origin: URL, response: Response) -> HttpConnection:
        """Connect to the first address that works. If none does, their fault outweighs our own trouble."""
        host, addresses = await self._locate(origin)
        errors: list[HttpFailed | NotMeasured] = []
        for address in addresses:
            try:
                return await self._client.open(origin, host, address, self._zone.budget)
            except CertificateDemanded:
                response.ip = address
                raise
            except HttpFailed as failure:
                response.ip = response.ip or address
                errors.append(failure)
            except NotMeasured as reason:
                self._skipped(reason)
                errors.append(reason)
        raise min(errors, key=lambda error: isinstance(error, NotMeasured))

    async def _locate(self, origin: URL) -> tuple[str, Sequence[str]]:
        host = origin.raw_host or ""
        try:
            if is_ipv6(host) or host.rpartition(".")[2].isdigit():
                return host, [canonical(host)]
            host = normalise(host)
        except BadInput:
            raise NotMeasured(HttpReason.ODD_HOST) from None
        if refusal := self._client.network.policy.name_refusal(host):
            raise NotMeasured(refusal)
        if host not in self._hosts:
            self._hosts[host] = await addresses_of(self._zone, host)
        found = self._hosts[host]
        if found.absent:
            raise HttpFailed(HttpFailure.NO_ADDRESS, "no-address")
        if not found.known:
            raise NotMeasured(found.failure)
        return host, (found.ipv4 or ())[:ADDRESSES_TRIED] + (found.ipv6 or ())[:ADDRESSES_TRIED]

    def _skipped(self, reason: NotMeasured) -> str:
        if code_of(str(reason)) in (HostReason.NOT_ALLOWED, HostReason.OPTED_OUT):
            self._zone.skipped.add(str(reason))
        return str(reason)

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.link.close()
            self._connection = None


def _dead_end(url: URL, failure: str) -> Response:
    return Response(url, failure=failure, failure_kind="redirect")
