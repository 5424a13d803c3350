"""Content codings, undone without ever holding much more than a limit."""

import sys
import zlib
from collections.abc import Callable, Sequence

ACCEPTED = "gzip, deflate, br, zstd"
MOST_CODINGS, MOST_FRAMES = 3, 100
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
ZSTD_WINDOW_LOG = 23  # 8 MB (RFC 9659)


def decode(body: bytes, codings: Sequence[str], most: int) -> bytes | None:
    """The decoded body, cut near `most` bytes, or None if garbled. An unknown coding is left as it is."""
    if not all(coding in _DECODERS for coding in codings):
        return body
    if len(codings) > MOST_CODINGS:
        return None
    for coding in reversed(codings):
        if (decoded := _DECODERS[coding](body, most)) is None:
            return None
        body = decoded
    return body


def _inflate(data: bytes, most: int, window: int = GZIP_OR_ZLIB) -> bytes | None:
    try:
        return zlib.decompressobj(window).decompress(data, most)
    except zlib.error:
        return None


def _deflate(data: bytes, most: int) -> bytes | None:
    """Undo `deflate`, of which some servers leave out the zlib header."""
    return _inflate(data, most) or _inflate(data, most, -zlib.MAX_WBITS)


def _brotli(data: bytes, most: int) -> bytes | None:
    import brotli  # type: ignore[import-untyped]

    try:
        return bytes(brotli.Decompressor().process(data, output_buffer_limit=most))
    except brotli.error:
        return None


def _zstd(data: bytes, most: int) -> bytes | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: ZSTD_WINDOW_LOG}
    decoded = bytearray()
    for _ in range(MOST_FRAMES):
        frame = zstd.ZstdDecompressor(options=options)
        try:
            decoded += frame.decompress(data, most - len(decoded))
        except zstd.ZstdError:
            break
        if not (data := frame.unused_data) or len(decoded) >= most:
            return bytes(decoded)
    return None


_DECODERS: dict[str, Callable[[bytes, int], bytes | None]] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
