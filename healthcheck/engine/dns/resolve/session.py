"""The questions of one domain, or of one shared lookup. Each is put to an address only once."""

import asyncio
from collections.abc import Callable, Iterable

from healthcheck import doubt
from healthcheck.doubt import Doubt
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.exchange import Inquiry, wake
from healthcheck.engine.dns.resolve.transport import Transport
from healthcheck.engine.dns.resolve.udp import SHORTEST_WAIT
from healthcheck.engine.dns.wire.query import Question
from healthcheck.engine.dns.wire.reply import SILENCE, Reply
from healthcheck.errors import NotMeasured


class Session:
    def __init__(self, transport: Transport, budget: Budget, probe: bool = False) -> None:
        self.transport = transport
        self.budget = budget
        self.dead: set[str] = set()  # addresses that are asked nothing more over UDP
        self._probe = probe
        self._inquiries: dict[Question, Inquiry] = {}
        self._parsed: dict[bytes, Reply] = {}
        self._loop = asyncio.get_running_loop()

    def send(self, question: Question, addresses: frozenset[str]) -> Inquiry:
        inquiry = self._inquiries.get(question)
        if inquiry is None:
            inquiry = self._inquiries[question] = Inquiry(question, self.budget, self._parsed, self._probe)
        asked = inquiry.asked
        if new := addresses - asked if asked else addresses:
            self.budget.spend(len(new))
            inquiry.asked = asked | new if asked else new
            if self.dead and not question.tcp:
                inquiry.replies.update(dict.fromkeys(new & self.dead, SILENCE))
                new -= self.dead
            self.transport.send(inquiry, new)
        return inquiry

    def settled(self, inquiry: Inquiry) -> asyncio.Future[None]:
        """Await this if the inquiry has anything pending."""
        future: asyncio.Future[None] = self._loop.create_future()
        inquiry.waiters.append(future)
        return future

    async def race(
        self, attempts: Iterable[tuple[Question, str]], usable: Callable[[Reply], bool]
    ) -> Reply | None:
        """The first usable reply. Each attempt starts when those before it have failed or are slow.

        Raises NotMeasured if there is none, and some address could not be asked.
        """
        started: list[tuple[Inquiry, str]] = []
        untried = iter(attempts)
        while True:
            waiting = []
            for inquiry, address in started:
                if (reply := inquiry.replies.get(address)) is None:
                    if address not in inquiry.unmeasured:
                        waiting.append(inquiry)
                elif usable(reply):
                    return reply
            if attempt := next(untried, None):
                question, address = attempt
                inquiry = self.send(question, frozenset([address]))
                started.append((inquiry, address))
                if address not in inquiry.replies and address not in inquiry.unmeasured:
                    await self._news(
                        [inquiry, *waiting], SHORTEST_WAIT + 2 * self.transport.peer(address).round_trip
                    )
            elif waiting:
                await self._news(waiting, None)
            else:
                break
        replies = [inquiry.replies[address] for inquiry, address in started if address in inquiry.replies]
        if replies and not self._probe:
            doubt.note(Doubt.SILENCE if SILENCE in replies else Doubt.UPSTREAM)
        for inquiry, address in started:
            if address in inquiry.unmeasured:
                raise NotMeasured(inquiry.unmeasured[address])
        return None

    def close(self) -> None:
        for inquiry in self._inquiries.values():
            inquiry.abandoned = True

    async def _news(self, inquiries: list[Inquiry], patience: float | None) -> None:
        future: asyncio.Future[None] = self._loop.create_future()
        for inquiry in inquiries:
            inquiry.watched = True
            inquiry.waiters.append(future)
        timer = self._loop.call_later(patience, wake, [future]) if patience else None
        await future
        if timer:
            timer.cancel()
