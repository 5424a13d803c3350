import asyncio
import csv
import io
import json
from email import message_from_bytes, policy

import pytest
from click.testing import CliRunner

from healthcheck.cli.main import healthcheck
from healthcheck.store import open_store
from tests.support.stores import environment_of


class Registry:
    """The commands, run in this process on one store."""

    def __init__(self, store, settings, folder):
        self.store, self.folder, self._env = store, folder, environment_of(settings)
        self._folders = 0

    async def __call__(self, *words, status=0):
        done = await asyncio.to_thread(
            CliRunner().invoke, healthcheck, list(map(str, words)), env=self._env, catch_exceptions=False
        )
        assert done.exit_code == status, done.stderr
        return done

    async def json(self, *words):
        return json.loads((await self(*words, "--format", "json")).stdout)

    async def states(self, *words):
        rows = await self.json("followup", "list", *words)
        return {(row["domain"], row["cause"]): row["state"] for row in rows}

    async def letters(self, *words, sent=False):
        """By address."""
        self._folders += 1
        self.written = self.folder / f"letters-{self._folders}"
        sender = "Test Registry <dns@nic.test>"
        done = await self(
            "fixes", "latest", "--write", self.written, "--format", "eml", "--from", sender, *words
        )
        self.said = done.stderr
        if sent:
            await self("followup", "notified", self.written, "--ticket", f"T-{self._folders}")
        return {str(each.message["To"]): each for each in map(Letter, self.written.iterdir())}


class Letter:
    def __init__(self, path):
        self.message = message_from_bytes(path.read_bytes(), policy=policy.default)
        self.lines = self.message.get_body().get_content().splitlines()
        self.text = " ".join(" ".join(self.lines).split())
        tables = [part.get_content() for part in self.message.iter_attachments()]
        rows = [row for table in tables for row in csv.DictReader(io.StringIO(table))]
        self.notes = {(row["domain"], row["cause"]): row["note"] for row in rows}


@pytest.fixture
def registry_on_both(store, store_settings, tmp_path):
    return Registry(store, store_settings, tmp_path)


@pytest.fixture
async def registry(sqlite_settings, tmp_path):
    async with open_store(sqlite_settings) as store:
        yield Registry(store, sqlite_settings, tmp_path)
