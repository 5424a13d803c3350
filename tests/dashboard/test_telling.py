"""What the pages tell of runs, in Chromium and on both stores. Each store is made and served once."""

import csv
import time

import pytest
import pytest_asyncio
from playwright.async_api import expect

from healthcheck.config.store import Store as StoreSettings
from healthcheck.model.followup import Waiver
from healthcheck.model.impact import Impact
from healthcheck.store import open_store
from healthcheck.store.repositories.followup import FollowUp
from tests.dashboard.browsing import heading, press
from tests.dashboard.support import LAME, dashboard
from tests.report.support import CATALOGUE, add_run, finding, lame, ns, result
from tests.support.services import free_port

pytestmark = pytest.mark.asyncio(loop_scope="module")

SHOPS = ["shop0.test", "shop1.test", "shop2.test"]
IDN, BOTH_FORMS = "xn--smrgsbord-82a8p.test", "xn--smrgsbord-82a8p.test (smörgåsbord.test)"
RECURSOR = finding("IS_A_RECURSOR", ns=ns(2))
WORKING = Impact("working", "none", "none")


def week(number):
    """In the third, a server goes lame, an open resolver is closed, and one that was hidden is seen again."""
    hidden = result("hidden.test", provider=2, unmeasured={"no-ipv4": [RECURSOR.testcase]})
    results = [
        *(result(name, *lame(ns(1, 2)) * (number == 3)) for name in SHOPS),
        result("mended.test", *[RECURSOR] * (number < 3), provider=2),
        hidden if number == 2 else result("hidden.test", RECURSOR, provider=2),
        result(IDN, finding("IS_A_RECURSOR", "CRITICAL", ns=ns(1))),
        result("wide.test", servers=[ns(3, k) for k in range(1, 13)]),
    ]
    for each in results:
        each.impact = WORKING
    blind = [name for name in CATALOGUE.cases if not name.startswith("basic")]
    return [*results, result("lapsed.test", status="unserved", unmeasured={"unserved": blind})]


async def fill(store):
    """Runs 1 to 3 are the weeks, 4 is of DNS alone, 5 was cancelled, 6 is a recheck, and 7 has waivers."""
    labels = {each.domain: {"registrar": "Alder" if each.domain in SHOPS else "Birch"} for each in week(1)}
    await store.sets.add("zone", labels)
    for number in 1, 2, 3:
        await add_run(store, week(number))
    await add_run(store, [result("plain.test", impact=Impact("working"))], "dns", collect=("dnscheck",))
    await add_run(store, [result("cut.test")], "cut", state="cancelled", total=9, gaps=("no-ipv6",))
    await add_run(store, [result(SHOPS[0])], recheck_of=3)
    await store.sets.add("dns", {"waiting.test": {}})
    faulty = [result(name, *lame(ns(1, 2))) for name in SHOPS[::2]]
    await add_run(store, [*faulty, result("open.test", finding("IS_A_RECURSOR", ns=ns(1)))], "waived")
    for domain in SHOPS[0], "open.test":
        waiver = Waiver("domain", domain, None, "known", time.time() + 86_400, time.time(), "ann")
        await FollowUp(store, "waived").save_waiver(waiver)


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=["sqlite", "couchdb"])
async def site(request, tmp_path_factory):
    if request.param == "sqlite":
        settings = StoreSettings(url=str(tmp_path_factory.mktemp("telling") / "store.sqlite"))
    else:
        settings = StoreSettings(
            url=request.getfixturevalue("couchdb").url, prefix=f"telling{time.time_ns()}"
        )
    async with open_store(settings) as store:
        await fill(store)
    async with dashboard(settings, port=(port := free_port())):
        yield f"http://127.0.0.1:{port}"


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, site):
    async with await browser.new_page(base_url=site, java_script_enabled=False) as opened:
        yield opened


async def follow(page, text, exact=False):
    await page.get_by_role("link", name=text, exact=exact).first.click()


def listed(page):
    return expect(page.locator("th[scope=row]"))


def main(page):
    return expect(page.locator("main"))


async def downloaded(page, link):
    async with page.expect_download() as started:
        await follow(page, link)
    file = await started.value
    return file.suggested_filename, (await file.path()).read_text()


async def table(page, link="Download"):
    return list(csv.DictReader((await downloaded(page, link))[1].splitlines()))


