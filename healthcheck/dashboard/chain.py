"""The picture of a chain of trust: boxes in rows, from the parent's keys down to the zone's records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.dns import Dnssec, Key
from healthcheck.model.finding import Finding
from healthcheck.model.result import Result

BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW, MARGIN = 150, 42, 170, 84, 30
MOST_IN_A_ROW = 8
PARENT, DS, ENTRY_KEYS, KEY_SET, DATA_KEYS, RECORDS = range(6)
SECURE_ENTRY_POINT = 1  # a flag of keys

SIGNATURE_FAULTS = {
    "expired-signatures": "expired",
    "early-signatures": "not yet valid",
    "no-signatures": "not signed",
    "unsigned-server": "not signed",
    "false-signatures": "bogus",
    "broken-denial": "no proof",
    "bogus-parent": "bogus",
    "bogus": "bogus",
}
DS_FAULTS = {"no-key": "no such key", "wrong-digest": "wrong digest", "unsupported": "unsupported"}
ALGORITHMS = {5: "RSA", 7: "RSA", 8: "RSA", 10: "RSA", 13: "ECDSA", 14: "ECDSA", 15: "Ed25519", 16: "Ed448"}
DIGESTS = {1: "SHA-1", 2: "SHA-256", 4: "SHA-384"}


@dataclass(eq=False)
class Box:
    row: int
    title: str
    detail: str = ""
    absent: bool = False
    trusted: bool = False
    x: float = 0  # of its middle

    @property
    def y(self) -> int:
        return MARGIN + self.row * ROW


@dataclass
class Link:
    """`source` vouches for `target`, unless there is a `fault`. It `breaks` if no other will do."""

    source: Box
    target: Box
    fault: str = ""
    breaks: bool = False

    @property
    def tone(self) -> str:
        if self.fault:
            return "error" if self.breaks else "warning"
        return "good" if self.source.trusted else "neutral"


@dataclass
class Chain:
    status: str
    boxes: list[Box] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    width: int = 0
    height = 2 * MARGIN + RECORDS * ROW + BOX_HEIGHT
    box_width, box_height = BOX_WIDTH, BOX_HEIGHT
    zone_top = MARGIN + ENTRY_KEYS * ROW - 12


def chain_of(result: Result, catalogue: Catalogue) -> Chain | None:
    """None for a zone that is unsigned, and for a result that has no keys stored."""
    dnssec = result.dns.dnssec if result.dns else None
    if dnssec is None or not (dnssec.ds or dnssec.keys):
        return None
    chain = Chain(dnssec.status, links=list(_Links(result, dnssec, catalogue)))
    chain.boxes = list(dict.fromkeys(box for link in chain.links for box in (link.source, link.target)))
    _follow_trust(chain)
    rows = [[box for box in chain.boxes if box.row == row] for row in range(RECORDS + 1)]
    chain.width = COLUMN * max(3, *map(len, rows))
    for row in rows:
        for place, box in enumerate(row):
            box.x = chain.width / 2 + COLUMN * (place - (len(row) - 1) / 2)
    return chain


def _follow_trust(chain: Chain) -> None:
    for link in sorted(chain.links, key=lambda link: link.source.row):
        link.target.trusted |= link.source.trusted and not link.fault
    key_set = next((box for box in chain.boxes if box.row == KEY_SET), None)
    for link in chain.links:
        needed = key_set if link.target.row <= KEY_SET else link.target
        link.breaks = chain.status == "broken" and not (needed and needed.trusted)
    if chain.status == "broken" and not any(link.fault and link.breaks for link in chain.links):
        last = chain.links[-1]  # an alias into a bogus zone, or a fault whose findings were not kept
        last.fault, last.breaks, last.target.trusted = "bogus", True, False


class _Links:
    def __init__(self, result: Result, dnssec: Dnssec, catalogue: Catalogue) -> None:
        self._dnssec, self._keys = dnssec, {key.tag: key for key in dnssec.keys}
        self._parent = result.dns.parent if result.dns else None
        self._faults = [
            (finding, SIGNATURE_FAULTS[tag.cause.id])
            for finding in result.dnscheck or ()
            if (tag := catalogue.tag(finding.testcase, finding.tag))
            and tag.cause
            and tag.cause.id in SIGNATURE_FAULTS
        ]

    def __iter__(self) -> Iterator[Link]:
        dnssec = self._dnssec
        records = sorted(dnssec.ds, key=lambda ds: bool(ds.fault))[:MOST_IN_A_ROW]
        signers = dnssec.signers.get("DNSKEY", [])
        tags = list(dict.fromkeys([*(ds.tag for ds in records), *signers]))[:MOST_IN_A_ROW]
        entries = {tag: self._key(ENTRY_KEYS, tag) for tag in tags or list(self._keys)[:1]}
        parent = Box(PARENT, "The parent's keys" if self._parent else "Taken on trust")
        parent.trusted = dnssec.status != "island" or not records
        fault = self._fault("dnssec21")
        for ds in records:
            box = Box(DS, f"DS {ds.tag}", DIGESTS.get(ds.digest_type, f"digest type {ds.digest_type}"))
            yield Link(parent, box, fault)
            yield Link(box, entries[ds.tag], DS_FAULTS[ds.fault] if ds.fault else "")
        if not records:
            yield Link(parent, Box(DS, "No DS", "nothing is validated", absent=True), fault or "no DS")
        if not self._keys:
            return
        key_set = Box(KEY_SET, "The zone's keys", f"{len(dnssec.keys)} in the DNSKEY set")
        for tag, box in entries.items():
            if not box.absent:
                fault = self._fault("dnssec08", tag) if tag in signers else "not signed"
                yield Link(box, key_set, fault)
        yield from self._to_records(key_set)

    def _to_records(self, key_set: Box) -> Iterator[Link]:
        denial = (self._dnssec.denial or "").replace("nsec", "NSEC").replace("-opt", " opt")
        soa, denials = Box(RECORDS, "SOA"), Box(RECORDS, "Proofs of absence", denial)
        answers = Box(RECORDS, "Other records", "A, AAAA, MX, TXT")
        signers: list[int | None] = [*self._dnssec.signers.get("SOA", [])[:MOST_IN_A_ROW]]
        for tag in signers or [None]:
            key = key_set if tag is None else self._key(DATA_KEYS, tag)
            if key is not key_set:
                yield Link(key_set, key, "no such key" if key.absent else "")
            yield Link(key, soa, "not signed" if tag is None else self._fault("dnssec09", tag))
            unproven = self._fault("dnssec50", only=lambda word: word == "no proof")
            yield Link(key, denials, self._fault("dnssec10", tag) or unproven)
            yield Link(key, answers, self._fault("dnssec50", only=lambda word: word != "no proof"))

    def _key(self, row: int, tag: int) -> Box:
        key = self._keys.get(tag)
        return Box(row, f"Key {tag}", _described(key) if key else "not in the zone", absent=key is None)

    def _fault(self, case: str, key: int | None = None, only: Callable[[str], bool] = bool) -> str:
        """What a test case found wrong with a signature: first with that key's, and then with any."""
        found = [
            (finding, word)
            for finding, word in self._faults
            if finding.testcase == case and only(word) and _concerns(finding, key)
        ]
        return min(found, key=lambda each: "keytag" not in each[0].args)[1] if found else ""


def _concerns(finding: Finding, key: int | None) -> bool:
    if finding.testcase == "dnssec50":  # without a type, it only repeats that the keys are not trusted
        return "rrtype" in finding.args
    return key is None or str(finding.args.get("keytag", key)) == str(key)


def _described(key: Key) -> str:
    role = "KSK" if key.flags & SECURE_ENTRY_POINT else "ZSK"
    return f"{role}, {ALGORITHMS.get(key.algorithm, f'algorithm {key.algorithm}')} {key.bits or ''}".strip()
