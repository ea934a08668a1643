"""JPEG decoding and encoding on NVIDIA GPUs, with libjpeg-turbo's pixels. Without a GPU, it uses all CPU cores.

codec = nvjpeg_rs.Codec()
image = torch.from_dlpack(codec.decode("photo.jpg", device="cuda"))
"""

from ._codec import Codec
from ._errors import (
    BadInputError,
    DeviceError,
    DeviceLostError,
    Error,
    InvalidArgumentError,
    IoError,
    LimitError,
    MalformedError,
    NotJpegError,
    OutOfMemoryError,
    TruncatedError,
    UnavailableError,
    UnsupportedError,
)
from ._native import Array, Decode
from ._options import (
    CodecSettings,
    ConvertOptions,
    DecodeOptions,
    EncodeOptions,
    FileOptions,
    PictureOptions,
    Source,
    TensorOptions,
)
from ._results import Batch, Converted, Info, Stats

__all__ = [
    "Array",
    "BadInputError",
    "Batch",
    "Codec",
    "CodecSettings",
    "ConvertOptions",
    "Converted",
    "Decode",
    "DecodeOptions",
    "DeviceError",
    "DeviceLostError",
    "EncodeOptions",
    "Error",
    "FileOptions",
    "Info",
    "InvalidArgumentError",
    "IoError",
    "LimitError",
    "MalformedError",
    "NotJpegError",
    "OutOfMemoryError",
    "PictureOptions",
    "Source",
    "Stats",
    "TensorOptions",
    "TruncatedError",
    "UnavailableError",
    "UnsupportedError",
]