async def test_the_set_and_the_run_lead_to_what_changed(page):
    await page.goto("/set?name=zone")
    await follow(page, "New problems 3 domains")
    await listed(page).to_have_text(SHOPS)
    await page.goto("/runs/3")
    await follow(page, "What changed")
    await heading(page).to_have_text("What changed from run 2 to run 3")
    await expect(page.locator("#new")).to_contain_text(LAME)
    changes = {(row["change"], row["domain"]) for row in await table(page)}
    assert changes >= {("fixed", "mended.test"), *(("new", name) for name in SHOPS)}
    await page.locator("#fixed").get_by_role("link", name="1 domain").click()
    await listed(page).to_have_text(["mended.test"])
    await page.go_back()
    await follow(page, "1", exact=True)
    await follow(page, "registrar")
    await heading(page).to_have_text("What changed from run 1 to run 3")
    await expect(page.locator("main h2")).to_have_text(["Birch of 5 domains", "Alder of 3 domains"])


async def test_a_league_table_leads_to_one_groups_figures_and_domains(page):
    await page.goto("/set?name=zone")
    await follow(page, "League tables")
    await follow(page, "host2.test")
    await listed(page).to_have_text(["hidden.test", "mended.test"])
    await page.go_back()
    await follow(page, "registrar")
    await main(page).to_contain_text("Changes are since run 2")
    await follow(page, "Alder")
    await expect(page.locator(".scores")).to_contain_text("mean score, of 100")
    await follow(page, "All domains")
    await listed(page).to_have_text(SHOPS)


async def test_operators_are_listed_ordered_and_found(page):
    await page.goto("/runs/3/operators")
    await expect(page.locator("main tr")).to_contain_text(
        ["Operator", "host1.test critical 4 2"], use_inner_text=True
    )
    await listed(page).to_have_text(["host1.test", "host2.test"])
    await follow(page, "4", exact=True)
    await listed(page).to_have_text([*SHOPS, BOTH_FORMS])
    await page.goto("/runs/3/fixes")
    sizes = expect(page.locator(".fix header strong"))
    await follow(page, "Domains", exact=True)
    await sizes.to_have_text(["3 domains", "1 domain", "1 domain"])
    for text in "host1", LAME, "HOST1.test.", "10.1.0.2", "ns2.host1":
        await page.goto("/runs/3/fixes?order=domains")
        await page.get_by_label("Operator or server").fill(text)
        await press(page, "Filter")
        await sizes.to_have_text(["3 domains", "1 domain"])
    assert sorted(row["domain"] for row in await table(page)) == [*SHOPS, IDN]
    await follow(page, "3 domains")
    assert [(row["domain"], row["registrar"]) for row in await table(page)] == [(n, "Alder") for n in SHOPS]


async def test_search_takes_what_people_paste_and_says_when_it_stops(page):
    for text in (
        "www.shop1.test",
        "https://www.Shop1.test:8443/a?b=c",
        "Ann <ann@shop1.test>",
        '"shop1[.]test"',
    ):
        await page.goto(f"/search?q={text}")
        await listed(page).to_have_text(["shop1.test"])
        await main(page).to_contain_text("shop1.test was last examined in run 3")
    for text in "SMÖRGÅS", "smörgåsbord.test", "bord", "gåsbord.test", "www.smörgås", "smorgas":
        await page.goto(f"/search?q={text}")
        await listed(page).to_have_text([BOTH_FORMS])
    await page.goto("/search?q=www.waiting.test")
    await main(page).to_contain_text("waiting.test is in the set dns, but no run has a result for it")
    await page.goto("/search?q=host3")
    await listed(page).to_have_count(10)
    await follow(page, "All 12 servers")
    await listed(page).to_have_count(12)


async def test_international_names_are_shown_in_both_forms(page):
    for path in "/set/domains?name=zone", "/runs/3/fixes", "/followup?name=zone", f"/domain?name={IDN}":
        await page.goto(path)
        await main(page).to_contain_text(BOTH_FORMS)


async def test_what_was_left_out_is_said_by_area(page):
    await page.goto("/domain?name=lapsed.test")
    await main(page).to_contain_text("web site, HTTPS")
    await main(page).to_contain_text("The domain has no working name server.")
    await main(page).not_to_contain_text("dnssec01")
    for path in "/", "/runs/4", "/runs/4/domains", "/domain?name=plain.test":
        await page.goto(path)
        await main(page).to_contain_text("This run did not examine mail and web.")
    await expect(page.locator(".impact li")).to_have_text(
        ["DNS working", "Mail not examined", "Web not examined"]
    )
    await page.goto("/runs/3")
    await follow(page, "rechecked in run 6")
    await follow(page, "All domains")
    await main(page).to_contain_text("a recheck of some domains of run 3")
    await follow(page, SHOPS[0])
    await main(page).to_contain_text("No problem was found.")
    await page.goto(f"/domain?name={SHOPS[0]}&run=3")
    await expect(page.locator(".findings h3")).not_to_contain_text("waived")
    await follow(page, "run 6, a recheck")
    await main(page).to_contain_text("No problem was found.")


