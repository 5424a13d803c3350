"""The SOA record: that there is one, and its timers."""

from healthcheck.engine.checks.causes.servers import SEVERAL_SOAS
from healthcheck.engine.checks.causes.zone import SOA_TIMERS
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, notice, warning
from healthcheck.engine.checks.zone.apex import OfSoa, Soas, first_soa
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import apex, soa_records, soa_replies
from healthcheck.engine.dns.facts.zone import Replies
from healthcheck.engine.dns.wire.records import SOA

LEAST_REFRESH, LEAST_RETRY, LEAST_EXPIRE = 14400, 3600, 604800
LEAST_MINIMUM, MOST_MINIMUM = 300, 86400
CITES = "RFC 1035 §3.3.13, RFC 1912 §2.2"


class Refresh(OfSoa):
    REFRESH_MINIMUM_VALUE_OK = info("The SOA refresh, {refresh} seconds, is at least {required_refresh}.")
    REFRESH_MINIMUM_VALUE_LOWER = notice(
        "The SOA refresh, {refresh} seconds, is too short (below {required_refresh}).",
        title="The SOA refresh is too short",
        cause=SOA_TIMERS,
    )


@check("zone02", Refresh, area="zone", version=1, needs=[soa_records], cites=CITES)
def refresh(soas: Soas) -> Observations:
    """The SOA refresh is at least four hours."""
    soa = yield from first_soa(Refresh, soas)
    tag = (
        Refresh.REFRESH_MINIMUM_VALUE_LOWER
        if soa.refresh < LEAST_REFRESH
        else Refresh.REFRESH_MINIMUM_VALUE_OK
    )
    yield tag(refresh=soa.refresh, required_refresh=LEAST_REFRESH)


class Order(OfSoa):
    REFRESH_HIGHER_THAN_RETRY = info("The SOA retry, {retry} seconds, is below the refresh, {refresh}.")
    REFRESH_LOWER_THAN_RETRY = info(
        "The SOA retry, {retry} seconds, is not below the refresh, {refresh}.",
        "Set the SOA retry to a fraction of the refresh.",
    )


@check("zone03", Order, area="zone", version=1, needs=[soa_records], cites=CITES)
def retry_below_refresh(soas: Soas) -> Observations:
    """The SOA retry is shorter than the refresh."""
    soa = yield from first_soa(Order, soas)
    tag = Order.REFRESH_HIGHER_THAN_RETRY if soa.retry < soa.refresh else Order.REFRESH_LOWER_THAN_RETRY
    yield tag(retry=soa.retry, refresh=soa.refresh)


class Retry(OfSoa):
    RETRY_MINIMUM_VALUE_OK = info("The SOA retry, {retry} seconds, is at least {required_retry}.")
    RETRY_MINIMUM_VALUE_LOWER = notice(
        "The SOA retry, {retry} seconds, is too short (below {required_retry}).",
        title="The SOA retry is too short",
        cause=SOA_TIMERS,
    )


@check("zone04", Retry, area="zone", version=1, needs=[soa_records], cites=CITES)
def retry(soas: Soas) -> Observations:
    """The SOA retry is at least one hour."""
    soa = yield from first_soa(Retry, soas)
    tag = Retry.RETRY_MINIMUM_VALUE_LOWER if soa.retry < LEAST_RETRY else Retry.RETRY_MINIMUM_VALUE_OK
    yield tag(retry=soa.retry, required_retry=LEAST_RETRY)


class Expire(OfSoa, cause=SOA_TIMERS):
    EXPIRE_MINIMUM_VALUE_OK = info("The SOA expire, {expire} seconds, is at least {required_expire}.")
    EXPIRE_MINIMUM_VALUE_LOWER = warning(
        "The SOA expire, {expire} seconds, is too short (below {required_expire}).",
        title="The SOA expire is too short",
    )
    EXPIRE_LOWER_THAN_REFRESH = warning(
        "The SOA expire, {expire} seconds, is below the refresh, {refresh}.",
        title="The SOA expire is below the refresh",
    )


