"""The API against its own description."""

import asyncio
import re
import sys

from healthcheck.dashboard.views import OPERATIONS, ROUTES
from tests.dashboard.support import add_users, dashboard
from tests.support.services import free_port

# No schema can say which text is a domain's name, so a well-formed request may still get a 400.
SETTINGS = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "403", "404", "409", "429"]
[parameters]
"path.run" = "2"
"query.name" = "alder"
[[operations]]
include-path = "/api/v1/domain"
parameters = { "query.name" = "markup.test" }
[[operations]]
include-path = "/api/v1/runs/{run}/server"
parameters = { "query.name" = "ns2.host1.test" }
"""


async def test_every_request_is_described_with_its_answer(client):
    described = await (await client()).api("/openapi.json")
    served = {
        (route.method.lower(), re.sub(r"\{run.*\}", "{run}", route.path))
        for route in ROUTES
        if route.path.startswith("/api/v1")
    }
    assert {(method, path) for path, methods in described["paths"].items() for method in methods} == served
    untyped = [each.path for each in OPERATIONS if getattr(each.returns, "__origin__", None) is dict]
    assert untyped == [], "give these views a TypedDict or a Struct to return"


async def test_schemathesis_finds_nothing(embedded, sqlite_settings, tree, tmp_path):
    await add_users(embedded)
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    port = free_port()
    async with dashboard(
        sqlite_settings, tree.values() | {"crawl.collect": ["dnscheck"]}, port=port
    ) as client:
        token = (await client("root", token=True)).session.headers["Authorization"]
        options = "--checks all --seed 18 --max-examples 4 --phases examples,fuzzing"
        run = await asyncio.create_subprocess_exec(
            *[
                sys.executable,
                "-m",
                "schemathesis.cli",
                "run",
                f"http://127.0.0.1:{port}/api/v1/openapi.json",
            ],
            *["--header", f"Authorization: {token}", *options.split()],
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output = (await run.communicate())[0].decode()
    assert run.returncode == 0, output
    assert f"Tested: {len(OPERATIONS)}" in output
