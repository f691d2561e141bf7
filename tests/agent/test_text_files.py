import random

import pytest

from remit.core.errors import ToolError
from remit.core.text_files import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_bom_names_the_encoding(encoding):
    file = decode("\ufeffé😀\r\nb\n".encode(encoding))
    assert file.text == "é😀\r\nb\n"
    assert file.encode("ü") == "\ufeffü".encode(encoding)


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0", b"a" * 20000 + b"\0", b"\xff\xfea", "a".encode("utf-16-le")]
)
def test_binary_is_not_text(data):
    assert decode(data) is None


def test_every_byte_survives():
    rng = random.Random(0)
    for _ in range(2000):
        data = rng.choice([b"a", b"\xef\xbb\xbf"]) + bytes(rng.choices(range(1, 256), k=rng.randrange(30)))
        file = decode(data)
        assert file.encode(file.text) == data


def test_half_a_surrogate_pair_is_refused():
    with pytest.raises(ToolError, match=r"U\+D83D"):
        decode(b"").encode("\ud83d")
