"""DKIM keys at the configured selectors (RFC 6376 §3.6.1, RFC 8463)."""

from base64 import b64decode

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_der_public_key

from healthcheck.engine.collect.mail.lookups import texts
from healthcheck.engine.collect.mail.taglist import parse_tags
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import DkimKey
from healthcheck.model.mail_reasons import RecordReason
from healthcheck.names import child_of

UNUSED_SELECTOR = "healthcheck-wildcard-test"
ED25519_BYTES = 32


async def dkim_keys(zone: Zone) -> dict[str, DkimKey]:
    selectors = [selector.lower() for selector in zone.network.settings.mail.dkim_selectors]
    started = {selector: zone.start(_key_at(zone, selector)) for selector in selectors}
    return {selector: key for selector, finding in started.items() if (key := await finding)}


async def _key_at(zone: Zone, selector: str) -> DkimKey | None:
    try:
        found = await _key_records(zone, selector)
        if not found or found == await _key_records(zone, UNUSED_SELECTOR):
            return None
    except NotMeasured as error:
        return DkimKey("unmeasured", reason=str(error))
    if len(found) > 1:
        return DkimKey("invalid", reason=RecordReason.SEVERAL(count=len(found)))
    return parse_key(found[0])


async def _key_records(zone: Zone, selector: str) -> list[str]:
    found = await texts(zone, child_of(zone.name, f"{selector}._domainkey"))
    return [text for text in found if _is_key(parse_tags(text).tags)]


def _is_key(tags: dict[str, str]) -> bool:
    return tags["v"].startswith("DKIM1") if "v" in tags else "p" in tags


def parse_key(text: str) -> DkimKey:
    """The verdict on a DKIM record. The record itself is not kept: it is long, and says nothing more."""
    tags, repeated, malformed = parse_tags(text)
    algorithm = tags.get("k", "rsa")
    if repeated or malformed or "p" not in tags:
        return DkimKey("invalid", reason=RecordReason.DKIM_MALFORMED)
    if not tags["p"]:
        return DkimKey("absent")
    try:
        return DkimKey("valid", algorithm=algorithm, bits=_bits(algorithm, "".join(tags["p"].split())))
    except (ValueError, UnsupportedAlgorithm):
        return DkimKey("invalid", reason=RecordReason.DKIM_BAD_KEY)


def _bits(algorithm: str, encoded: str) -> int:
    data = b64decode(encoded.rstrip("=") + "=" * (-len(encoded.rstrip("=")) % 4), validate=True)
    if algorithm == "ed25519" and len(data) == ED25519_BYTES:
        return 8 * ED25519_BYTES
    if algorithm == "rsa" and isinstance(key := load_der_public_key(data), RSAPublicKey):
        return key.key_size
    raise ValueError(algorithm)
