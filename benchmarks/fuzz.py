"""Fuzz one of our parsers: `python -m benchmarks.fuzz TARGET [--seconds N]`. Needs `pip install atheris`.

A target is a function of bytes that may raise nothing, and a few seeds. To add one, decorate it with
`@target`, and import the parser inside it so that atheris can instrument it.
"""

import argparse
import gzip
import io
import sys
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Target = Callable[[bytes], None]
TARGETS: dict[str, tuple[Target, tuple[bytes, ...]]] = {}


def target(*seeds: bytes) -> Callable[[Target], Target]:
    def register(function: Target) -> Target:
        TARGETS[function.__name__] = function, seeds
        return function

    return register


def _zipped(content: bytes) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("list.csv", content)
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
    _zipped(b"1,a.example\n"),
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
    assert (len(members), len(said)) == (tally.names, tally.rejected)
    assert all(normalise(domain) == domain for domain, _ in members)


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


def _reply_with(*lines: str) -> bytes:
    import dns.message

    header = "id 1\nflags QR AA\nedns 0\n;QUESTION\na.example. IN SOA\n;ANSWER\n"
    return dns.message.from_text(header + "".join(f"a.example. 60 IN {line}\n" for line in lines)).to_wire()


@target(
    _reply_with(
        "SOA ns.a.example. h.a.example. 1 2 3 4 5", "NS ns.a.example.", "MX 1 .", "AAAA ::1", 'TXT "a" ""'
    ),
    _reply_with("DNSKEY 257 3 13 AAAA", "RRSIG SOA 13 2 60 2 1 7 a.example. AAAA", "NSEC b.a.example. A NS"),
    _reply_with("DS 1 13 9 00", "NSEC3PARAM 1 0 0 ab", "NSEC3 1 1 5 - 00000000 A", "CAA 0 issue x"),
)
def packets(data: bytes) -> None:
    from healthcheck.engine.dns.wire.labels import encode_name
    from healthcheck.engine.dns.wire.reply import read_reply

    if reply := read_reply(data):
        reply.referral("a.example", ".")
        for record in reply.answer + reply.authority + reply.additional:
            for field in "name", "target", "exchange", "mname", "rname", "signer", "next_name":
                assert len(encode_name(getattr(record, field, "."))) <= 255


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
