"""The real command, in headless Chromium."""

import asyncio

import pytest
import pytest_asyncio
from playwright.async_api import expect

from healthcheck.config.store import Store as StoreSettings
from healthcheck.store import open_store
from tests.dashboard.browsing import heading, sign_in
from tests.dashboard.support import LAME, MARKUP, PASSWORD, add_alder, add_birch, add_users
from tests.support.dashboard import Serve

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    async with open_store(StoreSettings(url=str(folder / "store.sqlite"))) as store:
        for add in add_alder, add_birch, add_users:
            await add(store)
        with Serve(folder, store.path) as server:
            yield server.url, store


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, site):
    """No page may break its content security policy, raise an error, or ask another site for anything."""
    page, faults = await browser.new_page(base_url=site[0]), []
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    page.on("request", lambda request: request.url.startswith(site[0]) or faults.append(request.url))
    yield page
    await page.close()
    assert faults == []


async def test_login_by_keyboard(page):
    await page.goto("/runs/2")
    await expect(page.get_by_label("Name")).to_be_focused()
    await page.keyboard.type("vera")
    await page.keyboard.press("Tab")
    await page.keyboard.type("wrong\n")
    await expect(page.get_by_role("alert")).to_contain_text("is wrong")
    await expect(page.get_by_label("Password")).to_be_focused()
    await page.keyboard.type(f"{PASSWORD}\n")
    await heading(page).to_have_text("The health of alder")
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    await page.get_by_role("button", name="Sign out").click()
    await heading(page).to_have_text("Sign in")
    await page.go_back()
    await heading(page).to_have_text("Sign in")


async def test_drill_down_from_a_figure_to_a_domain_a_server_and_its_fix(page):
    await sign_in(page, "vera", "/runs/2")
    await page.locator("#figure-worst-level").get_by_role("link", name="Warning").click()
    await expect(page.locator("th[scope=row]")).to_have_text(["shop0.test", "shop1.test", "shop2.test"])
    await page.get_by_role("link", name="shop1.test").click()
    await expect(page.locator(".findings")).to_contain_text("IS_NOT_AUTHORITATIVE")
    await expect(page.locator(".events").first).to_contain_text(f"lame): {LAME}")
    await page.get_by_role("link", name=LAME, exact=True).click()
    await heading(page).to_have_text(LAME)
    await page.get_by_role("link", name="is lame").click()
    await expect(page.locator("pre")).to_contain_text("10.1.0.2")
    await expect(page.locator(".domains a")).to_have_count(3)


async def test_a_user_is_kept_out_of_anothers_set(page):
    await sign_in(page, "vera")
    await expect(page.locator(".set h2")).to_have_text(["alder"])
    for path in "/runs/3", "/set?name=birch", "/domain?name=secret.test", "/runs/3/fixes":
        assert (await page.goto(path)).status == 404
    await page.get_by_role("searchbox").fill("secret")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Nothing matches.")).to_be_visible()


async def test_markup_in_a_banner_and_a_title_stays_text(page):
    await sign_in(page, "vera", "/domain?name=markup.test")
    await expect(page.get_by_text(f"220 {MARKUP}")).to_be_visible()
    await expect(page.get_by_text("web04 HSTS_ABSENT")).to_be_visible()
    await expect(page.get_by_text(f"Title {MARKUP}")).to_be_visible()
    for path in "/domain?name=markup.test", "/runs/2", "/runs/2/fixes", f"/search?q={MARKUP}":
        await page.goto(path)
        await expect(page.locator("main")).to_contain_text("<script>window.ran=1</script>")
        assert await page.locator("main img, main script").count() == 0
        assert await page.evaluate("window.ran") is None


async def test_no_page_is_wider_than_a_phone(page):
    await page.set_viewport_size({"width": 360, "height": 700})
    await sign_in(page, "root")
    paths = (
        "/ /runs /runs/2 /runs/2/fixes /status /optouts /set?name=alder /domain?name=markup.test /search?q=t "
        "/runs/2/diff /runs/2/league /runs/2/operators"
    )
    for path in paths.split():
        await page.goto(path)
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path


async def test_enqueue_watch_and_cancel(page, site):
    _, store = site
    await sign_in(page, "olga", "/set?name=alder")
    await page.get_by_role("button", name="Start a run").click()
    await expect(page.get_by_role("status")).to_have_text("Run 5 is queued.")
    while (await store.runs.get(5)).state == "enqueueing":
        await asyncio.sleep(0.02)
    await store.queue.remove(await store.queue.window(4))
    await page.get_by_role("button", name="Cancel the run").focus()
    await expect(page.locator(".progress")).to_contain_text("4 of 6 domains")
    await expect(page.get_by_role("status")).to_have_count(0)
    page.once("dialog", lambda dialog: dialog.accept())
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("status")).to_contain_text("Run 5 is cancelled")
    assert await store.queue.counts() == {}
