"""Writing a folder of letters."""

import re
import time
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from healthcheck.config import Settings
from healthcheck.errors import BadInput
from healthcheck.importers.contacts import read_contacts
from healthcheck.model.finding import Level
from healthcheck.model.run import Run
from healthcheck.report.followup.letters import Letters, Outcome, Wording
from healthcheck.report.followup.message import mail_address, sender_of
from healthcheck.report.followup.recipients import Audience
from healthcheck.report.followup.selection import Selection
from healthcheck.report.reading import require_results
from healthcheck.report.tables.cache import ShowProgress, no_progress
from healthcheck.services import followup
from healthcheck.services.catalogue import catalogue
from healthcheck.store import Store
from healthcheck.store.repositories.expiry import DAY

DAYS_TO_FIX = 14


@dataclass(frozen=True)
class Options:
    sender: str
    by: str | None = None
    to: str | None = None
    contacts: Path | None = None
    top: int | None = None
    due: str | None = None
    template: Path | None = None
    now: float | None = None  # the demo dates its letters back


async def write(
    store: Store,
    settings: Settings,
    run: Run,
    selection: Selection,
    folder: Path,
    options: Options,
    progress: ShowProgress = no_progress,
) -> Outcome:
    """All of the letters, or none. NOTICEs are left out, unless a level or tag is chosen."""
    require_results(run)
    now = options.now or time.time()
    due = followup.end_of(options.due) if options.due else now + DAYS_TO_FIX * DAY
    wording = Wording(_template(options.template), sender_of(options.sender), settings.net.contact, now, due)
    audience = Audience(
        options.by, options.to, _contacts(options.contacts, settings) if options.contacts else {}
    )
    if not (selection.level or selection.tags):
        selection = replace(selection, level=Level.WARNING)
    require_empty(folder)
    words = catalogue(settings)
    letters = Letters(
        store, words, await followup.open_ledger(store, words, run, progress, now=now), audience
    )
    written = []
    try:
        async for recipient, message in letters.write(selection, wording, options.top):
            written.append(folder / file_name(recipient, "eml"))
            written[-1].write_bytes(message)
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        raise
    return letters.outcome


def require_empty(folder: Path) -> None:
    """Make the folder if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
    if any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty; name a new folder, so that no older file is sent by mistake")


def file_name(recipient: str, extension: str) -> str:
    """One that is harmless, and that no other recipient gets even where case is ignored."""
    stem = re.sub(r"[^a-z0-9.-]+", "-", recipient.lower())[:100].strip(".-")
    if stem != recipient or not stem:
        stem = f"{stem}_{sha256(recipient.encode()).hexdigest()[:12]}"
    return f"{stem}.{extension}"


def _template(path: Path | None) -> str | None:
    try:
        return path.read_text("utf-8-sig") if path else None
    except UnicodeError:
        raise BadInput(f"the template {path} is not in UTF-8") from None


def _contacts(path: Path, settings: Settings) -> dict[str, str]:
    contacts: dict[str, str] = {}
    for line, names, text in read_contacts(path, settings.input):
        if not names or not (address := mail_address(text)):
            raise BadInput(
                f"{path}, line {line}: expected a name and one mail address, and found {text[:80]!r}"
            )
        name = names[0].casefold().removesuffix(".")
        if contacts.setdefault(name, address) != address:
            raise BadInput(f"{path}, line {line}: {names[0][:80]!r} already has the address {contacts[name]}")
    if not contacts:
        raise BadInput(f"{path} has no row with a name and a mail address")
    return contacts
