"""The questions of one domain, or of one shared lookup. Each is put to an address only once."""

import asyncio
from collections.abc import Callable, Iterable, Mapping

from healthcheck import doubt
from healthcheck.doubt import Doubt
from healthcheck.engine.dns.resolve.budget import Budget
from healthcheck.engine.dns.resolve.exchange import Inquiry
from healthcheck.engine.dns.resolve.transport import Transport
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
        self._stand_ins: dict[Question, Mapping[str, Reply]] = {}
        self._parsed: dict[bytes, Reply] = {}
        self._loop = asyncio.get_running_loop()

    def send(self, question: Question, addresses: frozenset[str]) -> Inquiry:
        inquiry = self._inquiries.get(question)
        if inquiry is None:
            inquiry = self._inquiries[question] = Inquiry(question, self.budget, self._parsed, self._probe)
        asked = inquiry.asked
        if new := addresses - asked if asked else addresses:
            known = self._stand_ins.get(question)
            if known and not asked and known.keys() == new:
                inquiry.asked, inquiry.replies = new, dict(known)
                return inquiry
            unknown = new.difference(known) if known else new
            self.budget.spend(len(unknown))
            inquiry.asked = asked | new if asked else new
            if known:
                inquiry.replies.update({address: known[address] for address in new - unknown})
                new = unknown
            if self.dead and not question.tcp:
                inquiry.replies.update(dict.fromkeys(new & self.dead, SILENCE))
                new -= self.dead
            self.transport.send(inquiry, new)
        return inquiry

    def stand_in(self, question: Question, replies: Mapping[str, Reply]) -> None:
        """Let these replies answer the question for their addresses, if it is put to them later."""
        self._stand_ins[question] = replies

    async def replies(self, inquiry: Inquiry) -> dict[str, Reply]:
        """The replies by address, once all are in. No doubt is noted, so no verdict may rest on a failure."""
        while inquiry.pending:
            await self.settled(inquiry)
        return inquiry.replies

    def settled(self, inquiry: Inquiry) -> asyncio.Future[None]:
        """Await this if the inquiry has anything pending."""
        future: asyncio.Future[None] = self._loop.create_future()
        inquiry.waiters.append(future)
        return future

    async def race(
        self, attempts: Iterable[tuple[Question, str]], usable: Callable[[Reply], bool]
    ) -> Reply | None:
        """The first usable reply. Each attempt starts when those before it have failed or are late.

        An attempt that waits in our own rate limiter is not late.
        Raises NotMeasured if there is none, and some address could not be asked.
        """
        started: list[tuple[Inquiry, str]] = []
        untried = iter(attempts)
        while True:
            waiting, hopeful = [], False
            for inquiry, address in started:
                if (reply := inquiry.replies.get(address)) is None:
                    if address not in inquiry.unmeasured:
                        waiting.append(inquiry)
                        hopeful = address not in inquiry.late
                elif usable(reply):
                    return reply
            if not hopeful and (attempt := next(untried, None)):
                question, address = attempt
                started.append((self.send(question, frozenset([address])), address))
            elif waiting:
                await self._news(waiting)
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

    def _news(self, inquiries: list[Inquiry]) -> asyncio.Future[None]:
        future: asyncio.Future[None] = self._loop.create_future()
        for inquiry in inquiries:
            inquiry.watched = True
            inquiry.waiters.append(future)
        return future
