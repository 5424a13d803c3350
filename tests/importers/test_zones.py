import gzip
import json

import pytest

from healthcheck.config import Settings, override
from healthcheck.errors import BadInput
from healthcheck.importers import zones
from healthcheck.importers.progress import ProgressReporter
from healthcheck.store.repositories.imported import ImportedZone
from healthcheck.store.repositories.snapshot import Changes

SOA = "example.\t60\tIN\tSOA\tns.example. host.example. 1 2 3 4 5\n"
DIG = "\n; <<>> DiG 9.18 <<>> example AXFR\n"
TSIG = "key.\t0\tANY\tTSIG\thmac-sha256. 1 300 32 AAAA 1 NOERROR 0\n"


def zone_of(labels):
    return SOA + "".join(f"{label}.example.\t60\tIN\tNS\tns.test.\n" for label in labels)


async def domains(store):
    return [domain async for page in ImportedZone(store).domains() for domain in page]


@pytest.fixture
def load(store, tmp_path):
    async def load(content, flags=(), **options):
        (file := tmp_path / "zone").write_bytes(content.encode() if isinstance(content, str) else content)
        settings = override(Settings(), {"zone.flag_domains": flags})
        return await zones.import_file(store, settings, str(file), ProgressReporter(), **options)

    return load


async def test_the_stored_documents(store, load):
    await load(DIG + zone_of("ab") + 'example. TXT "(EPOCH 17)"\nns.a.example. A 192.0.2.1\n' + SOA + TSIG)
    stored = {
        id: {key: value for key, value in json.loads(body).items() if key[0] != "_"}
        for id, body in await store.database("zone").page()
    }
    assert stored == {
        "a.example": {"ns": "ns.test"},
        "b.example": {"ns": "ns.test"},
        "example": {"time_t": 17},
    }
    assert (await load(zone_of("ab"))).in_zone == Changes(0, 0)
    assert await store.database("zone").ids() == ["a.example", "b.example"]


async def test_a_new_import_updates_the_set_and_spares_labels_and_strangers(store, load):
    await store.sets.add("s", {"b.example": {"sector": "Bank"}, "x.test": {}})
    await load(zone_of("ab"), set_name="s")
    imported = await load(zone_of("bcd"), set_name="s")
    assert imported.in_zone == imported.in_set == Changes(came=2, went=1)
    assert {m.domain: m.labels async for page in store.sets.members("s") for m in page} == {
        "b.example": {"sector": "Bank"},
        "c.example": {},
        "d.example": {},
        "x.test": {},
    }


async def test_a_file_that_seems_cut_leaves_the_last_import(store, load):
    whole = zone_of(range(300))
    await load(whole, set_name="s")
    before = await domains(store)
    for content, flags, cause in [
        (gzip.compress(whole.encode())[:-20], (), "cut short, damaged"),
        (DIG + zone_of(range(299)), (), "ends with its SOA"),
        (zone_of(range(299)).lower(), (), "ends with its SOA"),
        (zone_of(range(299))[:-3], (), "middle of a line"),
        (zone_of(range(150)), (), "150 entries where there were 300"),
        (whole + SOA, ("x.test", "flag.example"), "lacks the flag domain flag.example,"),
    ]:
        with pytest.raises(BadInput, match=cause):
            await load(content, flags, set_name="s")
    assert await domains(store) == before
    assert await store.sets.size("s") == 300
    assert (await load(zone_of(range(150)), force=True)).in_zone == Changes(went=150)
    assert (await load(zone_of([1]) + SOA)).in_zone == Changes(went=149)


async def test_a_file_that_lacks_its_last_lines_removes_no_member(store, load, monkeypatch):
    monkeypatch.setattr("healthcheck.importers.truncation.ALWAYS_MAY_GO", 1)
    await load(zone_of("zma"), set_name="s")
    with pytest.raises(BadInput, match=r"lacks a\.example, which came last"):
        await load(zone_of("bcdzm"), set_name="s")
    assert (await load(zone_of("mab"), set_name="s")).in_set == Changes(came=1, went=1)
    assert (await load(zone_of("ma"), set_name="s", force=True)).in_set == Changes(went=1)


async def test_a_small_zone_may_lose_its_last_domain(store, load):
    await load(zone_of("abc"), set_name="s")
    assert (await load(zone_of("ab"), set_name="s")).in_set == Changes(went=1)


async def test_a_set_is_guarded_whatever_filled_it(store, load, monkeypatch):
    monkeypatch.setattr("healthcheck.importers.truncation.ALWAYS_MAY_GO", 1)
    await store.sets.add("s", {name: {} for name in ("a.example", "b.example", "b-c.example", "z.test")})
    await load(zone_of("ab").replace("example", "other"))
    with pytest.raises(BadInput, match=r"lacks b-c\.example"):
        await load(zone_of("ab"), set_name="s")
    assert (await load(zone_of(["a", "b-c"]), set_name="s")).in_set == Changes(went=1)


def ring(record, names):
    return "".join(record.format(one, names[(n + 1) % len(names)]) for n, one in enumerate(names))


NSEC = "$ORIGIN example.\n" + ring("{} NSEC {} NS\n", ["@", "a", "B.example.", "c"]).replace("B", "b", 1)
NSEC3 = ring("{}.example. 60 IN NSEC3 1 1 0 - (\n {} NS )\n", ["0P9M", "2T7B", "Q04J"])


@pytest.mark.parametrize(
    ("whole", "cut", "sign"),
    [
        ("", "d.example. NS ns.te", "middle of a line"),
        (SOA, "", "as the last file did"),
        (NSEC, NSEC[: NSEC.index("c NSEC")], "chain"),
        (NSEC3, NSEC3[: NSEC3.index("Q04J.")], "chain"),
    ],
)
async def test_a_flawed_file_may_lose_nothing_even_if_the_zone_grows(load, whole, cut, sign):
    await load(zone_of("abc") + whole)
    with pytest.raises(BadInput, match=rf"{sign}.* lacks b\.example"):
        await load(zone_of("cxya") + cut)
    assert (await load(zone_of("cxya") + whole)).in_zone == Changes(came=2, went=1)


def test_import_and_sample_from_the_command_line(healthcheck, tmp_path):
    (file := tmp_path / "zone.gz").write_bytes(gzip.compress(b"; caf\xe9\n" + zone_of("abc").encode()))
    assert "no zone has been imported" in healthcheck("set", "sample", "x", "1", "--zone", status=2).stderr
    said = healthcheck("zone", "import", file, "--set", "all").stderr
    assert said == "Zone example: 3 delegations; 3 came, 0 went.\nSet all: 3 came, 0 went.\n"
    healthcheck("set", "sample", "some", "2", "--zone")
    assert healthcheck("set", "list").stdout == "all\t3\nsome\t2\n"
