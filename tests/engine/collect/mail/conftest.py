"""A DNS tree with mail and web servers, and the product pointed at it."""

from contextlib import AsyncExitStack

import pytest

from healthcheck.demo.pki import Authority
from healthcheck.demo.smtp import SmtpServer, serve_smtp
from healthcheck.demo.web import WebServer, text
from healthcheck.engine import gather


class Lab:
    def __init__(self, tree, folder):
        self.tree, self.ca, self.stack = tree, Authority(), AsyncExitStack()
        self.web = self.enter(WebServer(self.ca))
        self.port = self.enter(serve_smtp({"127.0.0.1": SmtpServer("holds.the.port")}))
        (folder / "ca.pem").write_bytes(self.ca.pem)
        (folder / "anchor").write_text(f". DS {tree.root.signer.keys[0].ds('.')}")
        self.values = {
            "smtp.port": self.port,
            "web.https_port": self.web.https_port,
            "web.http_port": self.web.http_port,
            "tls.ca_file": str(folder / "ca.pem"),
            "dns.trust_anchor": str(folder / "anchor"),
        }

    def enter(self, context):
        return self.tree.background.run(self.stack.enter_async_context(context))

    def mailer(self, name, mailer=None):
        """Give the name an address with a mail server on it, by default a healthy one."""
        mailer = mailer or SmtpServer(name, self.ca.issue(name).context())
        (mailer.address,) = self.tree.host(name)
        self.enter(serve_smtp({mailer.address: mailer}, self.port))
        return mailer

    def sts(self, domain, policy):
        """Announce and serve an MTA-STS policy. Gives the site."""
        self.tree.zones[domain].add('_mta-sts TXT "v=STSv1; id=1"')
        self.tree.background.run(self.web.listen(self.tree.host(f"mta-sts.{domain}")))
        site = self.web.add(f"mta-sts.{domain}")
        site.https = {"/.well-known/mta-sts.txt": text(policy) if isinstance(policy, str) else policy}
        return site

    def gatherer(self, values=None, **options):
        return gather.open_gatherer(self.tree.settings({**self.values, **(values or {})}), **options)

    async def gather(self, domain, *collectors, values=None):
        async with self.gatherer(values) as gatherer:
            result = await gatherer.gather(domain, 1, collectors)
        assert "internal-error" not in result.unmeasured
        return result

    @staticmethod
    def tags(result, case=None):
        return {finding.tag for finding in result.mailcheck if case in (None, finding.testcase)}

    @staticmethod
    def unmeasured(result):
        return {case for cases in result.unmeasured.values() for case in cases}


@pytest.fixture
def lab(tree, tmp_path):
    lab = Lab(tree, tmp_path)
    yield lab
    tree.background.run(lab.stack.aclose())
