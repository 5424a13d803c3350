"""A letter as a mail message, and back. What was crawled or imported reaches no header unchecked."""

import csv
import io
import re
from collections import defaultdict
from email import message_from_bytes, policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.names import normalise
from healthcheck.report.render.escaping import printable

RECORD_HEADER = "X-Healthcheck-Letter"
ATTACHMENT = "domains.csv"
# Narrower than RFC 5322, whose other characters can route mail elsewhere or begin an encoded word.
_MAILBOX = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_+'-]*(\.[A-Za-z0-9_+'-]+)*")
_HOST = re.compile(r"([a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]*")


class SentLetter(NamedTuple):
    """What a letter's own file says of it."""

    id: str
    testrun: int
    queued_at: int  # which tells the run from another store's of that number
    recipient: str
    address: str
    causes: dict[str, str]  # id: its domains, joined by spaces


def mail_address(text: str) -> str | None:
    """The text as one plain address at a domain name, or None if it is anything else."""
    mailbox, _, host = text.strip().rpartition("@")
    try:
        host = normalise(host)
    except BadInput:
        return None
    plain = len(mailbox) <= 64 and _MAILBOX.fullmatch(mailbox) and _HOST.fullmatch(host)
    return f"{mailbox}@{host}" if plain else None


def address_of_rname(rname: str) -> str | None:
    parts = re.fullmatch(r"((?:\\\.|[^.\\])+)\.(.+)", rname.replace("\\046", "\\."))
    return parts and mail_address(parts[1].replace("\\.", ".") + "@" + parts[2])


def sender_of(text: str) -> Address:
    name, plain = parseaddr(text)
    if not text.isprintable() or text.count("@") != 1 or not (address := mail_address(plain)):
        raise BadInput(f"a sender is one address, as in 'Example Registry <dns@nic.example>', not {text!r}")
    return Address(_header_text(name), addr_spec=address)


def compose(
    run: Run,
    sender: Address,
    recipient: str,
    address: str,
    text: str,
    table: bytes,
    now: float,
) -> bytes:
    """`text` starts with its `Subject:` line. `table` is CSV to attach, unless it is empty."""
    subject, _, body = text.strip().partition("\n")
    if not subject.startswith("Subject:"):
        raise BadInput("a letter's template must begin with a line `Subject: ...`")
    message = EmailMessage(policy.default.clone(cte_type="7bit"))
    message["From"], message["To"] = sender, address
    message["Subject"] = _header_text(subject.removeprefix("Subject:"))
    message["Date"], message["Message-ID"] = formatdate(now, usegmt=True), make_msgid(domain=sender.domain)
    record = urlencode({"number": run.testrun, "queued": int(run.queued_at), "for": recipient})
    message[RECORD_HEADER] = " ".join(re.findall(".{1,54}", record))  # with room to fold
    message.set_content(body.strip() + "\n")
    if table:
        message.add_attachment(table, "text", "csv", filename=ATTACHMENT, params={"charset": "utf-8"})
    return message.as_bytes()


def read_letter(data: bytes) -> SentLetter | None:
    """None for a message that `compose` did not make."""
    message = message_from_bytes(data, policy=policy.default)
    record = dict(parse_qsl("".join(message.get(RECORD_HEADER, "").split())))
    domains = defaultdict(list)
    try:
        for part in message.iter_attachments():
            if part.get_filename() == ATTACHMENT:
                for row in csv.DictReader(io.StringIO(part.get_content())):
                    domains[row["cause"]].append(row["domain"].removeprefix("'"))
        return SentLetter(
            sha256(f"{message['Message-ID']} {record}".encode()).hexdigest()[:20],
            int(record["number"]),
            int(record["queued"]),
            record["for"],
            str(message.get("To", "")),
            {cause: " ".join(dict.fromkeys(names)) for cause, names in domains.items()},
        )
    except (KeyError, ValueError, AttributeError, csv.Error):
        return None


def _header_text(text: str) -> str:
    """The email package decodes an encoded word, and may write out the line break that it hid."""
    return printable(" ".join(text.split()))[:200].replace("=?", "= ?")