async def test_history_knows_a_problem_that_it_saw_two_runs_before(page):
    await page.goto("/domain?name=hidden.test")
    title = "A name server is an open resolver"
    await expect(page.locator(".events")).to_have_text(
        [f"Still there: {title}", f"Could not be checked: {title}", "First examined"]
    )


async def test_counts_lead_to_their_domains(page):
    await page.goto("/runs/3")
    await follow(page, "With errors")
    await heading(page).to_contain_text("With errors")
    await listed(page).to_have_text(["hidden.test", BOTH_FORMS])
    assert [row["unicode"] for row in await table(page)] == ["", "smörgåsbord.test"]
    await page.goto("/runs/3")
    await page.locator("#figure-impact-mail").get_by_role("link", name="7 not applicable").click()
    await listed(page).to_have_count(7)


async def test_a_cancelled_run_says_so_in_its_files(page):
    await page.goto("/runs/5")
    await page.get_by_text("Download", exact=True).click()
    name, report = await downloaded(page, "Report")
    assert name == "healthcheck-run-5-cancelled.html"
    assert "Run 5 was cancelled: 1 of 9 domains" in report
    assert "IPv6" in report.partition("Not measured: ")[2].partition("</p>")[0]
    assert (await downloaded(page, "Fix list"))[0] == "healthcheck-run-5-cancelled-fixes.csv"


async def test_a_label_holds_in_every_list_and_download(page):
    start = "/runs/3?label=registrar=Birch"
    await page.goto(start)
    await page.get_by_text("Download", exact=True).click()
    for link in "Fix list", "Domains (CSV)", "Findings", "Results (JSONL)":
        text = (await downloaded(page, link))[1]
        assert (IDN in text, SHOPS[0] in text) == (True, False), link
    assert "registrar = Birch: 5 domains" in (await downloaded(page, "Report"))[1]
    await follow(page, "Operators", exact=True)
    await expect(page.locator("main tr")).to_contain_text(["host1.test critical 1 1"], use_inner_text=True)

    await page.goto(start)
    await follow(page, "What changed")
    assert "new" not in {row["change"] for row in await table(page)}
    await follow(page, "New problems 0 domains")
    await listed(page).to_have_count(0)
    await page.goto("/runs/3/diff?by=registrar")
    assert {row["group"] for row in await table(page)} == {"Alder", "Birch"}
    await page.locator("td a").last.click()
    await listed(page).to_have_text(SHOPS)
    assert [(row["domain"], row["registrar"]) for row in await table(page)] == [(n, "Alder") for n in SHOPS]


async def test_what_is_waived_is_in_no_total(page):
    await page.goto("/runs/7/operators")
    await main(page).to_contain_text("Left out: 2 waived causes")
    await expect(page.locator("main tr")).to_contain_text(["host1.test warning 1 1"], use_inner_text=True)
    await page.locator("tr", has_text="host1.test").get_by_role("link", name="1", exact=True).first.click()
    await listed(page).to_have_text(SHOPS[2:])
    await page.goto("/runs/7/fixes")
    await follow(page, LAME)
    await listed(page).to_have_text(SHOPS[2:])
    assert [row["domain"] for row in await table(page)] == SHOPS[2:]
    await page.goto("/domain?name=https://open.test/")
    await expect(page.locator(".findings h3")).to_contain_text("waived")
    await follow(page, "open resolver")
    await main(page).to_contain_text("This is waived")


async def test_the_ledger_is_filtered_as_people_type_and_it_and_the_members_are_downloaded(page):
    for field, text, found in (
        ("Operator to show", "host1", [IDN, *SHOPS]),
        ("Operator to show", f"{LAME}.", [IDN, *SHOPS]),
        ("Domain to show", "https://www.shop1.test/", [SHOPS[1]]),
    ):
        await page.goto("/followup?name=zone")
        await page.get_by_label(field).fill(text)
        await press(page, "Filter")
        await listed(page).to_have_count(len(found))
        assert sorted(row["domain"] for row in await table(page)) == sorted(found)
    await page.goto("/set/domains?name=zone")
    assert {"domain": SHOPS[0], "registrar": "Alder"} in await table(page)
