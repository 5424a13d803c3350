"""DNSSEC arithmetic, with dnspython as the oracle."""

import base64

import dns.dnssec
import dns.rdata
from dns.rdtypes.ANY.NSEC import Bitmap
from hypothesis import given
from hypothesis import strategies as st

from healthcheck.engine.dns.wire import crypto
from healthcheck.engine.dns.wire.denial import has_type, nsec3_hash, nsec_covers
from healthcheck.engine.dns.wire.dnssec import Verdict, key_digest, key_tag, rsa_numbers, seconds_between
from healthcheck.engine.dns.wire.keyring import SUPPORTED_ALGORITHMS
from healthcheck.engine.dns.wire.records import DNSKEY, IN, NSEC, NSEC3, Dnskey, Nsec, Nsec3

TYPES = st.integers(1, 1000)


@given(st.sampled_from([1, 8, 13]), st.binary(min_size=3, max_size=600), st.sampled_from([1, 2, 4]))
def test_tags_and_digests(algorithm, data, digest_type):
    rdata = bytes([1, 1, 3, algorithm]) + data
    theirs = dns.rdata.from_wire("IN", "DNSKEY", rdata, 0, len(rdata))
    ds = dns.dnssec.make_ds("a.test.", theirs, digest_type, policy=dns.dnssec.allow_all_policy)
    key = Dnskey("a.test", DNSKEY, IN, 0, rdata, 257, 3, algorithm, data)
    assert (key_tag(key), key_digest(key, digest_type)) == (ds.key_tag, ds.digest)


@given(st.sets(TYPES, min_size=1), TYPES)
def test_bitmaps(types, other):
    bitmap = b"".join(bytes([n, len(bits)]) + bits for n, bits in Bitmap.from_rdtypes(list(types)).windows)
    assert {rtype for rtype in types | {other} if has_type(bitmap, rtype)} == types


@given(st.binary(max_size=8), TYPES)
def test_a_type_is_never_found_in_a_window_cut_short(junk, rtype):
    assert not has_type(bytes([rtype >> 8, 32]) + junk[: (rtype & 0xFF) >> 3], rtype)


@given(st.binary(max_size=20), st.integers(0, 20))
def test_nsec3_hashes(salt, iterations):
    ours = nsec3_hash("a.test", Nsec3("x", NSEC3, IN, 0, b"", 1, 0, iterations, salt, b"", b""))
    assert base64.b32hexencode(ours).decode() == dns.dnssec.nsec3_hash("a.test.", salt, iterations, 1)


def test_what_an_nsec_covers():
    def covered(owner, following):
        names = "a.z", "b.z", "x.b.z", "c.z", "d.z", "e.z"
        return [n for n in names if nsec_covers(Nsec(owner, NSEC, IN, 0, b"", following, b""), n)]

    assert covered("b.z", "x.d.z") == ["x.b.z", "c.z", "d.z"]
    assert covered("c.z", "z") == ["d.z", "e.z"]


def test_times_wrap_around():
    assert (seconds_between(2**32 - 5, 5), seconds_between(5, 2**32 - 5)) == (10, -10)


def test_both_forms_of_an_rsa_exponent():
    assert rsa_numbers(b"\1\3\x21") == rsa_numbers(b"\0\0\1\3\x21") == (3, 33)
    assert rsa_numbers(b"") == (0, 0)


@given(st.sampled_from(sorted(SUPPORTED_ALGORITHMS | crypto.LOADERS.keys())), st.data())
def test_junk_keys_never_raise_or_validate(algorithm, data):
    sizes = st.sampled_from([0, 1, 5, 32, 57, 64, 96, 114])
    key, signature = (data.draw(sizes.flatmap(lambda n: st.binary(min_size=n, max_size=n))) for _ in range(2))
    prefix = b"\3\1\0\1" if algorithm < 13 and data.draw(st.booleans()) else b""
    assert crypto.verify(algorithm, prefix + key, signature + b"\1", b"data") in (
        Verdict.INVALID,
        Verdict.UNTRIED,
    )
