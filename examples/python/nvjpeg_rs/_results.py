"""What the calls return, besides arrays and bytes."""

from dataclasses import dataclass
from typing import Any

from ._errors import Error
from ._native import Array
from ._options import ColorSpace


@dataclass(frozen=True)
class Batch:
    """A tensor, with what belongs to each of its pictures. `from_dlpack` takes the batch itself too."""

    tensor: Array
    errors: list[Error | None]
    """Why each picture failed, if it did. Its elements are then zeros."""
    labels: list[Any]
    """What came with each picture in a pair, or `None`."""

    def __dlpack__(self, **request: Any) -> Any:
        return self.tensor.__dlpack__(**request)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.__dlpack_device__()


@dataclass(frozen=True)
class Info:
    """What a JPEG's header says."""

    width: int
    """As stored, before the orientation is applied."""
    height: int
    upright_size: tuple[int, int]
    """The width and height that decoding gives by default."""
    components: int
    color_space: ColorSpace
    is_color_space_guessed: bool
    """Whether the header leaves it open. The option `color_space` settles it."""
    subsampling: str | None
    precision: int
    """The bits in a sample."""
    process: str
    """Baseline, extended, progressive or lossless, in lower case."""
    is_arithmetic: bool
    orientation: int
    """EXIF's number, from 1 to 8."""
    has_icc_profile: bool
