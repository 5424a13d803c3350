"""The real command line, which also notes what each process asks of the fleet's quota, and what it gets."""

import os

from healthcheck.cli.main import main
from healthcheck.crawl.redis.quota import RedisQuota

lease = RedisQuota.lease


async def noted_lease(self, demands):
    granted = await lease(self, demands)
    with open(os.path.join(os.environ["RIGGED_FOLDER"], "leases"), "a") as file:
        for address, demand in demands.items():
            print(address, os.getpid(), demand.rate, granted[address], file=file)
    return granted


if __name__ == "__main__":
    RedisQuota.lease = noted_lease
    main()
