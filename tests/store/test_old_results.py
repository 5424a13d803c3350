"""Results that older versions stored, as today's reader gives them."""

import pytest

from healthcheck.config.store import Store as StoreSettings
from healthcheck.model.reason import HostReason, code_of, family_of
from healthcheck.model.result import Result
from healthcheck.store import open_store


async def test_only_results_without_causes_are_completed(tmp_path):
    def complete(result):
        result.causes, result.finish = [], 9

    async with open_store(StoreSettings(url=str(tmp_path / "store")), complete=complete) as store:
        await store.results.save([Result("new.se", 1, 1, 2, causes=[]), Result("old.se", 1, 1, 2)])
        assert [result.finish async for page in store.results.scan(1) for result in page] == [2, 9]
        assert (await store.results.get(1, "old.se")).causes == []
        assert [result.finish for result in await store.results.history("old.se", [1])] == [9]


async def test_failures_are_found_by_their_field_alone(tmp_path):
    async with open_store(StoreSettings(url=str(tmp_path / "store"))) as store:
        await store.database("").put(
            {
                "1-a.se": b'{"domain":"a.se","testrun":1,"start":1,"finish":2,"failed" : "it broke"}',
                "1-b.se": b'{"domain":"b.se","testrun":1,"start":1,"finish":2,"unmeasured":{"failed":[]}}',
            }
        )
        assert [result.domain async for page in store.results.failures(1) for result in page] == ["a.se"]


@pytest.mark.parametrize(
    ("stored", "code", "family"),
    [
        ("the address is outside the allowed networks", HostReason.NOT_ALLOWED, None),
        ("opted out: they asked us to", HostReason.OPTED_OUT, None),
        ("this host cannot reach the internet over IPv4", HostReason.NO_IPV4, "IPv4"),
        ("this host cannot reach the internet over IPv6", HostReason.NO_IPV6, "IPv6"),
        ("this host cannot reach name servers over IPv6 UDP", HostReason.DNS_UNREACHABLE, "IPv6"),
        ("this host cannot reach name servers over IPv4 TCP", HostReason.DNS_UNREACHABLE, "IPv4"),
    ],
)
def test_the_words_of_format_1_keep_their_codes_however_today_words_them(stored, code, family):
    assert (code_of(stored), family_of(stored)) == (code, family)
