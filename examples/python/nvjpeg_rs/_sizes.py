"""What a tensor's `size` can be, besides a width and a height. `Batch.geometry` tells each picture's part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Padded:
    """Each picture keeps its size, at the top left of zeros that reach as far as the largest, as in detection."""

    multiple: int = 1
    """What the tensor's sides are rounded up to."""


@dataclass(frozen=True)
class Patches:
    """Qwen-VL's `pixel_values`: a row for each patch of each picture. The defaults are Qwen2-VL's."""

    side: int = 14
    merge: int = 2
    frames: int = 2
    min_pixels: int = 56 * 56
    max_pixels: int = 28 * 28 * 1280


@dataclass(frozen=True)
class LlavaNextTiles:
    """LLaVA-NeXT's tiles of all pictures: of each the whole first, and then those of the grid that suits it best."""

    side: int = 336
    grids: Sequence[Sequence[int]] = ((2, 1), (1, 2), (2, 2), (1, 3), (3, 1))
    """Tiles across and down."""


@dataclass(frozen=True)
class InternVlTiles:
    """InternVL's tiles of all pictures: of each those of the grid nearest its shape, and then the whole."""

    side: int = 448
    fewest: int = 1
    most: int = 12


Size: TypeAlias = Sequence[int] | Padded | Patches | LlavaNextTiles | InternVlTiles
