"""The sources that the extension module does not read itself: PIL images and file objects."""

import sys
from array import array
from dataclasses import dataclass
from typing import Any, TypeAlias

_Pixels: TypeAlias = tuple[bytes, tuple[int, int], int, bytes | None]


@dataclass(frozen=True)
class Unreadable:
    """A source that is known to be bad. It fails alone, as a file that cannot be read does."""

    cause: str


def content_of(source: Any, is_mask: bool) -> bytes | _Pixels | str:
    """Return a file's bytes; an image's samples, size, channels and ICC profile; or why it cannot be read."""
    if isinstance(source, Unreadable):
        return source.cause
    is_image = hasattr(source, "getbands")
    if not (is_image or hasattr(source, "read")):
        kinds = "bytes, a buffer, a path, a file object, a PIL image or an array"
        raise TypeError(f"a source must be {kinds}, not {type(source).__name__}")
    try:
        content: Any = _pixels_of(source, is_mask) if is_image else source.read()
    except Exception as error:  # noqa: BLE001
        return f"the {type(source).__name__} cannot be read, or is closed: {error!r}"
    if isinstance(content, str):
        raise TypeError("a file object must be opened for bytes, with 'rb'")
    return content if is_image else bytes(content)


def _pixels_of(image: Any, is_mask: bool) -> _Pixels:
    profile = image.info.get("icc_profile")
    if is_mask and image.mode == "1":
        image = image.convert("L").point(lambda level: level // 255)
    if is_mask and image.mode == "I":
        image = image.convert("I;16")
    if image.mode in ("I", "F"):
        raise TypeError(f"a PIL image of mode {image.mode} does not say what is white: convert it to 'L' or 'I;16'")
    if image.mode.startswith("I;16"):
        samples = array("H", image.tobytes())
        if image.mode != "I;16N" and (image.mode == "I;16B") != (sys.byteorder == "big"):
            samples.byteswap()
        return samples.tobytes(), image.size, 1, profile
    if is_mask and image.mode in ("P", "L"):
        return image.tobytes(), image.size, 1, None
    if "transparency" in image.info or image.mode in ("RGBA", "RGBa", "LA", "PA"):
        mode = "RGBA"
    else:
        mode = "L" if image.mode in ("1", "L") else "RGB"
    converted = image if image.mode == mode else image.convert(mode)
    return converted.tobytes(), image.size, len(mode), profile
