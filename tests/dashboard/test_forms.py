"""Forms in Chromium, through a real nginx that adds TLS, on both stores."""

import re
import time
from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from healthcheck.crawl.local.lock import WorkerLock
from healthcheck.model.impact import Impact
from healthcheck.model.optout import OptOut
from healthcheck.model.status import Tally, WorkerStatus
from healthcheck.store import open_store
from healthcheck.store.maintenance import lifecycle
from healthcheck.store.repositories.users import Users, hash_password
from tests.dashboard.browsing import heading, press, program, sign_in
from tests.dashboard.support import PASSWORD, add_alder, add_users, dashboard
from tests.report.support import add_run, result
from tests.support.dashboard import Nginx
from tests.support.services import free_port

pytestmark = pytest.mark.asyncio(loop_scope="module")
DOMAINS, NEW_PASSWORD = "Domains, one on each line", "quite another password"


@pytest.fixture
def visit(browser, store_settings, tmp_path):
    """Gives a tab that is signed in, and the store."""

    @asynccontextmanager
    async def opened(user, path, **options):
        port = free_port()
        async with open_store(store_settings) as store:
            await add_alder(store)
            await add_users(store)
            with Nginx(tmp_path, program("nginx"), port) as proxy:
                async with (
                    dashboard(store_settings, port=port, proxies=["127.0.0.1"]),
                    await browser.new_context(
                        base_url=proxy.url, ignore_https_errors=True, **options
                    ) as tabs,
                ):
                    page = await tabs.new_page()
                    await sign_in(page, user, path)
                    yield page, store

    return opened


def alert(page):
    return expect(page.get_by_role("alert"))


async def add(page, text, notice):
    await page.get_by_label(DOMAINS).fill(text)
    await press(page, "Add them")
    await expect(page.get_by_role("status")).to_have_text(notice)


async def test_lists_are_pasted_uploaded_refused_and_removed(visit):
    async with visit("olga", "/set?name=alder") as (page, store):
        cookies = {cookie["name"]: cookie for cookie in await page.context.cookies()}
        assert cookies["healthcheck_session"]["secure"]
        await add(page, "a.test, b.test\nhttps://c.test/,https://d.test/", "Added 4 new domains.")
        await add(page, "Domain\tOwner\ne.test\tAnn\nboth.test\tBo", "Added 1 new domain.")
        table = {
            "name": "list.csv",
            "mimeType": "text/csv",
            "buffer": b"\xef\xbb\xbfid;domain\n1;f.test\n2;g.test\n",
        }
        await page.get_by_label("Or a file").set_input_files(table)
        await add(page, "", "Added 2 new domains.")
        assert await store.sets.labels("alder", ["both.test"]) == {
            "both.test": {"sector": "retail", "Owner": "Bo"}
        }

        faulty = "good.test\nbad..test\nfine.test\n</textarea>@x.test"
        await page.get_by_label(DOMAINS).fill(faulty)
        await press(page, "Add them")
        await alert(page).to_contain_text(re.compile("line 2.*line 4", re.DOTALL))
        await heading(page).to_have_text("alder")
        await expect(page.get_by_label(DOMAINS)).to_have_value(faulty)

        await page.goto(page.url)  # the address that the refused form left
        await heading(page).to_have_text("Sets")
        await page.goto("/set?name=alder")
        await page.get_by_label("Or a file").set_input_files(table | {"buffer": b"a.test\n" * 600_000})
        await expect(page.locator("[type=file]:invalid")).to_have_count(1)
        await page.get_by_label("Or a file").set_input_files([])
        for text, button, why in (
            ("h.test, i..test, j.test", "Add them", "rejected 'i..test'"),
            ("h.test,ns.host.test\ni.test,ns.host.test", "Add them", "several columns"),
            ("stranger.test", "Remove them", "None of these domains is in the set"),
        ):
            await page.get_by_label(DOMAINS).fill(text)
            await press(page, button)
            await alert(page).to_contain_text(why)

        await page.get_by_label(DOMAINS).fill("both.test\nstranger.test")
        await press(page, "Remove them")
        await expect(page.locator("main")).to_contain_text("Remove 1 domain from alder, with their labels")
        assert await store.sets.size("alder") == 13
        await press(page, "Remove them")
        await expect(page.get_by_role("status")).to_have_text("Removed 1 domain.")
        assert await store.sets.size("alder") == 12

        await page.get_by_role("link", name="12 domains").click()
        await page.get_by_role("link", name="a.test", exact=True).click()
        await heading(page).to_have_text("Not examined yet")


