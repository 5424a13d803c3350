import dns.zone
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from healthcheck.errors import BadInput
from healthcheck.importers.delegations import copy_of
from healthcheck.importers.masterfile import MasterFile
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.spool import Spool

SOA = "example. 60 IN SOA ns.example. host.example. 1 2 3 4 5\n"
MASTER = """\
$ORIGIN Example.
$TTL 1h
@ IN SOA ns host ( 1 ; serial (
    2 3 4 5 )
  NS ns
  TXT "update; (EPOCH 1700000000) \\" (auto"
ns A 192.0.2.1
A 1d IN NS ns.a
  RRSIG NS 13 2 60 (
fake NS 1 )
ns.a IN 60 A 192.0.2.2
deep.a NS ns
text TXT IN NS ns
  TXT "EPOCH 1"
ds DS 1 13 2 00
  ns ns
new 60 IN NEWTYPE data
* NS ns
_tcp NS ns
other.test. NS ns
$ORIGIN co
b TYPE2 \\# 1 00
"""


WINDOWS = """\
@ IN SOA dc1 hostmaster ( 41 900 600 86400 3600 )
@ NS dc1
@ 0 WINS L2 C900 ( 192.0.2.1 )
desk [AGE:3712345] 1200 A 192.0.2.7
     [AGE:3712345] 1200 AAAA 2001:db8::7
lab [AGE:3712345] 1200 IN NS ns.lab
shop [Aging:3712345] NS ns.hoster.test.
"""


def read(text, origin=None):
    said = []
    with Spool() as spool:
        copy = copy_of(
            MasterFile("zone", text.split("\n"), origin), "zone", spool, ProgressReporter(said.append)
        )
        return copy, [name for name, _ in spool], said


def test_a_master_file():
    copy, names, said = read(MASTER)
    assert (copy.apex, copy.generated) == ("example", 1700000000)
    assert names == ["a.example", "b.co.example", "ds.example"]
    assert [line.split("'")[1] for line in said] == [
        "*.Example",
        "_tcp.Example",
        "deep.a.example",
        "other.test",
    ]


def test_the_root_zone():
    assert read(". SOA a. b. 1 2 3 4 5\n. NS a.\nse. NS a.\nnu NS a.\n")[1] == ["nu", "se"]


def test_a_file_with_no_origin_needs_the_option():
    text = "@ SOA a b 1 2 3 4 5\na NS ns\n"
    with pytest.raises(BadInput, match=r"line 1.*--origin"):
        read(text)
    assert read(text, "example")[1] == ["a.example"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("; Transfer failed.\n", "no SOA"),
        ("a.example\n", "line 1: 'a.example' is not a DNS record"),
        (SOA, "no delegations"),
        (SOA + "a 60 IN NS", "line 2: the NS record is cut short"),
        (SOA + "a 60 I", "line 2.*not a DNS record"),
        (SOA + "a TXT ( x\nb NS ns\n", "line 2.*does not end"),
        (SOA + "a TXT x )\n", "line 2.*not opened"),
        (SOA + 'a TXT "x\nb NS ns\n', "line 2.*quotation mark"),
        (SOA + "$INCLUDE more\n", "line 2.*INCLUDE is not followed"),
        (SOA + SOA.replace("example.", "test.", 1), "more than one zone"),
    ],
)
def test_a_bad_file_says_why(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


RECORDS = st.tuples(
    st.sampled_from(["", "a", "B", "ns", "in", "60", "c.example.", "d.e"]),
    st.sampled_from(["", "60", "IN", "1h in", "IN 60"]),
    st.sampled_from(
        ["NS x", "ns ( x ; )\n )", "A 192.0.2.1", 'TXT "; NS (" x', "TXT (\nf NS x )", "TXT \\( x"]
    ),
).map(" ".join)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(RECORDS, max_size=8))
def test_dnspython_finds_the_same_delegations(records):
    text = "\n".join(["$ORIGIN example.", SOA, "@ NS x", "z NS x", *records, ""])
    zone = dns.zone.from_text(text, relativize=False)
    owners = {name.to_text(True).lower() for name, _ in zone.iterate_rdatasets("NS")}
    assert set(read(text)[1]) == owners - {"example"}


def test_a_windows_export_with_the_ages_of_its_records():
    assert read(WINDOWS, "example")[1] == ["lab.example", "shop.example"]
