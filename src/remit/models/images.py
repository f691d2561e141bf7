"""What an image can cost. Providers count it by its pixels, and never by its bytes."""

import re
from collections.abc import Sequence
from math import ceil

from remit.core.conversation import Image
from remit.models.wire import Part

_FRAMING_TOKENS = 64
_OPENAI = re.compile(r"(^|[/:])(gpt-\d|o\d|chatgpt-)")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?:iVBORw0KGgo|/9j/)[A-Za-z0-9+/]{60,}=*")  # of a PNG or a JPEG
_MOST_OPENAI_TILES = 8  # of 512 pixels, in the 2048 by 768 that an image is fitted into
_MOST_GEMINI_TILES = 17  # of 256 pixels or more, and one for the whole


def most_tokens(model_name: str, image: Image) -> int:
    """For an image of at most 2,000 pixels a side."""

    def patches(side: int) -> int:
        return ceil(image.width / side) * ceil(image.height / side)

    name = model_name.lower()
    if "claude" in name:
        tokens = max(patches(28), ceil(image.width * image.height / 750))
    elif "gemini" in name:  # from Gemini 3 on it is a fixed count, which is lower
        tokens = 258 * _MOST_GEMINI_TILES
    elif "gpt-4o-mini" in name:
        tokens = 2833 + 5667 * _MOST_OPENAI_TILES
    elif _OPENAI.search(name):
        tokens = max(85 + 170 * _MOST_OPENAI_TILES, ceil(2.46 * patches(32)))
    else:  # a token for each of the smallest patches in use and for each row's end, or many whole tiles
        tokens = max(patches(14) + ceil(image.height / 14), 6500)
    return tokens + _FRAMING_TOKENS


def part_with(encoded: bytes, images: Sequence[Image], model_name: str) -> Part:
    tokens = sum(most_tokens(model_name, image) for image in images)
    return Part(encoded, tokens, sum(len(image.base64) for image in images))


def abridged(text: str) -> str:
    """A part of a request, for a person to read."""
    return _BASE64.sub(lambda image: f"(an image: {len(image[0]):,} bytes of base64)", text)


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"
