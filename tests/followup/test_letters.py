import pytest

from healthcheck.report.followup.message import address_of_rname, mail_address
from tests.report.support import CATALOGUE, add_run, finding, ns, result

HEADERS = {
    "from",
    "to",
    "subject",
    "date",
    "message-id",
    "x-healthcheck-letter",
    "mime-version",
    "content-type",
}
BY_LABEL = "--by", "registrar", "--to", "email"


def resolver(domain, provider=1, rname=None, **fields):
    made = result(domain, finding("IS_A_RECURSOR", ns=ns(provider)), provider=provider, **fields)
    made.dns.rname = rname
    return made


async def labelled_run(registry, results, **labels):
    await registry.store.sets.add("zone", {each.domain: labels for each in results})
    await add_run(registry.store, results)


@pytest.mark.parametrize(
    "text",
    ["a@b.test, c@d.test", "a@b.test\nBcc: c@d.test", "a@[10.0.0.1]", "a@10.0.0.1", "a@localhost",
     "a%c.test@b.test", "=?utf-8?q?x?=@b.test", "-oQ@b.test", "X <a@b.test>", "@b.test", ""],
)  # fmt: skip
def test_only_one_plain_address_is_taken(text):
    assert mail_address(text) is None


def test_addresses_as_they_are_written():
    assert mail_address(" First.Last+dns@BÜCHER.test ") == "First.Last+dns@xn--bcher-kva.test"
    assert address_of_rname(r"first\046last.host.test") == "first.last@host.test"
    assert address_of_rname(r"a\010Bcc\058.host.test") is None


@pytest.mark.parametrize(
    "name", ["A\r\nBcc: x@x.test", "=?utf-8?q?A=0ABcc:_x@x.test?=", "../Å " * 60, "{{ 7*7 }}"]
)
async def test_a_label_adds_no_header_and_is_recorded_as_it_is(registry, name):
    await labelled_run(registry, [resolver("a.test")], registrar=name, email="noc@alder.test")
    [(to, letter)] = (await registry.letters(*BY_LABEL, sent=True)).items()
    assert (to, {header.lower() for header in letter.message}) == ("noc@alder.test", HEADERS)
    assert [row["recipient"] for row in await registry.json("followup", "summary")] == [name]


async def test_operators_get_only_their_own_and_at_a_safe_address(registry, tmp_path):
    gone = finding("NS_UNREGISTERED", unregistered="host5.test", name="ns1.host5.test")
    expired = finding("CERT_EXPIRED", host="www.web.test", ip="10.7.0.1")
    results = [resolver("a.test", 1, "noc.host1.test"), resolver("b.test", 1, "owner.b.test")]
    results += [resolver("c.test", 2, "owner.c.test"), resolver("d.test", 2, "owner.d.test")]
    results += [resolver("e.test", 3, "owner.mail.test"), resolver("f.test", 4, "noc.sub.host5.test")]
    results += [
        resolver("g.test", 5, "owner.g.test"),
        result("h.test", gone),
        result("web.test", webcheck=[expired]),
    ]
    await add_run(registry.store, results)
    assert set(await registry.letters()) == {"noc@host1.test", "owner@mail.test"}
    assert "3 recipients with no usable address" in registry.said
    assert set(await registry.letters("--top", 1)) == {"noc@host1.test"}

    contacts = tmp_path / "contacts.csv"
    rows = [
        "Our contacts",
        "Mail;Operator",
        "",
        "dns@two.test;HOST2.test",
        "x@y.test;host5.test",
        "x@y.test;10.7.0.1",
    ]
    contacts.write_text("\r\n".join(rows), "utf-8-sig")
    assert set(await registry.letters("--contacts", contacts)) == {
        "noc@host1.test",
        "owner@mail.test",
        "dns@two.test",
    }


async def test_a_large_registrar_gets_a_short_letter_in_its_own_terms(registry):
    tags = [(tag, info) for case in CATALOGUE.cases.values() for tag, info in case.tags.items() if info.cause]
    results = [
        result(f"d{n}.test", finding(tag, ns=ns(n % 9), unregistered="gone.test", name="x.gone.test"))
        for n, (tag, _) in enumerate(tags)
    ]
    await labelled_run(registry, results, registrar="Alder", email="noc@alder.test")
    [letter] = (await registry.letters(*BY_LABEL)).values()
    assert len(letter.lines) < 110
    assert len(letter.notes) > 100
    assert ("the registrar" in letter.text, "run 1" in letter.text.lower()) == (False, False)
    assert "Seen only once" in letter.text
    assert "no-dmarc" not in {cause for _, cause in letter.notes}


async def test_the_template_can_be_replaced_and_a_bad_one_writes_nothing(registry, tmp_path):
    await labelled_run(registry, [resolver("a.test")], registrar="Ålder", email="noc@alder.test")
    template = tmp_path / "brev.txt"
    template.write_text("Subject: Fel hos {{ recipient }}\n\nHej! {{ causes[0].domains|join }}")
    [letter] = (await registry.letters(*BY_LABEL, "--template", template)).values()
    assert (letter.message["Subject"], letter.text) == ("Fel hos Ålder", "Hej! a.test")
    for text, error in ("Subject: {{ nothing }}", "'nothing'"), ("Hej", "Subject:"), ("\n{% if", "line 2"):
        template.write_text(text)
        words = "--write", tmp_path / "out", "--format", "eml", "--from", "a@b.test", "--template", template
        assert error in (await registry("fixes", 1, *words, *BY_LABEL, status=2)).stderr
        assert not list(tmp_path.glob("out/*"))


async def test_only_letters_of_this_store_are_recorded(registry):
    await labelled_run(registry, [resolver("a.test")], registrar="Alder", email="noc@alder.test")
    await registry.letters(*BY_LABEL)
    [path] = registry.written.iterdir()
    for text, error in (
        (path.read_text().replace("queued=1", "queued=2"), "does not have"),
        ("Hi", "not a letter"),
    ):
        (registry.written / "z.eml").write_text(text)
        assert error in (await registry("followup", "notified", registry.written, status=2)).stderr
    assert await registry.json("followup", "summary") == []
