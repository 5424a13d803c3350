import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from healthcheck.demo.dns import behaviours as b
from healthcheck.errors import BadInput

SWEDEN = {"iso_code": "SE", "names": {"en": "Sweden", "sv": "Sverige"}}
RECORDS = "@ MX 10 mail\nmail A 192.0.2.25\nwww AAAA 2001:db8::80\n@ A 198.51.100.1"


def database(path, kind, entries, version=6):
    writer = MMDBWriter(version, kind, ipv4_compatible=version == 6)
    for network, entry in entries.items():
        writer.insert_network(IPSet([network]), entry)
    writer.to_db_file(str(path))
    return str(path)


async def test_places_and_as_names_come_from_files(lab, tmp_path):
    lab.tree.zone("a.test", RECORDS)
    city = {
        "country": SWEDEN,
        "city": {"names": {"en": "Umeå"}},
        "location": {"latitude": 63.8, "longitude": 20.3},
    }
    places = {
        "192.0.2.0/24": city,
        "2001:db8::/32": {"country": SWEDEN},
        "198.51.100.0/24": {"registered_country": SWEDEN},
    }
    systems = {"192.0.2.0/24": {"autonomous_system_number": 64500, "autonomous_system_organization": "Post"}}
    files = {
        "geoip.file": database(tmp_path / "city.mmdb", "DBIP-City-Lite", places),
        "asn.file": database(tmp_path / "asn.mmdb", "GeoLite2-ASN", systems),
    }
    found = {place.name: place for place in (await lab.gather("a.test", "geoip", values=files)).geoip}
    mail, www = found["mail.a.test"], found["www.a.test"]
    assert (mail.type, mail.asn, mail.asname, mail.code) == ("mailserver", (64500,), "Post", "SE")
    assert (mail.country, mail.city, mail.latitude, mail.longitude) == ("Sweden", "Umeå", 63.8, 20.3)
    assert (www.type, www.ipversion, www.code, www.city, www.asn) == ("webserver", 6, "SE", None, ())
    assert (found["a.test"].code, found["ns1.a.test"].type) == (None, "nameserver")


async def test_an_ipv4_database_has_no_place_for_ipv6(lab, tmp_path):
    lab.tree.zone("a.test", RECORDS)
    file = database(tmp_path / "v4.mmdb", "Country", {"192.0.2.0/24": {"country": SWEDEN}}, version=4)
    result = await lab.gather("a.test", "geoip", values={"geoip.file": file})
    assert [place.name for place in result.geoip if place.code] == ["mail.a.test"]


async def test_without_a_file_there_is_an_as_and_no_place(lab):
    lab.tree.zone("a.test", "@ MX 10 mail")
    lab.tree.host("mail.a.test", asn=64501)
    *_, mail = (await lab.gather("a.test", "geoip")).geoip
    assert (mail.name, mail.asn, mail.country) == ("mail.a.test", (64501,), None)


async def test_failed_lookups_leave_the_rest(lab):
    lab.tree.zone("a.test", RECORDS)
    lab.tree.server("ns.asn.cymru.com").behave(b.rcode("SERVFAIL"))
    for server in lab.tree.servers_of("a.test"):
        server.behave(b.when("MX", b.rcode("SERVFAIL")))
    result = await lab.gather("a.test", "geoip")
    assert {(place.type, place.asn) for place in result.geoip} == {("nameserver", None), ("webserver", None)}
    assert result.skipped == ["record-lookup-failed"]


async def test_a_wrong_file_stops_the_crawl_with_the_cause(lab, tmp_path):
    (tmp_path / "packed.mmdb.gz").write_bytes(b"\x1f\x8b" + bytes(99))
    (tmp_path / "empty.mmdb").touch()
    database(tmp_path / "asn.mmdb", "GeoLite2-ASN", {"192.0.2.0/24": {"autonomous_system_number": 1}})
    causes = {
        "none.mmdb": "No such file",
        "packed.mmdb.gz": "unpacked",
        "empty.mmdb": "unpacked",
        "asn.mmdb": "asn.file",
    }
    for name, cause in causes.items():
        with pytest.raises(BadInput, match=f"geoip.file.*{cause}"):
            await lab.gather("a.test", "geoip", values={"geoip.file": str(tmp_path / name)})
