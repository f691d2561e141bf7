"""An image is made anew from its pixels, so it has no metadata and is within every provider's limits."""

import base64
import io
import warnings

from PIL import Image as Pillow
from PIL import ImageOps

from remit.core.conversation import Image
from remit.core.errors import UsageError

MAX_SIDE = 2000  # Anthropic's for many images; the others scale down to about that
MAX_BYTES = 2 << 20
MAX_PIXELS = 80_000_000
_QUALITIES = (90, 75, 50, 25)


def prepared(data: bytes, shown: str, paths: tuple[str, ...]) -> Image:
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels, is_photo = _pixels(data)
    except Pillow.DecompressionBombError:
        raise UsageError(
            f"{shown} has over {MAX_PIXELS // 10**6} million pixels.", "Scale it down."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise UsageError(f"{shown} is a damaged image.", "Save it again.") from None
    if not is_photo and len(saved := _saved(pixels, "PNG", compress_level=3)) <= MAX_BYTES:
        return Image("image/png", base64.b64encode(saved).decode(), *pixels.size, paths)
    for quality in _QUALITIES:
        if len(saved := _saved(pixels, "JPEG", quality=quality)) <= MAX_BYTES:
            break
    return Image("image/jpeg", base64.b64encode(saved).decode(), *pixels.size, paths)


def _pixels(data: bytes) -> tuple[Pillow.Image, bool]:
    """The first frame, upright and on white, since a transparent pixel may keep what was erased."""
    image: Pillow.Image = Pillow.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
    if image.width * image.height > MAX_PIXELS:
        raise Pillow.DecompressionBombError
    is_photo = image.format in ("JPEG", "MPO")
    image.draft(None, (MAX_SIDE, MAX_SIDE))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # converting it would clip all but the darkest to white
        image = image.point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE), Pillow.Resampling.LANCZOS)
    flat = Pillow.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    return flat, is_photo


def _saved(pixels: Pillow.Image, form: str, **options: int) -> bytes:
    pixels.save(file := io.BytesIO(), form, **options)
    return file.getvalue()
