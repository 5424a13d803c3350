"""Root hints: the names and addresses from which every lookup starts."""

from pathlib import Path

from healthcheck.engine.net.addresses import canonical
from healthcheck.errors import BadInput
from healthcheck.names import ROOT, normalise

SHIPPED = Path(__file__).with_name("root.hints")

Hosts = dict[str, tuple[str, ...]]  # name server: its addresses


def read_hints(file: str | None) -> Hosts:
    """Lines are as in IANA's named.root: an owner, perhaps a TTL and class, a type and its data."""
    try:
        text = Path(file or SHIPPED).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"cannot read the root hints in {file}: {error.strerror}") from None
    names, addresses, owner = [], dict[str, list[str]](), ROOT
    for number, line in enumerate(text.splitlines(), 1):
        fields = line.partition(";")[0].split()
        if not fields or fields[0].upper() == "$TTL":
            continue
        try:
            if len(fields) < 2:
                raise BadInput("this is not a record")
            owner = owner if line[0].isspace() else normalise(fields[0])
            if fields[-2].upper() == "NS" and owner == ROOT:
                names.append(normalise(fields[-1]))
            elif fields[-2].upper() in ("A", "AAAA"):
                addresses.setdefault(owner, []).append(canonical(fields[-1]))
        except BadInput as error:
            raise BadInput(f"{file}, line {number}: {error}") from None
    hosts = {name: tuple(addresses[name]) for name in names if name in addresses}
    if not hosts:
        raise BadInput(f"{file} names no root server with an address")
    return hosts
