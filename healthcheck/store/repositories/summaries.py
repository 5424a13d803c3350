"""The stored summary of each run. Its content is the business of report/."""

import hashlib
import zlib
from collections.abc import Collection, Mapping

from msgspec import DecodeError, Struct, field, json

from healthcheck.errors import Unavailable
from healthcheck.store.backends.documents import delete_all, write
from healthcheck.store.repositories import Store


class _Document(Struct, omit_defaults=True):
    """Opaque, because what CouchDB spends on a document follows the number of its JSON values."""

    compressed: bytes = b""
    scrambled: bytes = field(default=b"", name="deflated")  # the first release's; read, and never written


def _unscramble(data: bytes) -> bytes:
    noise = hashlib.shake_128().digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(noise)).to_bytes(len(data))


def _pack(data: bytes) -> bytes:
    return json.encode(_Document(zlib.compress(data, 1)))


def _unpack(body: bytes) -> bytes:
    try:
        document = json.decode(body, type=_Document)
        return zlib.decompress(document.compressed or _unscramble(document.scrambled))
    except (zlib.error, DecodeError):
        raise Unavailable("the store garbled a run's summary; `healthcheck doctor` may say why") from None


class Summaries:
    """Bytes under ids that start with a run's number and a hyphen. An archived run keeps them."""

    def __init__(self, store: Store) -> None:
        self._database = store.database("summary")

    async def get(self, ids: Collection[str]) -> dict[str, bytes]:
        return {id: _unpack(body) for id, body in (await self._database.get(ids)).items()}

    async def put(self, parts: Mapping[str, bytes]) -> None:
        await write(self._database, {id: _pack(data) for id, data in parts.items()})

    async def swap(self, id: str, old: bytes | None, new: bytes) -> bool:
        """Store the part if it is still `old`, or with None if it is absent."""
        body, revision = await self._database.read(id) or (None, None)
        return (body and _unpack(body)) == old and await self._database.swap(id, _pack(new), revision)

    async def delete(self, prefix: str) -> None:
        await delete_all(self._database, prefix)
