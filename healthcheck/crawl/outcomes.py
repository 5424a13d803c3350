"""What becomes of an item, and how its attempts are counted."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from healthcheck.crawl.broker import Delivery
from healthcheck.model.look import Look
from healthcheck.model.result import Result
from healthcheck.model.run import Item, RunFailure
from healthcheck.model.status import Move, Tally
from healthcheck.store import Store

MAX_REQUEUES = 5

# A worker dies with hundreds of domains, and any of them may be the cause. Those that saw two deaths
# go out 16 at a time in the whole fleet, and after a third death one at a time.
CRASHES_UNTIL_ALONE = 3
SUSPICION_AT_ONCE = 16


class Outcome(NamedTuple):
    """An item gets a result or a successor, or is dropped. With none of these it is handed back."""

    delivery: Delivery
    result: Result | None = None
    successor: Item | None = None
    dropped: bool = False
    look: bytes | None = None  # what the successor's look is to be compared with


def after_look(delivery: Delivery, look: Look, pause: float) -> Outcome:
    """Another look costs no attempt and no priority."""
    if not look.doubts:
        return Outcome(delivery, look.result)
    due = math.ceil(time.time() + pause) if pause else 0
    successor = replace(delivery.item, not_before=due, looks=look.number, crashes=0)
    return Outcome(delivery, successor=successor, look=json.encode(look))


def after_failure(delivery: Delivery, failure: RunFailure, pause: float, **args: str) -> Outcome:
    item, now = delivery.item, time.time()
    if item.requeued >= MAX_REQUEUES:
        why = failure(attempts=item.requeued + 1, **args)
        return Outcome(delivery, Result(item.domain, item.testrun, start=now, finish=now, failed=why))
    due = math.ceil(now + pause * 2**item.requeued) if pause else 0
    successor = replace(item, priority=item.priority + 1, requeued=item.requeued + 1, not_before=due)
    return Outcome(delivery, successor=successor)


def after_crash(delivery: Delivery) -> Outcome:
    """The first death costs an attempt. Later ones do only when the item was the one suspect."""
    item = delivery.item
    outcome = Outcome(delivery, successor=item)
    if item.crashes >= CRASHES_UNTIL_ALONE or (not item.crashes and item.requeued < MAX_REQUEUES):
        outcome = after_failure(delivery, RunFailure.WORKER_DIED, pause=0)
    if outcome.successor is None:
        return outcome
    return Outcome(delivery, successor=replace(outcome.successor, crashes=item.crashes + 1))


def suspicion(item: Item) -> int:
    if item.crashes >= CRASHES_UNTIL_ALONE:
        return SUSPICION_AT_ONCE
    return int(item.crashes == CRASHES_UNTIL_ALONE - 1)


async def record(store: Store, outcomes: Collection[Outcome]) -> None:
    """Safe to repeat. Release the deliveries only after it."""
    if ended := [outcome.delivery.item for outcome in outcomes if outcome.result or outcome.dropped]:
        await store.complete(ended, [outcome.result for outcome in outcomes if outcome.result])
    if successors := {outcome.delivery.item: outcome.successor for outcome in outcomes if outcome.successor}:
        looks = {outcome.delivery.item: outcome.look for outcome in outcomes if outcome.look}
        await store.queue.replace(successors, looks)


def moves(outcomes: Collection[Outcome]) -> Counter[Move]:
    """The first looks that were taken, and the domains that were deferred."""
    return Counter(
        Move(item.testrun, item.operator, successor.operator if successor else item.operator)
        for (_, item), result, successor, *_ in outcomes
        if (result or successor) and not item.looks
    )


def tally(outcomes: Collection[Outcome]) -> dict[int, Tally]:
    tallies: dict[int, Tally] = defaultdict(Tally)
    for delivery, result, successor, *_ in outcomes:
        if result:
            tallies[result.testrun].done += 1
            tallies[result.testrun].failed += result.failed is not None
        elif successor:
            tallies[successor.testrun].requeued += successor.requeued - delivery.item.requeued
    return tallies
