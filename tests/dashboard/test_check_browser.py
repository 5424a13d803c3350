"""“Test a domain” and the chain of trust, in headless Chromium."""

import asyncio
from dataclasses import replace

from playwright.async_api import expect

from healthcheck.demo.dns.signing import Signer
from healthcheck.services import checks
from healthcheck.services.scans import scan
from healthcheck.store import open_store
from tests.dashboard.browsing import chromium, heading, press, sign_in
from tests.dashboard.support import add_users, dashboard
from tests.support.services import free_port


async def test_a_domain_is_tested_and_checked_again(tree, sqlite_settings, monkeypatch):
    new, old = tree.zone("new.test", sign=True, delegate=False), tree.zone("old.test", sign=True)
    values, port, faults = tree.values() | {"crawl.collect": ["dnscheck"]}, free_port(), []
    async with open_store(sqlite_settings) as store:
        await add_users(store)
        await store.sets.add("alder", {"old.test": {}})
        await scan(store, tree.settings(values), "alder")
    async with dashboard(sqlite_settings, values, port=port), chromium() as browser:
        page = await browser.new_page(base_url=f"http://127.0.0.1:{port}")
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        await sign_in(page, "root")
        await page.get_by_role("link", name="Test a domain").click()
        await page.get_by_label("Domain", exact=True).fill("new.test")
        servers = [f"{host} {tree.hosts[host][0]}" for host in ("ns1.new.test", "ns2.new.test")]
        await page.get_by_label("Name servers").fill("\n".join(servers))
        await page.get_by_label("DS records").fill("nonsense")
        await page.get_by_label("Policy").first.select_option("predelegation")
        await press(page, "Test it")
        await expect(page.get_by_role("alert")).to_contain_text("nonsense")

        await page.get_by_label("DS records").fill(new.signer.entry_keys[0].ds("new.test"))
        seen, check = asyncio.Event(), checks.check

        async def once_seen(*arguments, **options):
            await seen.wait()
            return await check(*arguments, **options)

        monkeypatch.setattr(checks, "check", once_seen)
        await press(page, "Test it")
        await expect(page.get_by_role("progressbar", name="Testing")).to_be_visible()
        seen.set()
        await heading(page).to_have_text("new.test")
        await expect(page.get_by_text("Accepted by the policy predelegation")).to_be_visible()
        await expect(page.get_by_role("img", name="The chain of trust is whole")).to_be_visible()

        new.sign(replace(new.signer, inception=-(10**6), expiration=-(10**5)))
        await press(page, "Check again now")
        await expect(page.get_by_text("Rejected by the policy predelegation")).to_be_visible()
        await expect(page.locator(".chain .fault.error").first).to_contain_text("expired")

        await page.goto("/domain?name=old.test")
        await expect(page.get_by_role("img", name="The chain of trust is whole")).to_be_visible()
        old.sign(Signer())
        await press(page, "Check again now")
        await expect(page.locator(".chain .fault.error")).to_have_text("✕ no such key")
    assert faults == []
