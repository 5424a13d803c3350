"""The daemon: a supervisor, and the worker processes that it starts."""

from healthcheck.config import Settings
from healthcheck.crawl.daemon import child
from healthcheck.services import crawling


async def supervise(settings: Settings, worker_command: list[str]) -> int:
    """Keep the workers running until SIGTERM, and give the exit status. The command must call `work`."""
    from healthcheck.crawl.daemon.monitor import monitor
    from healthcheck.crawl.daemon.supervisor import Supervisor

    supervisor = Supervisor(settings, worker_command)
    async with monitor(supervisor, settings.daemon):
        return await supervisor.run()


async def work() -> None:
    """Be a worker process, with the settings that the supervisor sends."""
    settings = child.receive_settings()
    async with crawling.open_crawler(settings) as crawler:
        await child.work(crawler, settings.daemon.drain)
