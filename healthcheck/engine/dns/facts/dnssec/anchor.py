"""The trust anchor: the DS records of the root's keys."""

from functools import cache
from pathlib import Path

from healthcheck.engine.dns.wire.records import DS, IN, Ds
from healthcheck.errors import BadInput
from healthcheck.names import ROOT

SHIPPED = Path(__file__).with_name("root.ds")


def ds_record(name: str, fields: list[str]) -> Ds:
    """From a key tag, an algorithm, a digest type and a digest in hex. Raises ValueError."""
    key_tag, algorithm, digest_type = map(int, fields[:3])
    digest = bytes.fromhex("".join(fields[3:]))
    if not (digest and 0 <= key_tag <= 0xFFFF):
        raise ValueError(fields)
    rdata = key_tag.to_bytes(2) + bytes([algorithm, digest_type]) + digest
    return Ds(name, DS, IN, 0, rdata, key_tag, algorithm, digest_type, digest)


@cache
def trust_anchor(file: str | None) -> tuple[Ds, ...]:
    """The file has one record a line, as in a zone file. Raises BadInput."""
    try:
        text = Path(file or SHIPPED).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"cannot read the trust anchor in {file}: {error.strerror}") from None
    records = []
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.partition(";")[0].upper().split():
            try:
                if fields[0] != ROOT:
                    raise ValueError(line)
                records.append(ds_record(ROOT, fields[fields.index("DS") + 1 :]))
            except ValueError:
                raise BadInput(f"{file}, line {number}: this is not a DS record for the root") from None
    if not records:
        raise BadInput(f"{file} holds no DS record")
    return tuple(records)
