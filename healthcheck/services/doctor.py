"""Whether this host can crawl: its network, clock, limits, store and Redis."""

from collections.abc import AsyncIterator

from healthcheck.config import Settings
from healthcheck.crawl import doctor
from healthcheck.errors import HealthcheckError
from healthcheck.services.crawling import open_redis
from healthcheck.services.stores import open_store
from healthcheck.store.backends.documents import GarblesText


async def diagnose(settings: Settings) -> AsyncIterator[doctor.Diagnosis]:
    for diagnosis in await doctor.of_network(settings):
        yield diagnosis
    yield doctor.of_open_files()
    try:
        async with open_store(settings.store) as store:
            yield await doctor.of_store(store)
    except GarblesText as error:
        yield doctor.Diagnosis("problem", "Store", error.fault, error.remedy)
    except HealthcheckError as error:
        yield doctor.Diagnosis(
            "problem", "Store", str(error), "Check store.url (--store), and what it names."
        )
    try:
        async with open_redis(settings) as redis:
            if redis:
                yield doctor.Diagnosis("ok", "Redis", f"{redis.where}, version {await redis.version()}")
                yield doctor.of_skew(await redis.time())
            else:
                yield doctor.Diagnosis("ok", "Redis", "not set, so one daemon can work on the store")
    except HealthcheckError as error:
        yield doctor.Diagnosis("problem", "Redis", str(error), "Check redis.url (--redis), and the server.")
    for diagnosis in doctor.of_settings(settings):
        yield diagnosis