async def test_an_administrator_loses_and_leaks_nothing_without_javascript(visit):
    async with visit("root", "/", java_script_enabled=False) as (page, store):
        await page.get_by_label(DOMAINS).fill("private.test")
        for name in "alder ", "Alder":
            await page.get_by_label("Name", exact=True).fill(name)
            await press(page, "Create the set")
            await alert(page).to_contain_text("already a set alder")
        assert await store.sets.sizes() == {"alder": 6}
        await page.get_by_label("Name", exact=True).fill(" cedar ")
        await press(page, "Create the set")
        await heading(page).to_have_text("cedar")
        assert await store.sets.sizes() == {"alder": 6, "cedar": 1}

        strict = OptOut("domain", "shy.test", "no-contact", "asked", 1)
        await store.optouts.add(strict)
        for target, question in (".", "every domain"), ("shy.test", "replaces a stricter"):
            await page.goto("/optouts")
            await page.get_by_label("Domain or network").fill(target)
            await page.get_by_label("Reason").fill("a ticket")
            await page.get_by_label("What is still allowed").select_option("dns-only")
            await press(page, "Add the opt-out")
            await expect(page.locator("main")).to_contain_text(question)
            assert await store.optouts.all() == [strict]
        await press(page, "Add the opt-out")
        await heading(page).to_have_text("Opt-outs")
        assert [(each.level, each.reason) for each in await store.optouts.all()] == [("dns-only", "a ticket")]

        await add_run(store, [result("private.test", impact=Impact(dns="working", mail="down"))], "cedar")
        await page.goto("/domain?name=private.test")
        await expect(page.locator(".impact li")).to_have_text(
            ["DNS working", "Mail down", "Web not measured"]
        )
        async with page.expect_download() as download:
            await page.evaluate("location = '/runs/latest/export?format=csv&set=cedar'")
        assert ",working,down," in (await (await download.value).path()).read_text()


async def test_sessions_end_and_begin_without_loss(visit):
    async with visit("olga", "/set?name=alder") as (page, store):
        users = Users(store)
        await page.get_by_label(DOMAINS).fill("late.test")
        await users.revoke(await users.keys())
        await press(page, "Add them")
        await alert(page).to_contain_text("session had ended")
        await sign_in(page, "olga", None)
        await expect(page.get_by_label(DOMAINS)).to_have_value("late.test")
        assert await store.sets.size("alder") == 6
        await add(page, "late.test", "Added 1 new domain.")

        other = await page.context.new_page()
        await other.goto("/account")
        for label, text in ("Current", PASSWORD), ("New password", NEW_PASSWORD), ("again", NEW_PASSWORD):
            await other.get_by_label(label).fill(text)
        await press(other, "Change the password")
        await expect(other.get_by_role("status")).to_contain_text("is changed")
        await press(page, "Sign out")
        await heading(page).to_have_text("Sign in")
        await other.reload()
        await heading(other).to_have_text("Sign in")

        for _ in range(6):
            await page.goto("/login")
            await page.get_by_label("Name").fill("vera")
            await page.get_by_label("Password").fill("a guess")
            await page.keyboard.press("Enter")
            await alert(page).to_be_visible()
        await alert(page).to_contain_text("Too many")
        hashed = hash_password(NEW_PASSWORD)
        await users.change("vera", lambda user: replace(user, password=hashed))
        await sign_in(page, "vera", None, NEW_PASSWORD)


async def test_a_run_starts_once_and_its_status_stays_true(visit):
    async with visit("olga", "/set?name=alder") as (page, store):
        other = await page.context.new_page()
        await other.goto("/set?name=alder")
        await page.get_by_role("button", name="Start a run").dblclick()
        await expect(page.get_by_role("status")).to_have_text("Run 3 is queued.")
        await press(other, "Start a run")  # as the second click does without JavaScript
        await expect(other.get_by_role("status")).to_have_text("Run 3 is queued.")
        await other.close()
        assert len(await store.runs.all()) == 3

        await expect(page.locator(".progress")).to_contain_text("Waiting for a worker")
        worker = WorkerStatus("crawler:1", 0, time.time(), 200, 6, 0, True, Tally(), {}, None, [])
        await WorkerLock(store, "daemon", 200, "").renew([], worker, {})
        await expect(page.locator(".progress")).to_contain_text("not known yet")
        [item] = await store.queue.window(1)
        await store.queue.replace({item: replace(item, looks=1, not_before=int(time.time()) + 600)})
        await expect(page.locator(".progress")).to_contain_text("1 waiting for a second look")
        await lifecycle.cancel(store, 3)
        await expect(page.locator("main")).to_contain_text("No run is in progress")
        await expect(page.get_by_role("status")).to_have_count(0)
