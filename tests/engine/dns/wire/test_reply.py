import struct

import dns.edns
import dns.flags
import dns.message
import dns.name
import dns.rdata
import dns.rrset
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from healthcheck.engine.dns.wire import records as r
from healthcheck.engine.dns.wire.labels import Unreadable, encode_name
from healthcheck.engine.dns.wire.query import Edns, Question, encode
from healthcheck.engine.dns.wire.reply import BADVERS, REFUSED, read_reply

labels = st.sampled_from([b"a", b"Ns1", b"test"]) | st.binary(min_size=1, max_size=30)
names = st.lists(labels, max_size=5).map(lambda parts: dns.name.Name([*parts, b""]))
u8, u16, u32 = (st.integers(0, 2**bits - 1) for bits in (8, 16, 32))
blobs = st.binary(min_size=1, max_size=40)
counted = blobs.map(lambda blob: bytes([len(blob)]) + blob)
wire_names = names.map(dns.name.Name.to_wire)
BITMAP = st.just(b"\x00\x01\x62")


def joined(*parts):
    return st.tuples(*parts).map(b"".join)


def sized(size):
    return st.binary(min_size=size, max_size=size)


RDATA = {
    r.A: sized(4),
    r.AAAA: sized(16),
    r.NS: wire_names,
    r.CNAME: wire_names,
    r.MX: joined(sized(2), wire_names),
    r.SOA: joined(wire_names, wire_names, sized(20)),
    r.TXT: st.lists(counted, min_size=1, max_size=3).map(b"".join),
    r.DS: joined(sized(3), st.just(b"\x02"), sized(32)),
    r.DNSKEY: joined(sized(4), blobs),
    r.RRSIG: joined(sized(4), st.just(b"\0"), sized(13), wire_names, blobs),
    r.NSEC: joined(wire_names, BITMAP),
    r.NSEC3: joined(sized(4), counted, counted, BITMAP),
    r.NSEC3PARAM: joined(sized(4), counted),
    r.TLSA: joined(sized(2), st.just(b"\0"), blobs),  # dnspython checks the length of a digest
}
# Our field: dnspython's, where it has another name.
THEIRS = {
    "covers": "type_covered",
    "next_name": "next",
    "next_hash": "next",
}


@st.composite
def rrsets(draw):
    rtype = draw(st.sampled_from(list(RDATA)))
    wire = draw(RDATA[rtype])
    rdata = dns.rdata.from_wire("IN", int(rtype), wire, 0, len(wire))
    return dns.rrset.from_rdata(draw(names), draw(st.integers(0, 2**31 - 1)), rdata)


@st.composite
def messages(draw):
    message = dns.message.make_response(dns.message.make_query(draw(names), "SOA", id=draw(u16)))
    for section in message.answer, message.authority, message.additional:
        section += draw(st.lists(rrsets(), max_size=3))
    message.flags |= draw(st.sampled_from([0, dns.flags.AA, dns.flags.RA, dns.flags.TC]))
    if edns := draw(st.booleans()):
        message.use_edns(draw(u8), draw(u16), draw(u16))
    message.set_rcode(draw(st.integers(0, 4095 if edns else 15)))
    return message


def same_name(ours, theirs):
    return encode_name(ours) == theirs.to_digestable()


@settings(max_examples=150)
@given(messages())
def test_it_reads_what_dnspython_writes(message):
    reply = read_reply(message.to_wire(max_size=65535))
    assert reply.rcode == message.rcode()
    assert [reply.aa, reply.ra, reply.tc] == [
        flag in message.flags for flag in map(dns.flags.Flag, (1024, 128, 512))
    ]
    assert reply.edns == (
        Edns(message.payload, message.edns, message.ednsflags & 0xFFFF) if message.opt else None
    )
    for ours, theirs in zip(
        (reply.answer, reply.authority, reply.additional), message.sections[1:], strict=True
    ):
        for record, rrset in zip(ours, theirs, strict=True):
            assert same_name(record.name, rrset.name)
            assert (record.type, record.ttl) == (rrset.rdtype, rrset.ttl)
            assert not isinstance(record, r.Malformed)
            for field in set(record.__struct_fields__[4:]) - {"bitmap"}:
                value = getattr(record, field)
                expected = (
                    rrset[0].to_wire() if field == "rdata" else getattr(rrset[0], THEIRS.get(field, field))
                )
                assert (
                    same_name(value, expected) if isinstance(expected, dns.name.Name) else value == expected
                )


