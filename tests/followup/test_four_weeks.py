import time

import pytest

from tests.report.support import add_run, failed, finding, lame, ns, result

DAY = 86_400
BY_REGISTRAR = "--by", "registrar", "--to", "email", "--seen-in", 2
LASTING, PASSING = ("lasting.test", "open-recursion"), ("passing.test", "lame-server")
WAIVED, HIDDEN = ("waived.test", "open-recursion"), ("hidden.test", "open-recursion")


@pytest.fixture
def clock(monkeypatch):
    """Its `days` are added to the time."""
    real = time.time

    def now():
        return real() + now.days * DAY

    now.days = 0
    monkeypatch.setattr(time, "time", now)
    return now


def resolver(domain, provider):
    return result(domain, finding("IS_A_RECURSOR", ns=ns(provider)), provider=provider)


async def test_four_weeks(registry_on_both, clock):
    registry, store = registry_on_both, registry_on_both.store
    alder, birch = ({"registrar": name, "email": f"noc@{name.lower()}.test"} for name in ("Alder", "Birch"))
    members = {"lasting.test": alder, "passing.test": alder, "waived.test": birch, "hidden.test": birch}
    await store.sets.add("zone", members)

    async def week(*changed):
        usual = [resolver("lasting.test", 1), result("passing.test", provider=2)]
        usual += [resolver("waived.test", 3), resolver("hidden.test", 4)]
        clock.days += 7
        await add_run(store, list({each.domain: each for each in [*usual, *changed]}.values()))

    await week()
    assert await registry.letters(*BY_REGISTRAR) == {}

    await week(result("passing.test", *lame(ns(2, 2)), provider=2))
    await registry("followup", "waive", "waived.test", "--until", 10, "--reason", "They move next week")
    letters = await registry.letters(*BY_REGISTRAR, sent=True)
    assert {to: letter.notes for to, letter in letters.items()} == {
        "noc@alder.test": {LASTING: ""},
        "noc@birch.test": {HIDDEN: ""},
    }
    assert "1 waived cause" in registry.said
    assert await registry.states() == {
        LASTING: "notified",
        PASSING: "open",
        WAIVED: "waived",
        HIDDEN: "notified",
    }
    reminder = (await registry.letters(*BY_REGISTRAR, sent=True))["noc@alder.test"]
    assert (reminder.notes, reminder.message["Subject"][:9]) == ({LASTING: "reminder"}, "Reminder:")

    await week(result("lasting.test"), failed("hidden.test"))
    for number in 1, 2:
        await registry("run", "archive", number, "--yes")
    assert await registry.states() == {
        LASTING: "fixed",
        PASSING: "fixed",
        WAIVED: "waived",
        HIDDEN: "notified",
    }
    [thanks] = (await registry.letters(*BY_REGISTRAR, sent=True)).values()
    assert ("Thank you" in thanks.text, "lasting.test" in thanks.text, thanks.notes) == (True, True, {})
    assert "passing.test" not in thanks.text
    summary = {row["recipient"]: row for row in await registry.json("followup", "summary")}
    assert [(row["share_fixed"], row["median_days"]) for row in summary.values()] == [(1, 7), (None, None)]

    await week()
    await registry("run", "archive", 3, "--yes")
    assert await registry.states() == {
        LASTING: "returned",
        PASSING: "fixed",
        WAIVED: "open",
        HIDDEN: "notified",
    }
    letters = await registry.letters(*BY_REGISTRAR[:4])
    assert {to: letter.notes for to, letter in letters.items()} == {
        "noc@alder.test": {LASTING: "returned"},
        "noc@birch.test": {WAIVED: "", HIDDEN: "reminder"},
    }
    assert "Thank you" not in letters["noc@alder.test"].text
    rows = {row["domain"]: row for row in await registry.json("followup", "list")}
    first_week = time.strftime("%Y-%m-%d", time.gmtime((await store.runs.get(1)).queued_at))
    assert (rows["lasting.test"]["first_seen"], rows["lasting.test"]["seen_in"]) == (first_week, 1)
    assert (rows["hidden.test"]["seen_in"], rows["hidden.test"]["ticket"]) == (3, "T-3")
