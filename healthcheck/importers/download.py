"""A file from the web, whole or not at all."""

import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

import aiohttp

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput, Unavailable
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.source import CHUNK, MEGABYTE, Source

MAX_MEGABYTES = 500
TIMEOUT = aiohttp.ClientTimeout(total=1800, sock_connect=30, sock_read=60)


@asynccontextmanager
async def downloaded(url: str, limits: Input, reporter: ProgressReporter) -> AsyncIterator[Source]:
    name = re.sub(r"(?<=//).*@|\?.*", "", url)  # without a password or token
    with tempfile.TemporaryFile() as file:
        try:
            await _save(url, name, file, reporter)
        except aiohttp.InvalidURL:
            raise BadInput(f"{name} is not a valid URL") from None
        except aiohttp.ClientPayloadError:
            raise Unavailable(f"the download of {name} was cut short") from None
        except aiohttp.ClientResponseError as error:
            raise Unavailable(f"cannot download {name}: {error.status} {error.message}") from None
        except TimeoutError:
            raise Unavailable(f"cannot download {name}: no answer in time") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Unavailable(f"cannot download {name}: {error}") from None
        file.seek(0)
        yield Source(name, file, limits)


async def _save(url: str, name: str, file: IO[bytes], reporter: ProgressReporter) -> None:
    """Gzip is left packed, so that it is unpacked within the limits and its checksum shows it whole."""
    async with (
        aiohttp.ClientSession(timeout=TIMEOUT, trust_env=True, auto_decompress=False) as session,
        session.get(url, headers={"Accept-Encoding": "gzip"}, raise_for_status=True) as response,
    ):
        with reporter.progress(f"Downloading {name}", response.content_length, "bytes") as advance:
            async for chunk in response.content.iter_chunked(CHUNK):
                advance(file.write(chunk))
                if file.tell() > MAX_MEGABYTES * MEGABYTE:
                    raise BadInput(f"{name} is larger than {MAX_MEGABYTES} MB")