@settings(max_examples=150)
@given(messages(), st.lists(st.tuples(u16, u8 | st.just(0xC0)), max_size=4), st.none() | u16)
def test_a_mutated_packet_gives_usable_names_or_nothing(message, changes, cut):
    packet = bytearray(message.to_wire(max_size=65535))
    for at, byte in changes:
        packet[at % len(packet)] = byte
    reply = read_reply(bytes(packet if cut is None else packet[: cut % len(packet)]))
    for record in [*reply.answer, *reply.authority, *reply.additional] if reply else ():
        assert len(encode_name(record.name)) <= 255


@given(names, st.none() | st.builds(Edns, u16, u8, u16, st.just(b"")), st.booleans())
def test_dnspython_reads_our_queries(name, edns, recurse):
    echoed = dns.message.make_response(dns.message.make_query(name, "A"))
    echoed.answer.append(dns.rrset.from_text(name, 1, "IN", "A", "127.0.0.1"))
    our_name = read_reply(echoed.to_wire()).answer[0].name
    query = dns.message.from_wire(b"id" + encode(Question(our_name, r.MX, edns, recurse=recurse))[0])
    assert (query.question[0].name, query.question[0].rdtype) == (name, r.MX)
    assert (dns.flags.RD in query.flags) == recurse
    assert (Edns(query.payload, query.edns, query.ednsflags & 0xFFFF) if query.opt else None) == edns


QUESTION = b"\x01a\x04test\0\0\x06\0\x01"


def packet(*answers, flags=0x8400, question=QUESTION):
    return struct.pack("!6H", 1, flags, bool(question), len(answers), 0, 0) + question + b"".join(answers)


def record(rtype, rdata, owner=b"\xc0\x0c"):
    return owner + struct.pack("!HHIH", rtype, 1, 60, len(rdata)) + rdata


@pytest.mark.parametrize(
    "owner",
    [b"\xc0\x18", b"\x01x\xc0\x18", b"\xc0\xff", b"\xc0\x02", b"\x80x\0", b"\x01x" * 126 + b"\xc0\x0c"],
    ids=["itself", "loop", "forward", "header", "label type", "too long"],
)
def test_a_broken_owner_name_is_no_reply(owner):
    assert read_reply(packet(record(r.A, bytes(4), owner))) is None


def test_a_malformed_record_spoils_only_itself():
    reply = read_reply(
        packet(record(r.AAAA, bytes(4)), record(r.NS, b"\xc0\xff"), record(r.A, b"\x7f\0\0\1"))
    )
    assert [type(found) for found in reply.answer] == [r.Malformed, r.Malformed, r.Address]
    assert reply.answer.of(r.AAAA) == []
    assert reply.answer.of(r.A, "a.test")[0].address == "127.0.0.1"


def test_only_a_truncated_reply_may_be_cut_short():
    whole = record(r.A, bytes(4))
    assert read_reply(packet(whole, whole[:-1])) is None
    assert len(read_reply(packet(whole, whole[:-1], flags=0x8600)).answer) == 1


def test_a_query_is_no_reply():
    assert read_reply(packet(flags=0)) is None


def test_only_errors_may_lack_the_question():
    assert read_reply(packet(flags=0x8000 | REFUSED, question=b"")).answers_to(QUESTION)
    assert not read_reply(packet(question=b"")).answers_to(QUESTION)
    assert read_reply(packet()).answers_to(QUESTION.upper())
    assert not read_reply(packet()).answers_to(QUESTION.replace(b"\x06", b"\x02"))


def test_an_extended_rcode_has_its_name():
    reply = dns.message.make_response(dns.message.make_query("a.test", "SOA", use_edns=0))
    reply.set_rcode(BADVERS)
    assert read_reply(reply.to_wire()).rcode_name == "BADVERS"


@pytest.mark.parametrize("name", ["a..test", "x" * 64 + ".test", "a." * 127 + "a"])
def test_a_name_that_dns_cannot_hold_is_not_encoded(name):
    with pytest.raises(Unreadable):
        encode_name(name)
