"""Whom a cause is told to, and at which address."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from healthcheck.model.operators import operator_of
from healthcheck.report.followup.message import address_of_rname, mail_address
from healthcheck.report.labels import NO_VALUE, label
from healthcheck.report.tables.connection import Sql, Tables

# Only the registry can fix these, so a registrar or holder is not asked to.
REGISTRYS_OWN = "broken-parent", "bogus-parent"
_VIA_REGISTRAR = re.compile(r",? (through|at) the registrar|have the registrar ")


@dataclass(frozen=True)
class Audience:
    """The values of the label `by`, or else the operators."""

    by: str | None = None
    to: str | None = None  # the label that holds the addresses
    contacts: Mapping[str, str] = field(default_factory=dict)  # a recipient's name, case-folded: its address

    @property
    def is_registrars(self) -> bool:
        return "registrar" in (self.by or "").lower()

    def in_their_terms(self, remedy: str) -> str:
        """A registrar is not sent to the registrar."""
        return _VIA_REGISTRAR.sub("", remedy) if self.is_registrars else remedy

    async def label(self, tables: Tables) -> Sql:
        """Of a row of `domains`: its value of the label `by`, or NULL."""
        return Sql("nullif(?, ?)", await label(tables, self.by), NO_VALUE) if self.by else Sql("NULL")

    def recipient(self) -> Sql:
        """Of a row of `ledger` with its domain's `label`; NULL if nobody in this audience can act on it."""
        if self.by:
            return Sql("if(list_contains(?, cause), NULL, label)", list(REGISTRYS_OWN))
        return Sql("if(party = 'parent' OR regexp_matches(operator, ':|^[0-9.]+$'), NULL, operator)")


class AddressBook:
    """It gives no address at a domain that the run found unregistered: anyone could get the mail."""

    def __init__(self, audience: Audience) -> None:
        self._audience = audience
        self._unregistered: set[str] = set()
        self._labelled: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._soa: dict[str, str] = {}  # domain: the address in its SOA
        self._soa_at: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by the address's own domain

    async def load(self, tables: Tables) -> None:
        query = """SELECT unnest(unregistered) FROM causes
            UNION SELECT domain FROM causes WHERE cause = 'no-delegation'"""
        self._unregistered = {name for (name,) in await tables.rows(query)}
        if self._audience.by and self._audience.to:
            query = "SELECT ?, ?, count(*) FROM domains GROUP BY 1, 2 ORDER BY 1, 2"
            values = await label(tables, self._audience.by), await label(tables, self._audience.to)
            for recipient, text, count in await tables.rows(query, *values):
                if address := self._usable(mail_address(text or "")):
                    self._labelled[recipient][address] += count
        elif not self._audience.by:
            query = """SELECT rname, list(domain) FROM domains WHERE rname IS NOT NULL AND domain NOT IN
                (SELECT domain FROM causes WHERE cause = 'soa-contact') GROUP BY rname ORDER BY rname"""
            for rname, domains in await tables.rows(query):
                if address := self._usable(address_of_rname(rname)):
                    self._soa.update(dict.fromkeys(domains, address))
                    self._soa_at[_domain_of(address)][address] += len(domains)

    def address(self, recipient: str, hosted: Collection[str]) -> str | None:
        """`hosted` are the letter's domains, if the recipient runs the DNS of them all."""
        if recipient in self._unregistered:
            return None
        if listed := self._audience.contacts.get(recipient.casefold()):
            return self._usable(listed)
        if self._audience.by:
            return _commonest(self._labelled[recipient])
        # A customer's own address in its SOA must not get the faults of other customers.
        shared = {self._soa.get(domain) for domain in hosted}
        return (
            self._soa.get(recipient)
            or _commonest(self._soa_at[recipient])
            or (shared.pop() if len(shared) == 1 else None)
        )

    def has_several(self, recipient: str) -> bool:
        return len(self._labelled[recipient]) > 1 and recipient.casefold() not in self._audience.contacts

    def _usable(self, address: str | None) -> str | None:
        labels = address.rpartition("@")[2].split(".") if address else []
        within = (".".join(labels[n:]) for n in range(len(labels)))
        return address if self._unregistered.isdisjoint(within) else None


def _domain_of(address: str) -> str:
    return operator_of(address.rpartition("@")[2])


def _commonest(addresses: Counter[str]) -> str | None:
    return max(addresses, key=addresses.__getitem__, default=None)
