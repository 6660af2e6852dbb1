"""What `zipfile` does without a bound, done within one: counting an archive's entries, and decompressing them."""

import copy
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor

CHUNK_BYTES = 64 << 10
_DIRECTORY_RECORD = b"PK\x01\x02"
_USUAL_RECORD_BYTES = 400  # A directory record takes at least 46 bytes, and rarely more than this.
_ZIP64_END_BYTES = 76  # These bytes may lie between the directory and the end record.
_LZMA_HEADER = struct.Struct("<4xBI")
_MIN_LZMA_DICTIONARY = 4 << 10
_MAX_LZMA_DICTIONARY = 64 << 20  # The strongest preset uses this size.
_UTF8_FLAG = 0x800


def stored_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    try:  # Zips made on macOS use UTF-8 without setting the flag that says so.
        return name if member.flag_bits & _UTF8_FLAG else name.encode("cp437").decode()
    except UnicodeError:
        return name


def count_entries(file: IO[bytes], limit: int) -> int:
    """Returns how many entries `zipfile` would load, or some number past `limit`. Oversized records count as several.

    The count that the archive states is of no use: `zipfile` ignores it and loads the whole directory.
    """
    end_record = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if not end_record:
        return 0
    directory_bytes: int = end_record[zipfile._ECD_SIZE]  # type: ignore[attr-defined]
    directory_end: int = end_record[zipfile._ECD_LOCATION]  # type: ignore[attr-defined]
    by_size = directory_bytes // _USUAL_RECORD_BYTES
    if by_size > limit:
        return by_size
    file.seek(max(directory_end - directory_bytes - _ZIP64_END_BYTES, 0))
    return max(by_size, file.read(directory_bytes + _ZIP64_END_BYTES).count(_DIRECTORY_RECORD))


def member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yields the content of `member` in small pieces, and never more than its stated size."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
    elif member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        yield from _decompress(archive, member)
    else:
        raise NotImplementedError("unknown compression method")


def _decompress(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Decompresses bzip2 or LZMA in pieces, because `zipfile` expands them all at once."""
    with _open_packed(archive, member) as packed:
        decompressor = _decompressor(member, packed)
        left, checksum = member.file_size, 0
        while left and not decompressor.eof:
            data = b""
            if decompressor.needs_input and not (data := packed.read(CHUNK_BYTES)):
                break
            chunk = decompressor.decompress(data, min(left, CHUNK_BYTES))
            left -= len(chunk)
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
    if checksum != member.CRC:
        raise zipfile.BadZipFile("wrong checksum")


def _open_packed(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Opens `member` without decompressing it."""
    stored = copy.copy(member)
    stored.compress_type = zipfile.ZIP_STORED
    stored.file_size = member.compress_size
    del stored.CRC  # The checksum is of the unpacked bytes, so it would not match.
    return archive.open(stored)


def _decompressor(member: zipfile.ZipInfo, packed: IO[bytes]) -> "BZ2Decompressor | LZMADecompressor":
    # These are imported late, as Python can be built without either module.
    if member.compress_type == zipfile.ZIP_BZIP2:
        import bz2

        return bz2.BZ2Decompressor()

    import lzma

    properties, stated_dictionary = _LZMA_HEADER.unpack(packed.read(_LZMA_HEADER.size))
    # The header may ask for 4 GB, but no stream refers further back than its own length.
    dictionary = min(stated_dictionary, member.file_size, _MAX_LZMA_DICTIONARY)
    options = {
        "id": lzma.FILTER_LZMA1,
        "dict_size": max(dictionary, _MIN_LZMA_DICTIONARY),
        "lc": properties % 9,
        "lp": properties // 9 % 5,
        "pb": properties // 45,
    }
    return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[options])
