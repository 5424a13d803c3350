"""Whether a browser would trust a chain, with the issuers that it would fetch."""

from typing import NamedTuple

from msgspec.structs import replace
from yarl import URL

from healthcheck.cache import Cache
from healthcheck.engine.collect.certificates import Certificates, certificates_in, issuer_urls
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.handshake import Chain
from healthcheck.engine.collect.http import Browser
from healthcheck.engine.collect.http.response import resolve
from healthcheck.errors import NotMeasured
from healthcheck.model.web import CONNECTION_FAILURES, Certificate
from healthcheck.model.web_reasons import CertificateReason

MOST_FETCHES, ISSUER_BYTES, ISSUER_SECONDS = 5, 65_536, 3600


class Trust(NamedTuple):
    certificate: Certificate | None
    incomplete: bool = False
    unmeasured: str | None = None


class ChainVerifier(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.certificates = services.get(Certificates)
        self._issuers: Cache[URL, Chain] = Cache(500)

    async def verify(self, browser: Browser, host: str, sent: Chain) -> Trust:
        """Judge a chain. Any issuer URL may open a path to a root, even if an issuer of that name came."""
        try:
            certificate = self.certificates.describe(sent, host)
        except NotMeasured as reason:
            return Trust(None, unmeasured=str(reason))
        chain, unmeasured = sent, None
        tried: set[URL] = set()
        while certificate.distrust not in (None, "self-signed") and len(tried) < MOST_FETCHES:
            urls = (resolve(URL(), url) for url in issuer_urls(chain))
            if (url := next((url for url in urls if url and url not in tried), None)) is None:
                break
            tried.add(url)
            try:
                chain += await self._fetch(browser, url)
                certificate = self.certificates.describe(chain, host)
            except NotMeasured as reason:
                unmeasured = str(reason)
        if unmeasured and not certificate.trusted:
            return Trust(replace(certificate, trusted=None, distrust=None), unmeasured=unmeasured)
        return Trust(certificate, incomplete=bool(certificate.trusted) and chain != sent)

    async def _fetch(self, browser: Browser, url: URL) -> Chain:
        if known := self._issuers.get(url):
            return known
        file = (await browser.follow(url, ISSUER_BYTES))[-1]
        if file.status in (404, 410) or file.failure_kind not in (None, *CONNECTION_FAILURES):
            return ()
        if file.status != 200 or not (issuers := certificates_in(file.body)):
            raise NotMeasured(CertificateReason.ISSUER_NOT_FETCHED)
        self._issuers.put(url, issuers, ISSUER_SECONDS)
        return issuers
