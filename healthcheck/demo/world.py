"""The demo's small internet: a DNS tree with hosting companies, and their mail and web servers."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from healthcheck.config import Settings, override
from healthcheck.demo.dns import Signer, Tree, Zone
from healthcheck.demo.pki import Authority
from healthcheck.demo.smtp import Mailer, serve_smtp
from healthcheck.demo.web import WebServer

NETWORK = "127.53.0.0/16"
# Loopback is local and has a single IPv6 address, which is no fault of the demo's domains.
EXCUSED = (
    "A01_LOCAL_USE_ADDR",
    "A01_NO_GLOBALLY_REACHABLE_ADDR",
    "NO_IPV6_NS_CHILD",
    "NO_IPV6_NS_DEL",
)


@dataclass(frozen=True)
class Operator:
    """A company that runs name servers, a mail server and a web server for its customers."""

    domain: str
    systems: tuple[int, int]  # the AS of each name server
    starttls: bool = True

    @property
    def nameservers(self) -> list[str]:
        return [f"ns1.{self.domain}", f"ns2.{self.domain}"]

    @property
    def mail_host(self) -> str:
        return f"mail.{self.domain}"

    @property
    def web_host(self) -> str:
        return f"web.{self.domain}"


class World:
    def __init__(self, tree: Tree, folder: Path) -> None:
        self.tree = tree
        self.authority = Authority()
        self.web = WebServer(self.authority)
        self.servers = AsyncExitStack()
        self._folder = folder
        self._smtp_port = 0
        tree.background.run(self.servers.enter_async_context(self.web))

    def add_operator(self, operator: Operator) -> None:
        tree = self.tree
        tree.zone(operator.domain, f"@ MX 10 {operator.mail_host}.", ns=self._placed(operator))
        [mail] = tree.host(operator.mail_host, asn=operator.systems[0])
        tls = self.authority.issue(operator.mail_host).context() if operator.starttls else None
        smtp = serve_smtp({mail: Mailer(operator.mail_host, tls)}, self._smtp_port)
        self._smtp_port = tree.background.run(self.servers.enter_async_context(smtp))
        tree.background.run(self.web.listen(tree.host(operator.web_host, asn=operator.systems[0])))

    def add_domain(self, name: str, operator: Operator, signer: Signer | None) -> Zone:
        """With nothing wrong but, without a signer, the lack of DNSSEC."""
        records = f"""
            @ SOA {operator.nameservers[0]}. hostmaster.{operator.domain}. 1 14400 3600 1209600 3600
            @ A {self.tree.hosts[operator.web_host][0]}
            www CNAME @
            @ MX 10 {operator.mail_host}.
            @ TXT "v=spf1 mx -all"
            _dmarc TXT "v=DMARC1; p=reject"
        """
        self.web.add(f"www.{name}", name)
        return self.tree.zone(name, records, ns=operator.nameservers, sign=signer or False)

    def settings(self) -> Settings:
        """The defaults, confined to this world. Nothing of the user's own goes into them."""
        hints, roots = self._folder / "root.hints", self._folder / "roots.pem"
        hints.write_text(self.tree.hints)
        roots.write_bytes(self.authority.pem)
        values = {
            "net.allow": [NETWORK],
            "net.rate": 0,
            "dns.hints": str(hints),
            "dns.port": self.tree.port,
            "smtp.port": self._smtp_port,
            "web.http_port": self.web.http_port,
            "web.https_port": self.web.https_port,
            "tls.ca_file": str(roots),
            "checks.levels": dict.fromkeys(EXCUSED, "INFO"),
        }
        return override(Settings(), values)

    def _placed(self, operator: Operator) -> list[str]:
        for name, system in zip(operator.nameservers, operator.systems, strict=True):
            self.tree.host(name, asn=system)
        return operator.nameservers


@contextmanager
def open_world() -> Iterator[World]:
    with TemporaryDirectory(prefix="healthcheck-demo-") as folder, Tree() as tree:
        world = World(tree, Path(folder))
        try:
            yield world
        finally:
            tree.background.run(world.servers.aclose())
