"""The sources that the extension module does not read itself: PIL images and file objects."""

import sys
from array import array
from typing import Any, TypeAlias

_Pixels: TypeAlias = tuple[bytes, tuple[int, int], int, bytes | None]


def content_of(source: Any, is_mask: bool) -> bytes | _Pixels:
    """Return a file's bytes, or an image's samples, size, channels and ICC profile."""
    if hasattr(source, "getbands"):
        return _pixels_of(source, is_mask)
    if not hasattr(source, "read"):
        kinds = "bytes, a buffer, a path, a file object, a PIL image or an array"
        raise TypeError(f"a source must be {kinds}, not {type(source).__name__}")
    content = source.read()
    if isinstance(content, str):
        raise TypeError("a file object must be opened for bytes, with 'rb'")
    return bytes(content)


def _pixels_of(image: Any, is_mask: bool) -> _Pixels:
    profile = image.info.get("icc_profile")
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
