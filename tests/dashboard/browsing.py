"""Headless Chromium, and what every visit with it begins with."""

import os
import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from tests.dashboard.support import PASSWORD

expect.set_options(timeout=30_000)


def program(*names):
    """The first that is installed. Without any, the test is skipped, except in CI."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
    return give_up(f"{names[0]} is not installed")


@asynccontextmanager
async def chromium():
    path = program("chromium", "chromium-browser")
    async with async_playwright() as playwright:
        # Without a namespace, nothing else keeps the browser's own traffic on this machine.
        confined = ["--host-resolver-rules=MAP dashboard.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield await playwright.chromium.launch(executable_path=path, args=confined)


async def sign_in(page, name, path="/", password=PASSWORD):
    if path:
        await page.goto(path)
    await page.get_by_label("Name").fill(name)
    await page.get_by_label("Password").fill(password)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def heading(page):
    return expect(page.get_by_role("heading", level=1))


async def press(page, button):
    await page.get_by_role("button", name=button).click()
