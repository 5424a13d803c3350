"""The demo's small internet: a DNS tree with hosting companies, and their mail and web servers."""

import socket
from base64 import b64encode
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from healthcheck.config import Settings, override
from healthcheck.demo.dns import Key, Signer, Tree, Zone
from healthcheck.demo.dns.tree import ROOT_SERVERS
from healthcheck.demo.pki import Authority
from healthcheck.demo.smtp import SmtpServer, serve_smtp
from healthcheck.demo.web import SECURITY_HEADERS, WebServer, healthy_pages, reply, text
from healthcheck.errors import Unavailable

ED25519 = 15
NETWORK = "127.53.0.0/16"
# Loopback is local and has a single IPv6 address, which is no fault of the demo's domains.
EXCUSED = (
    "A01_LOCAL_USE_ADDR",
    "A01_NO_GLOBALLY_REACHABLE_ADDR",
    "NO_IPV6_NS_CHILD",
    "NO_IPV6_NS_DEL",
    "WEB_NO_IPV6",
)


@dataclass(frozen=True)
class Operator:
    """A company that runs name servers, a mail server and a web server for its customers."""

    domain: str
    systems: tuple[int, int]  # the AS of each name server
    web_software: str
    starttls: bool = True
    dane: bool = False

    @property
    def nameservers(self) -> list[str]:
        return [f"ns1.{self.domain}", f"ns2.{self.domain}"]

    @property
    def mail_host(self) -> str:
        return f"mail.{self.domain}"

    @property
    def web_host(self) -> str:
        return f"web.{self.domain}"


class DemoInternet:
    def __init__(self, tree: Tree, folder: Path) -> None:
        self.tree = tree
        self.authority = Authority()
        self.web = WebServer(self.authority)
        self.servers = AsyncExitStack()
        self._folder = folder
        self._smtp_port = 0
        tree.background.run(self.servers.enter_async_context(self.web))

    def add_operator(self, operator: Operator) -> None:
        tree, run = self.tree, self.tree.background.run
        for name, system in zip(operator.nameservers, operator.systems, strict=True):
            tree.host(name, asn=system)
        zone = tree.zone(operator.domain, "@ MX 10 mail", ns=operator.nameservers, sign=operator.dane)
        identity = self.authority.issue(operator.mail_host)
        if operator.dane:
            zone.add(f"_25._tcp.mail TLSA 3 0 1 {sha256(identity.der).hexdigest()}")
        [address] = tree.host(operator.mail_host, asn=operator.systems[0])
        mailer = SmtpServer(operator.mail_host, identity.context() if operator.starttls else None)
        self._smtp_port = run(
            self.servers.enter_async_context(serve_smtp({address: mailer}, self._smtp_port))
        )
        run(self.web.listen(tree.host(operator.web_host, asn=operator.systems[0])))

    def add_domain(self, name: str, operator: Operator, signer: Signer | None) -> Zone:
        """With nothing wrong but, without a signer, the lack of DNSSEC."""
        records = f"""
            @ SOA {operator.nameservers[0]}. hostmaster.{operator.domain}. 1 14400 3600 1209600 3600
            @ A {self.tree.hosts[operator.web_host][0]}
            www CNAME @
            @ MX 10 {operator.mail_host}.
            @ TXT "v=spf1 mx -all"
            _dmarc TXT "v=DMARC1; p=reject"
            default._domainkey TXT "v=DKIM1; k=ed25519; p={b64encode(Key(ED25519).dnskey.key).decode()}"
        """
        front_page = reply(
            f"<title>{name}</title>", headers={**SECURITY_HEADERS, "Server": operator.web_software}
        )
        self.web.add(f"www.{name}", name).https = {**healthy_pages(name), "/": front_page}
        return self.tree.zone(name, records, ns=operator.nameservers, sign=signer or False)

    def add_mta_sts(self, name: str, operator: Operator) -> None:
        self.tree.zones[name].add(f"""
            mta-sts CNAME {operator.web_host}.
            _mta-sts TXT "v=STSv1; id=1"
            _smtp._tls TXT "v=TLSRPTv1; rua=mailto:reports@{name}"
        """)
        policy = f"version: STSv1\nmode: enforce\nmx: {operator.mail_host}\nmax_age: 1209600\n"
        self.web.add(f"mta-sts.{name}").https = {"/.well-known/mta-sts.txt": text(policy)}

    def settings(self) -> Settings:
        """The defaults, confined to this internet. Nothing of the user's own goes into them."""
        values = {
            "net.allow": [NETWORK],
            "net.rate": 0,
            "crawl.second_look": 0,
            "dns.hints": self._file("root.hints", self.tree.hints),
            "dns.trust_anchor": self._file("root.ds", self.tree.trust_anchor),
            "dns.port": self.tree.port,
            "smtp.port": self._smtp_port,
            "web.http_port": self.web.http_port,
            "web.https_port": self.web.https_port,
            "tls.ca_file": self._file("roots.pem", self.authority.pem.decode()),
            "checks.levels": dict.fromkeys(EXCUSED, "INFO"),
        }
        return override(Settings(), values)

    def _file(self, name: str, content: str) -> str:
        (self._folder / name).write_text(content)
        return str(self._folder / name)


def _require_loopback() -> None:
    try:
        with socket.create_server((ROOT_SERVERS["a.root-servers"], 0)) as listener:
            socket.create_connection(listener.getsockname(), timeout=5).close()
    except OSError as error:
        raise Unavailable(
            f"the demo needs the loopback interface up, with {NETWORK} on it: {error}"
        ) from None


@contextmanager
def open_demo_internet() -> Iterator[DemoInternet]:
    _require_loopback()
    with TemporaryDirectory(prefix="healthcheck-demo-") as folder, Tree() as tree:
        internet = DemoInternet(tree, Path(folder))
        try:
            yield internet
        finally:
            tree.background.run(internet.servers.aclose())
