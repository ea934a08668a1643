"""Labels that are pictures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch

from .._errors import InvalidArgumentError
from .._native import Decode, Members
from .._options import Undecoded
from .._sources import Unreadable

USUAL_FILL = 255
_MOST_CLASS = 0xFFFF
# What a picture's own `Decode` may say that moves its pixels.
_GEOMETRY = ("crop", "random_crop", "area", "aspect", "rotate", "mirror", "flip", "seed")


@dataclass(frozen=True)
class Mask:
    """A label that is a picture of classes, of its picture's size. It follows that picture's geometry."""

    source: Undecoded
    fill: int | None = None
    """The class of what comes into view, and of padding: by default the transform's for masks, or else 255."""


def _is_torchvisions(label: Any) -> bool:
    return type(label).__module__.startswith("torchvision.tv_tensors")


def as_mask(label: Any) -> Mask | None:
    """torchvision's own masks count too."""
    if _is_torchvisions(label) and type(label).__name__ == "Mask":
        return Mask(label.as_subclass(torch.Tensor))
    return label if isinstance(label, Mask) else None


def refuse_geometric(label: Any) -> None:
    """For a label that the loader passes on as it is, to a consumer who gets no geometry."""
    parts = label.values() if isinstance(label, dict) else label if isinstance(label, (list, tuple)) else [label]
    for part in parts:
        if _is_torchvisions(part) or isinstance(part, Mask):
            raise InvalidArgumentError(
                f"the {type(part).__name__} in a label would not follow its picture: make a mask the whole label, "
                "or ask for with_geometry=True and use its boxes_to_tensor"
            )


def source_for(mask: Mask, picture: Any, fill: int) -> Decode:
    """Return what makes the mask follow `picture`."""
    source: Any = mask.source
    if hasattr(source, "__dlpack__") and str(source.dtype).removeprefix("torch.") not in ("uint8", "uint16"):
        classes = torch.as_tensor(source).int()
        fits = classes.numel() == 0 or 0 <= classes.min() <= classes.max() <= _MOST_CLASS
        source = classes.to(torch.uint16) if fits else Unreadable(f"a mask's classes must be 0 to {_MOST_CLASS}")
    own = picture.__getnewargs_ex__()[1] if isinstance(picture, Decode) else {}
    return Decode(source, mask=fill, **{name: own[name] for name in _GEOMETRY if name in own})


def classes_of(tensor: torch.Tensor, members: Members, fills: list[int]) -> torch.Tensor:
    """Return a tensor of masks as a loss takes it. Its padding is no class of the picture's."""
    classes = tensor.view(torch.int16).squeeze(1).long() & _MOST_CLASS
    for mask, geometry, fill in zip(classes, members, fills):
        if geometry and geometry.size != (mask.shape[1], mask.shape[0]):
            width, height = geometry.size
            mask[height:] = fill
            mask[:, width:] = fill
    return classes
