"""The keywords that the calls take. Each is named after the Rust method, and sizes are (width, height)."""

import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from ._native import Decode


class SupportsDlpack(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or this package."""

    def __dlpack__(self, /, *args: Any, **kwargs: Any) -> Any: ...


Undecoded: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str] | SupportsDlpack
Source: TypeAlias = Undecoded | Decode
"""A file's bytes, in any buffer or in an array with one axis; its path; or pixels, in any other array."""

Format: TypeAlias = (
    Literal["rgb", "bgr", "rgba", "gray", "rgb_planar", "bgr_planar", "rgba_planar"] | tuple[Literal["components"], int]
)


class CodecSettings(TypedDict, total=False):
    """The settings of a `Codec`."""

    device: int
    """The number of its GPU, which must then be there. By default it is GPU 0, or the CPU if there is none."""
    engine: Literal["native", "hardware", "gpu", "hybrid", "cpu"]
    """Use only this engine. By default the codec chooses for each file."""
    require_gpu: bool
    """Make a missing GPU, and any file that only the CPU can take, an error."""
    reproducible: bool
    """Choose the engine by the file alone, never by the load."""
    threads: int
    """By default, one for each core."""
    device_memory: int
    """A cap in bytes on its working memory and the arrays that it has handed out."""
    host_memory: int
    """A cap in bytes on the memory of the pictures in progress."""
    max_pixels: int
    max_input_bytes: int
    max_scans: int
    max_work: int
    max_metadata_bytes: int


class PictureOptions(TypedDict, total=False):
    """What can be done to any picture. The steps apply in this order."""

    name: str
    """Names the source in errors. A path is its own name."""
    tables: bytes
    """The tables that a tile leaves out, such as TIFF's `JPEGTables`."""
    color_space: Literal["gray", "ycbcr", "rgb", "cmyk", "ycck", "unknown"]
    """What the components mean, where a container knows better than the header."""
    signed: bool
    """The samples are in two's complement, as DICOM's may be."""
    chroma: Literal["smooth", "nearest"]
    strict: bool
    """Make damage inside a scan an error. By default it is tolerated, as libjpeg-turbo does."""
    allow_truncated: bool
    """Decode what there is of a cut-off file, and set `Array.is_truncated`."""
    reduce: Literal[1, 2, 4, 8]
    apply_orientation: bool
    """On by default, unlike in Pillow."""
    crop: Sequence[int]
    """(x, y, width, height) in the upright picture."""
    random_crop: int
    """The seed of a crop with the distribution of torchvision's `RandomResizedCrop`."""
    area: Sequence[float]
    """That crop's least and largest share of the picture."""
    aspect: Sequence[float]
    """Its least and largest width over height."""
    rotate: Literal[0, 90, 180, 270]
    """Clockwise."""
    mirror: bool
    """Swap left and right."""
    flip: bool
    """Swap top and bottom."""
    filter: Literal["bilinear", "bicubic", "lanczos", "nearest"]
    """Pillow's filter of that name, for any resizing."""
    window: Sequence[float]
    """DICOM's (center, width), from deep samples to 8 bits or to floats."""
    to_srgb: bool
    """Convert the colours through the file's ICC profile."""


class DecodeOptions(PictureOptions, total=False):
    """What to make of a picture. By default it is upright RGB at full size."""

    format: Format
    fit: Sequence[int]
    """Shrink it to fit within this size."""
    fit_width: int
    fit_height: int
    cover: Sequence[int]
    """Resize it to fill this size, and keep the middle."""
    resize: Sequence[int]
    """Resize it to exactly this size."""
    crop_resized: Sequence[int]
    """(x, y, width, height) in the resized picture."""


class TensorOptions(PictureOptions, total=False):
    """The shape and scaling of a tensor. By default it is RGB, NCHW and stretched, with float32 from 0 to 1."""

    dtype: Literal["float32", "float16", "bfloat16", "uint8", "uint16"]
    layout: Literal["nchw", "nhwc"]
    format: Literal["rgb", "bgr", "gray"]
    resize: (
        Literal["stretch"]
        | tuple[Literal["shorter_side", "shortest_edge"], int]
        | tuple[Literal["letterbox"], Sequence[int]]
    )
    """Stretch; resize and crop the middle by torchvision's or Hugging Face's rule; or pad with a colour."""
    normalize: Sequence[Sequence[float]]
    """(mean, deviation), each for red, green and blue."""


class FileOptions(TypedDict, total=False):
    """How a JPEG is written. By default it is baseline, at quality 90 and 4:2:0."""

    quality: int
    subsampling: Literal["444", "422", "420", "440", "411", "410"]
    optimize: bool
    progressive: bool
    lossless: bool
    icc_profile: bytes
    exif: bytes
    xmp: bytes


class EncodeOptions(FileOptions, total=False):
    """How pixels are read and encoded."""

    format: Format
    """By default gray, RGB or RGBA, by the array's shape."""
    precision: int
    """The bits in use in uint16 samples: by default 12, or 16 in a lossless file."""


class ConvertOptions(DecodeOptions, FileOptions, total=False):
    """How a JPEG is made from another."""

    keep_metadata: Literal["none", "color", "all"]
    """By default, only the colour profile is carried over."""