@check("zone05", Expire, area="zone", version=1, needs=[soa_records], cites=CITES)
def expire(soas: Soas) -> Observations:
    """The SOA expire is at least a week, and no shorter than the refresh."""
    soa = yield from first_soa(Expire, soas)
    if soa.expire < soa.refresh:
        yield Expire.EXPIRE_LOWER_THAN_REFRESH(expire=soa.expire, refresh=soa.refresh)
    if soa.expire < LEAST_EXPIRE:
        yield Expire.EXPIRE_MINIMUM_VALUE_LOWER(expire=soa.expire, required_expire=LEAST_EXPIRE)
    elif soa.expire >= soa.refresh:
        yield Expire.EXPIRE_MINIMUM_VALUE_OK(expire=soa.expire, required_expire=LEAST_EXPIRE)


class Minimum(OfSoa, cause=SOA_TIMERS):
    SOA_DEFAULT_TTL_MAXIMUM_VALUE_OK = info("Negative answers are cached for {minimum} seconds.")
    SOA_DEFAULT_TTL_MAXIMUM_VALUE_LOWER = notice(
        "The SOA minimum, {minimum} seconds, is too short (below {lowest_minimum}).",
        title="The SOA minimum is too short",
    )
    SOA_DEFAULT_TTL_MAXIMUM_VALUE_HIGHER = notice(
        "The SOA minimum, {minimum} seconds, is too long (above {highest_minimum}).",
        title="The SOA minimum is too long",
    )


@check("zone06", Minimum, area="zone", version=1, needs=[soa_records], cites="RFC 2308 §5")
def minimum(soas: Soas) -> Observations:
    """The SOA minimum, for which negative answers are cached, is between five minutes and a day."""
    soa = yield from first_soa(Minimum, soas)
    if soa.minimum < LEAST_MINIMUM:
        yield Minimum.SOA_DEFAULT_TTL_MAXIMUM_VALUE_LOWER(minimum=soa.minimum, lowest_minimum=LEAST_MINIMUM)
    elif soa.minimum > MOST_MINIMUM:
        yield Minimum.SOA_DEFAULT_TTL_MAXIMUM_VALUE_HIGHER(minimum=soa.minimum, highest_minimum=MOST_MINIMUM)
    else:
        yield Minimum.SOA_DEFAULT_TTL_MAXIMUM_VALUE_OK(minimum=soa.minimum)


class Single(Tags):
    NO_RESPONSE = debug("{ns} does not answer.")
    NO_SOA_IN_RESPONSE = debug("{ns} gives no SOA record.")
    WRONG_SOA = debug("{ns} gives the SOA record of {owner} in place of that of {name}.")
    MULTIPLE_SOA = error(
        "{ns} gives {count} SOA records.", title="A name server gives several SOA records", cause=SEVERAL_SOAS
    )
    ONE_SOA = info("Every server gives exactly one SOA record.")


@check("zone10", Single, area="zone", version=1, needs=[apex, soa_replies], cites="RFC 1035 §5.2")
def one_soa(name: str, replies: Replies) -> Observations:
    """The zone has exactly one SOA record."""
    faults = []
    for reply, servers in by_reply(replies).items():
        soas = reply.answer.of(SOA)
        if not soas:
            faults.append(
                (Single.NO_SOA_IN_RESPONSE if reply.received else Single.NO_RESPONSE).among(servers)
            )
        elif name not in [soa.name for soa in soas]:
            faults.append(Single.WRONG_SOA.among(servers, owner=soas[0].name, name=name))
        elif len(soas) > 1:
            faults.append(Single.MULTIPLE_SOA.among(servers, count=len(soas)))
    yield from faults
    if not any(reply.answer.of(SOA) for reply in replies.values()):
        raise Inapplicable
    if not faults:
        yield Single.ONE_SOA()
