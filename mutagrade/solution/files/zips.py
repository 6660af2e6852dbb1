"""What `zipfile` lacks: bounds on counting and decompressing an archive's entries, and the encoding of their names."""

import codecs
import copy
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING

from ...errors import UsageError
from ...files import likely_encodings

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
ZIP_ENCODINGS = ("cp437", "cp866", "cp932", "cp949", "gb18030", "big5")


class UnsureEncoding(UsageError):
    pass


def _name_bytes(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.partition("\0")[0].encode("utf-8" if member.flag_bits & _UTF8_FLAG else "cp437")


def _is_utf8(name: bytes) -> bool:
    return name.decode(errors="ignore").encode() == name


def likeliest_encoding(names: bytes) -> str:
    return likely_encodings(names, ZIP_ENCODINGS)[0]


def certain_encoding(given: str | None, names: bytes) -> str:
    """Returns the encoding of students' names. Windows has one code page for zips and sheets only in East Asia."""
    if given and not codecs.lookup(given).name.startswith(("cp125", "iso8859", "mac", "utf")):
        return given
    likely = likely_encodings(names, ZIP_ENCODINGS)
    if ZIP_ENCODINGS[0] in likely or len(likely) == 1:
        return likely[0]
    raise UnsureEncoding(f"the names in the zip may be in {' or '.join(likely)}. Name the encoding with --encoding.")


def stored_names(archive: zipfile.ZipFile, encoding_of: Callable[[bytes], str]) -> list[str]:
    """macOS writes UTF-8 without saying so, and Windows its own code page, in which `\\` can be half of a letter."""
    names = list(map(_name_bytes, archive.infolist()))
    legacy = b"\n".join(name for name in names if not _is_utf8(name))
    encoding = encoding_of(legacy) if legacy else "utf-8"
    # A short name in a code page may be valid UTF-8 by chance.
    is_flagged = (bool(member.flag_bits & _UTF8_FLAG) for member in archive.infolist())
    return [
        name.decode("utf-8" if is_utf8 else encoding, "surrogateescape").replace("\\", "/")
        for name, is_utf8 in zip(names, is_flagged, strict=True)
    ]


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
