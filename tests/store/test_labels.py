import pytest

from healthcheck.model.run import Run
from healthcheck.store.maintenance import retention


async def labels_of(store, run):
    return {domain: labels async for page in store.labels.of(run) for domain, labels in page.items()}


async def add_run(store):
    """As the first release stored it, with no copy of the labels."""
    run = Run(await store.runs.next_number(), "zone", 0)
    await store.runs.add(run)
    return run


async def test_no_change_of_the_set_reaches_an_earlier_run(store):
    many = {f"d{n:04}.test": {"registrar": f"Åby {n % 3}"} for n in range(1500)}
    await store.sets.add("zone", many | {"bare.test": {}})
    first = await add_run(store)
    await store.sets.add("zone", {"d0000.test": {"registrar": "New"}})
    second = await add_run(store)
    assert await store.labels.of_domain(second, "d0000.test") == {"registrar": "New"}
    await store.sets.remove("zone", ["d0000.test"])
    third = await add_run(store)
    await store.sets.delete("zone")
    assert await labels_of(store, first) == many
    assert await labels_of(store, second) == many | {"d0000.test": {"registrar": "New"}}
    assert len(await labels_of(store, third)) == 1499
    for domain in "a.test", "bare.test", "d0000.test", "d0500a.test", "d1499.test", "z.test":
        assert await store.labels.of_domain(first, domain) == many.get(domain, {})


@pytest.mark.parametrize("job", ["archiving", "deleting"])
async def test_labels_go_with_the_results(store, job):
    await store.sets.add("zone", {"a.test": {"registrar": "Old"}})
    run = await add_run(store)
    assert await labels_of(store, run) == {"a.test": {"registrar": "Old"}}
    await retention.drop(store, run, job)
    await store.sets.add("zone", {"a.test": {"registrar": "New"}})
    assert await store.database("labels").count() == 0


def test_set_label_adds_no_members(healthcheck, tmp_path):
    def run(*words, **more):
        return healthcheck("set", *words, "--store", tmp_path / "store.db", **more)

    run("add", "zone", "-", stdin="domain,registrar,sector\na.test,Old,bank\nb.test,Old,\n")
    done = run("label", "zone", "-", stdin="Domain;Registrar\nA.test;New\nc.test;New\n")
    assert "1 labelled, 1 not in the set" in done.stderr
    assert (
        run("show", "zone", "--labels").stdout
        == "a.test\tregistrar=New\tsector=bank\nb.test\tregistrar=Old\n"
    )
    assert "no labels to attach" in run("label", "zone", "-", stdin="a.test\n", status=2).stderr
