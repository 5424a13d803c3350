"""A cause: one thing to fix, by one party. The catalogue puts it in words."""

from enum import StrEnum

from msgspec import Struct

from healthcheck.model.finding import Finding, Level

LAME_SERVER = "lame-server"
TAKEOVER_RISK = "takeover-risk"
# The causes that put a name server wholly out of service.
SERVER_OUTAGES = frozenset({LAME_SERVER, "no-working-server", "server-without-address"})


class Party(StrEnum):
    """Who can fix a problem."""

    SERVER = "server"  # whoever runs the name servers that the finding names
    ZONE = "zone"  # whoever edits and signs the zone
    PARENT = "parent"  # the registrar or registry, who hold the delegation and DS
    MAIL = "mail"  # whoever runs the mail server
    WEB = "web"  # whoever runs the web server


class Cause(Struct, omit_defaults=True, gc=False):
    id: str  # of its kind, such as "lame-server"; "testcase.TAG" for a tag that declares no kind
    level: Level
    party: Party
    operator: str  # who must fix it: a registered domain, the parent zone, or a web server's network
    findings: list[int]  # positions in `Result.findings()`; the first shows the fault best
    servers: list[str] = []  # that have the fault, as "name/address", or "name" if it has no address
    unregistered: list[str] = []  # of a takeover risk: the domains that do not exist in DNS

    @property
    def hosts(self) -> list[str]:
        """The servers' names."""
        return list(dict.fromkeys(split_server(server)[0] for server in self.servers))

    def among(self, findings: list[Finding]) -> list[Finding]:
        """This cause's own, given `list(result.findings())`."""
        return [findings[position] for position in self.findings]


def split_server(server: str) -> tuple[str, str]:
    name, _, address = server.rpartition("/")
    return (name, address) if name else (address, "")


def servers_in(finding: Finding, names: dict[str, str]) -> list[str]:
    """The servers that a finding is about, written as in a cause. `names` has each address's name."""
    args = finding.args
    if text := args.get("ns_list") or args.get("ns"):
        return str(text).split(";")
    if text := args.get("ns_ip_list") or args.get("ns_ip"):
        return [
            address if "/" in address else f"{names.get(address) or args.get('nsname') or address}/{address}"
            for address in str(text).split(";")
        ]
    if host := args.get("host"):
        return [f"{host}/{args['ip']}" if args.get("ip") else str(host)]
    text = args.get("nsname_list") or args.get("nsname")
    return str(text).split(";") if text else []
