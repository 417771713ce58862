"""Bytes to text, in whatever encoding an editor, a shell or a spreadsheet left them. chardet tells the encoding.

Every file that Pitfalls reads as text comes through here.
"""

import codecs
import io
import re
from typing import BinaryIO

from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile

_PLAIN_ENCODINGS = ("ascii", "utf-8", "utf-8-sig")
_WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What Excel saves in Western Europe, Russia, Japan, Korea, mainland China and Taiwan.
_EXCEL_ENCODINGS = ("cp1252", "cp1251", "cp932", "cp949", "gb18030", "big5hkscs")

_BLOCK_BYTES = 16 * 1024
_SAMPLE_BYTES = 512  # enough to tell, and so little that a log's one torn character is seldom in it
_AMID_ASCII = re.compile(rb"(?<=[\x01-\x7f]{4})[\x01-\x7f]+(?=[\x01-\x7f]{4})")  # all of a stretch but its two ends
# chardet takes these for signs of a binary file: a terminal's codes, and the zeros that a crash leaves in a log.
_TERMINAL_CODES = bytes.maketrans(b"\a\b\x1b", b"   ")
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")  # but for white space and a terminal's codes
_ZEROS = re.compile(bytes(8) + rb"\0*")


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text in `data`, with plain newlines. A bad byte is marked, and a cut-off last character is dropped.

    >>> decode("café\\r\\n".encode("utf-16"))
    'café\\n'
    """
    encoding = encoding or encoding_of(io.BytesIO(data))
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    try:
        return tidied(decoder.decode(data, final=False))
    except UnicodeError:
        raise UnreadableFile(f"it is not in {encoding}") from None


def encoding_of(file: BinaryIO) -> str:
    """Python's name for the encoding of an open file. Raises UnreadableFile if it holds no text."""
    block = _telling_block(file)
    if _is_plain_utf8(block):
        return "utf-8"

    import chardet

    candidates = (*_PLAIN_ENCODINGS, *_WIDE_ENCODINGS, *_EXCEL_ENCODINGS)
    # A page of English around three Korean words makes chardet say cp1252.
    telling_part = block if block.isascii() else _AMID_ASCII.sub(b"", block)
    sample = _ZEROS.sub(b"", telling_part).translate(_TERMINAL_CODES)
    detected = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=candidates, compat_names=False)
    encoding = detected["encoding"]
    if encoding is None:
        raise UnreadableFile("not a text file")
    return encoding


def encoding_remark(encoding: str) -> str:
    """What a report says of an encoding that was detected. It says nothing of UTF-8."""
    if encoding in _PLAIN_ENCODINGS:
        return ""
    return f"read as {encoding} (--encoding overrides this)"


def check_encoding(name: str | None) -> None:
    """Refuse an encoding that the user named and Python does not know."""
    if name is None:
        return
    try:
        "a".encode(name, errors="replace")
    except (LookupError, ValueError):
        raise PitfallsError(f'"{name}" is not an encoding. Give one such as utf-8, utf-16, cp1252 or cp949.') from None


def tidied(text: str) -> str:
    """The text with plain newlines, and without a byte order mark or the zeros that a power cut leaves at its end."""
    text = text.lstrip("\ufeff").rstrip("\0")
    if "\r" not in text:
        return text
    if "\n" not in text:
        return text.replace("\r", "\n")
    # Python's csv module on Windows doubles the carriage return. A lone one is a progress bar's, and stays.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n")


def _is_plain_utf8(block: bytes) -> bool:
    """Nearly every file is, and chardet takes as long to say so as reading a run does."""
    if _CONTROL.search(block, 0, _SAMPLE_BYTES) or block.startswith(codecs.BOM_UTF8):
        return False
    try:
        codecs.utf_8_decode(block, "strict", len(block) < _BLOCK_BYTES)  # a full block may end within a character
    except UnicodeError:
        return False
    return True


def _telling_block(file: BinaryIO) -> bytes:
    """The first block with bytes beyond ASCII. If there are none, the file's beginning.

    ASCII reads the same in nearly every encoding, and a file can begin with megabytes of it.
    """
    while block := file.read(_BLOCK_BYTES):
        if not block.isascii():
            return block + file.read(_SAMPLE_BYTES)
    file.seek(0)
    return file.read(_BLOCK_BYTES)
