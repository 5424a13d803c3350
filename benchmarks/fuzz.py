"""Fuzz one of our parsers: `python -m benchmarks.fuzz TARGET [--seconds N]`. Needs `pip install atheris`.

A target is a function of bytes that may raise nothing, and a few seeds. To add one, decorate it with
`@target`, and import the parser inside it so that atheris can instrument it.
"""

import argparse
import gzip
import io
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path

Target = Callable[[bytes], None]
TARGETS: dict[str, tuple[Target, tuple[bytes, ...]]] = {}


def target(*seeds: bytes) -> Callable[[Target], Target]:
    def register(function: Target) -> Target:
        TARGETS[function.__name__] = function, seeds
        return function

    return register


def _zipped(files: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def _source(data: bytes):
    from healthcheck.config.importers import Input
    from healthcheck.importers.source import Source

    return Source("input", io.BytesIO(data), Input())


@target(
    b"# names\na.example # first\nhttps://u@WWW.b.example:8080/x?y\nstra\xc3\x9fe.example.\n0/25.2.in-addr.arpa\n",
    b'sep=;\r\nTitle\r\nRank;Domain;Holder\r\n1;a.example;"A ""B""\r\nC"\r\n#N/A;xn--bcher-kva.example;\r\n',
    "1\ta.example\n2\tb.example\n".encode("utf-16"),
    b"1 a.example\n2 b.example\n",
    gzip.compress(b"a.example,b.example\n"),
    _zipped({"list.csv": b"1,a.example\n"}),
)
def lists(data: bytes) -> None:
    from healthcheck.errors import BadInput
    from healthcheck.importers.lists import LineCounts, ListFormat, members_of
    from healthcheck.importers.progress import ProgressReporter
    from healthcheck.names import normalise

    tally, said = LineCounts(), []
    try:
        members = list(members_of(_source(data), ListFormat(), tally, ProgressReporter(said.append)))
    except BadInput:
        return
    rejections = [message for message in said if not message.endswith("is taken only as a label")]
    assert (len(members), len(rejections)) == (tally.names, tally.rejected)
    assert all(normalise(domain) == domain for domain, _ in members)


WORKBOOK = {
    "[Content_Types].xml": b'<Types><Override PartName="/s" ContentType="spreadsheetml.sharedStrings+xml"/>'
    b'<Override PartName="/y" ContentType="spreadsheetml.styles+xml"/></Types>',
    "xl/workbook.xml": b'<w><workbookPr date1904="1"/><sheet name="A" state="visible" r:id="1"/></w>',
    "xl/_rels/workbook.xml.rels": b'<R><Relationship Id="1" Type="/worksheet" Target="1"/></R>',
    "s": b"<sst><si><t>Domain</t></si><si><r><t>a.example_x000D_</t></r><rPh><t>b</t></rPh></si></sst>",
    "y": b'<s><numFmts><numFmt numFmtId="164" formatCode="[h]:mm"/></numFmts>'
    b'<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></s>',
    "xl/1": b'<d><row r="1"><c r="A1" t="s"><v>0</v></c><c t="b"><v>1</v></c></row><row r="3">'
    b'<c t="s"><v>1</v></c><c s="1"><v>45000</v></c><c s="2"><v>1.5e1</v></c>'
    b'<c t="d"><v>2024-01-02T03:04:05Z</v></c><c t="d"><v>PT1H2M3.5S</v></c></row></d>',
}


@target(b"\n".join(WORKBOOK.values()))
def workbooks(data: bytes) -> None:
    """Each line is one part. Changes to a whole archive would get no further than its checksums."""
    lists(_zipped(WORKBOOK | dict(zip(WORKBOOK, data.split(b"\n"), strict=False))))


@target(
    b'$ORIGIN example.\n$TTL 1h\n@ IN SOA ns host ( 1 ; serial\n 2 3 4 5 )\n NS ns\n TXT "a;( EPOCH 17"\n'
    b"a 60 IN NS ns.a\n NS ns2\nns.a A 192.0.2.1\nb.a NS x\n$ORIGIN co\nc\\065 IN 60 TYPE2 \\# 1 00\n",
    b"; <<>> DiG 9 <<>> AXFR\nexample.\t1\tin\tsoa\ta. b. 1 2 3 4 5\na.example.\t1\tin\tns\tb.\n"
    b"example.\t1\tin\tsoa\ta. b. 1 2 3 4 5\nkey. 0 ANY TSIG hmac-sha256. 1 300\n",
    b". 1 IN SOA a. b. 1 2 3 4 5\nexample. 1 IN NS a.\n",
)
def zones(data: bytes) -> None:
    from healthcheck.errors import BadInput
    from healthcheck.importers.delegations import copy_of
    from healthcheck.importers.masterfile import MasterFile
    from healthcheck.importers.progress import ProgressReporter
    from healthcheck.importers.spool import Spool
    from healthcheck.names import is_within, normalise

    with Spool() as spool:
        try:
            copy = copy_of(
                MasterFile("input", _source(data).lines(errors="replace")), "input", spool, ProgressReporter()
            )
        except BadInput:
            return
        for name, _ in spool:
            assert normalise(name) == name != copy.apex and is_within(name, copy.apex)


@target(
    b"1 LVLT-1 - Level 3 Parent, LLC, US\n23456 AS_TRANS\n3301 TELIANET-SWEDEN Telia, SE\n",
    b"% comment\n\naut-num: AS64500\nas-name: A # b\ndescr: c\n+ d\n\naut-num: AS1\n",
)
def asnames(data: bytes) -> None:
    from healthcheck.errors import BadInput
    from healthcheck.importers.asnames import documents_in
    from healthcheck.importers.progress import ProgressReporter

    with suppress(BadInput):
        for id, document in documents_in(_source(data), "utf-8", ProgressReporter()):
            assert id == str(document["asn"])


@target(
    b"a/24//64 mx:a.example ip4:192.0.2.0/24 ip6:2001:db8::/32 ?include:_spf.a.example ptr ~all",
    b"exists:%{ir}.%{l1r+-}._spf.%{d} redirect=a.example. exp=%{d}.a.example other=%%%_",
)
def spf(data: bytes) -> None:
    from healthcheck.engine.checks.spf import parse_spf

    text = "v=spf1 " + data.decode(errors="backslashreplace")
    policy = parse_spf(text)
    if not policy.error:
        assert text.isprintable() and policy == parse_spf(text.upper().replace(" ", "  "))
        assert parse_spf(text + " -all").mechanisms[:-1] == policy.mechanisms


@target(
    b"p=reject; sp=none; np=quarantine; t=y; psd=n; adkim=s; aspf=r; fo=1:d:s",
    b" p = none ;pct=50;ri=1; rua=mailto:a@a.example!10m , https://a.example/r; ruf=mailto:b@a.example;",
)
def dmarc(data: bytes) -> None:
    from healthcheck.engine.collect.mail.dmarc import parse_dmarc

    for inherited_from in None, "a.example":
        found = parse_dmarc("v=DMARC1;" + data.decode(errors="backslashreplace"), inherited_from)
        if found.status == "valid":
            assert found.policy in ("none", "quarantine", "reject") and not found.reason
        else:
            assert found.policy in ("none", None) and found.reason


@target(
    b"version: STSv1\r\nmode: enforce\r\nmx: *.a.example\r\nmax_age: 86400\r\n",
    b"v=DKIM1; k=ed25519; p=" + b"A" * 43 + b"=",
    b"v=DKIM1; p=MBwwDQYJKoZIhvcNAQEBBQADCwAwCAIDAQABAgED",
    b"\0\5issueca.example; account=1; b=2",
)
def mail_records(data: bytes) -> None:
    from healthcheck.engine.collect.mail.caa import parse_caa
    from healthcheck.engine.collect.mail.dkim import parse_key
    from healthcheck.engine.collect.mail.sts import BadPolicy, parse_policy

    text = data.decode(errors="replace")
    for found in parse_caa([data]), parse_key(text):
        assert bool(found.reason) == (found.status == "invalid")
    with suppress(BadPolicy):
        policy = parse_policy(None, text)
        assert policy.mx or policy.mode == "none"


def _packet(sections: str) -> bytes:
    import dns.message

    return dns.message.from_text(
        f"id 1\nflags QR AA\nedns 0\n;QUESTION\na.example. IN SOA\n{sections}"
    ).to_wire()


def _reply_with(*lines: str) -> bytes:
    return _packet(";ANSWER\n" + "".join(f"a.example. 60 IN {line}\n" for line in lines))


@target(
    _reply_with(
        "SOA ns.a.example. h.a.example. 1 2 3 4 5", "NS ns.a.example.", "MX 1 .", "AAAA ::1", 'TXT "a" ""'
    ),
    _reply_with("DNSKEY 257 3 13 AAAA", "RRSIG SOA 13 2 60 2 1 7 a.example. AAAA", "NSEC b.a.example. A NS"),
    _reply_with("DS 1 13 9 00", "NSEC3PARAM 1 0 0 ab", "NSEC3 1 1 5 - 00000000 A", "CAA 0 issue x"),
    _reply_with("CSYNC 1 3 A NS", "ZONEMD 1 1 9 " + "00" * 12, "DNAME b.example.", "CDS 0 0 0 00"),
)
def packets(data: bytes) -> None:
    from healthcheck.engine.dns.wire.labels import encode_name
    from healthcheck.engine.dns.wire.reply import read_reply

    if reply := read_reply(data):
        reply.referral("a.example", ".")
        for record in reply.answer + reply.authority + reply.additional:
            for field in "name", "target", "exchange", "mname", "rname", "signer", "next_name":
                assert len(encode_name(getattr(record, field, "."))) <= 255


_SIGNED = "60 2 1 7 example. AAAA"
_NSEC3S = f";AUTHORITY\n3msev9usmd4br9s97v51r2tdvmr9iqo1.example. 60 IN NSEC3 1 1 0 - {'4' * 32} NS SOA\n"
_NSECS = ";AUTHORITY\nexample. 60 IN SOA a. b. 1 2 3 4 5\nexample. 60 IN NSEC b.example. NS SOA\n"
_EXPANDED = f";ANSWER\na.example. 60 IN A 192.0.2.1\na.example. 60 IN RRSIG A 13 1 {_SIGNED}\n"


@target(
    *map(_packet, (_NSECS, _NSEC3S, _EXPANDED + _NSECS, _EXPANDED + _NSEC3S)),
    _packet(
        f";ANSWER\na.example. 60 IN DNAME b.\na.example. 60 IN RRSIG DNAME 13 2 {_SIGNED}\n"
        "w.a.example. 60 IN CNAME w.b.\n"
    ),
)
def proofs(data: bytes) -> None:
    """Every signature counts as valid, since a zone's owner can sign anything."""
    from healthcheck.engine.dns.wire.dnssec import RRset, Verdict, signed_bytes
    from healthcheck.engine.dns.wire.keyring import Keyring, Verifier
    from healthcheck.engine.dns.wire.proof import Bogus, prove, signer_of
    from healthcheck.engine.dns.wire.records import DS, A
    from healthcheck.engine.dns.wire.reply import read_reply

    class Trusting(Keyring):
        def validate(self, rrset: RRset) -> Verdict:
            for signature in rrset.signatures:
                signed_bytes(rrset.rdatas, signature)
            return Verdict.VALID

    if reply := read_reply(data):
        for name, rtype in ("example", A), ("a.example", A), ("a.example", DS), ("w.a.example", A):
            with suppress(Bogus):
                prove(
                    Trusting(signer_of(reply, name, rtype) or "example", [], Verifier()), reply, name, rtype
                )


def _completed(coroutine: Coroutine):
    """The result of a coroutine that never waits."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("it waited")


@target(
    b"HTTP/1.1 103 x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\nA: b\r\n c\r\n"
    b"Transfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\n\r\n",
    b"HTTP/1.0 301\nLocation: https://u:p@[::1]:8/a/../b?c#d\nContent-Length: 2, 2\n\nab",
    b"HTTP/1.1 302\nLocation: //b\xc3\xbc.example:443\\%41\nConnection: close\n\nab",
)
def http(data: bytes) -> None:
    """A response reads the same however the network cuts it up."""
    from yarl import URL

    from healthcheck.engine.collect.http.reader import Reader
    from healthcheck.engine.collect.http.response import HttpFailed, Response, resolve

    def read(at_a_time: int) -> object:
        stream, response, body = io.BytesIO(data), Response(URL("http://a.example/")), bytearray()

        async def receive() -> bytes:
            return stream.read(at_a_time)

        reader = Reader(receive)
        try:
            _completed(reader.read_head(response))
        except HttpFailed as failure:
            return str(failure)
        ended = _completed(reader.read_body(response, body, 50))
        assert len(body) <= 51
        location = resolve(response.url, response.headers.get("Location", ""))
        assert not location or (str(location).isascii() and str(location).isprintable())
        assert not location or " " not in f"{location.host_port_subcomponent}{location.raw_path_qs}"
        f"{response.content_type}{response.charset}{response.header('A')}".encode()
        return response.status, list(response.headers.items()), body, ended, location

    assert read(len(data)) == read(3)


@target(
    gzip.compress(gzip.compress(b"a" * 5000)),
    zlib.compress(b"a" * 5000),
    bytes.fromhex("1b8713f825c2a2b1402034"),  # Brotli
    bytes.fromhex("28b52ffd6088124d0000106161010083d3032c") * 2,  # Zstandard
)
def codings(data: bytes) -> None:
    from healthcheck.engine.collect.http.codings import decode

    for names in ["gzip", "gzip"], ["deflate"], ["br"], ["zstd"], ["zstd", "br"]:
        assert len(decode(data, names, 1000) or b"") <= 65_536  # Brotli stops at the end of a block


@target(
    b'{"metadata":{"buildtime":"2026-01-02T03:04:05Z"},"roas":[{"asn":1,"prefix":"10.0.0.0/8","maxLength":24}]}',
    b'{"metadata":{"generated":1767323045},"roas":[{"asn":"AS1","prefix":"2001:db8::/32"}],"aspas":[[]]}',
)
def rpki(data: bytes) -> None:
    from healthcheck.config.rpki import Rpki
    from healthcheck.engine.dns.facts.rpki_file import current_prefixes
    from healthcheck.errors import NotMeasured

    with tempfile.NamedTemporaryFile() as file, suppress(NotMeasured):
        os.write(file.fileno(), data)
        prefixes = current_prefixes(Rpki(file=file.name, max_age=2**40))
        for route in "10.1.0.0/16", "2001:db8::/48":
            assert prefixes.validity(route, 0) != "valid"


@target(
    b"out-of-time?seconds=60",
    b"dns-obstructed?family=IPv4&transport=UDP&reason=cannot-send%3Ferror%3D%257Ba%257D",
    b"opted out: by letter",
)
def reasons(data: bytes) -> None:
    from healthcheck.model.reason import HostReason, args_of, code_of, family_of, in_words

    text = data.decode(errors="replace")
    in_words(text).encode()
    family_of(text)
    reason = HostReason.CANNOT_SEND(error=text)
    assert (code_of(reason), args_of(reason)) == (HostReason.CANNOT_SEND, {"error": text})


def main() -> None:
    import atheris

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=300)
    arguments = parser.parse_args()
    function, seeds = TARGETS[arguments.target]
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{arguments.target}-"))
    print(f"The corpus, and any input that fails, go to {folder}", file=sys.stderr)
    with atheris.instrument_imports(include=["healthcheck"]):
        for number, seed in enumerate(seeds):
            function(seed)
            (folder / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={arguments.seconds}", "-timeout=10", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], *options, str(folder)], function)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
