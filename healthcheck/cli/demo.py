import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import shared_option
from healthcheck.cli.terminal import say
from healthcheck.services.settings import as_settings

if TYPE_CHECKING:
    from healthcheck.store import Store


@click.command()
@shared_option("store", help="Where to keep the runs. By default, a file of their own.")
@shared_option("collect")
@shared_option("timeout")
@shared_option("rate")
def command(**flags: object) -> None:
    """Crawl a small built-in internet on loopback, with no network and no root.

    It plays four weeks: three runs and a recheck, in which things break, registrars get letters, and some
    things are mended. Your own settings are not read, and your own runs are not touched.
    """
    import uvloop
    from platformdirs import user_data_path

    warnings.filterwarnings("ignore", "DSA is deprecated")  # dnspython's signer names it when imported
    values = {"store.url": str(user_data_path("healthcheck") / "demo.sqlite"), **as_settings(flags)}
    uvloop.run(_demonstrate(values, own_store=flags["store"] is None))


async def _demonstrate(values: dict[str, object], own_store: bool) -> None:
    from platformdirs import user_data_path

    from healthcheck.cli.report import print_overview
    from healthcheck.config import override
    from healthcheck.demo import scenario
    from healthcheck.demo.internet import open_demo_internet
    from healthcheck.services import demo
    from healthcheck.services.catalogue import catalogue
    from healthcheck.services.stores import open_store
    from healthcheck.store.repositories.imported import AsData

    with open_demo_internet() as world:
        labels = scenario.populate(world)
        settings = override(world.settings(), values)
        async with open_store(settings.store) as store:
            await store.sets.add(demo.SET, labels)
            if own_store:  # another may hold the real names
                systems = [
                    (str(asn), {"asn": asn, "asname": name}) for asn, name in scenario.system_names().items()
                ]
                await AsData(store).replace(systems, lambda _: None)
            beside = store.path.absolute().parent if store.path else user_data_path("healthcheck")
            letters = beside / f"{demo.SET}-letters"
            runs = [run.testrun for run in await demo.play(store, settings, world, letters, say)]
            say("")
            await print_overview(store, runs[-1], catalogue(settings))
    _say_what_next(store, letters, *runs[-2:])


def _say_what_next(store: "Store", letters: Path, earlier: int, last: int) -> None:
    where = shlex.quote(str(store.path.absolute())) if store.path else "URL"
    say(f"\nThe runs are kept, and the letters are in {letters}. Look further with:")
    for words in (
        f"fixes {last}",
        f"diff {earlier} {last}",
        f"report {last} --by registrar",
        "followup list",
        "serve",
    ):
        say(f"  healthcheck {words} --store {where}")
