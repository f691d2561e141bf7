"""A file's bytes as text, and back again without the loss of one."""

import codecs

from msgspec import Struct

from remit.core.errors import ToolError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "utf-8"),
)


class TextFile(Struct, frozen=True):
    """`text` has no BOM. A byte that isn't UTF-8 stands in it as a lone surrogate."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        try:
            return self.bom + text.encode(self.encoding, _errors(self.encoding))
        except UnicodeEncodeError as error:
            raise ToolError(
                f"U+{ord(text[error.start]):04X} is half of a surrogate pair, which a file can't hold.",
                "Send the whole character.",
            ) from None


def decode(data: bytes) -> TextFile | None:
    """None if the data is binary."""
    bom, encoding = marked_encoding(data)
    try:
        text = data[len(bom) :].decode(encoding, _errors(encoding))
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else TextFile(text, encoding, bom)


def marked_encoding(data: bytes) -> tuple[bytes, str]:
    """Its byte order mark and the encoding that this names. With none it is UTF-8."""
    return next(entry for entry in _ENCODINGS if data.startswith(entry[0]))


def _errors(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "strict"
