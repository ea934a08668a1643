"""Training recipes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from . import _native
from ._errors import InvalidArgumentError

Range: TypeAlias = float | Sequence[float]
"""The least and the most, between which a number is drawn; or one number."""
Color: TypeAlias = Sequence[int]
Border: TypeAlias = Color | Literal["edge", "reflect", "symmetric"]
Filter: TypeAlias = Literal["bilinear", "bicubic", "lanczos", "nearest"]
WarpFilter: TypeAlias = Literal["nearest", "bilinear"]


@dataclass(frozen=True)
class Erasing:
    """torchvision's `RandomErasing`, after normalising. It leaves `mean`, plus `deviation` times nearly normal noise."""

    probability: float = 0.5
    area: Range = (0.02, 0.33)
    aspect: Range = (0.3, 3.3)
    """Height over width."""
    mean: Sequence[float] = (0.0, 0.0, 0.0)
    deviation: Sequence[float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Recipe:
    """Steps whose parameters are drawn for each picture. Each method returns a recipe with one step more.

    A step means what torchvision's transform means on a tensor of uint8, and draws from the same distribution. Sizes
    are (width, height), and colours (red, green, blue).
    """

    _steps: tuple[tuple[str, dict[str, Any]], ...] = ()

    def _with(self, name: str, **arguments: Any) -> Recipe:
        step = Recipe(((name, arguments),))
        # So that a wrong argument is an error where it is written.
        _native.recipe_size(step)
        return Recipe(self._steps + step._steps)

    @property
    def size(self) -> tuple[int, int] | None:
        """What it gives every picture, or `None` if that depends on the picture or the draws."""
        return _native.recipe_size(self)

    def resize(self, size: Sequence[int], filter: Filter = "bilinear") -> Recipe:
        """Resize to exactly this size."""
        return self._with("resize", size=size, filter=filter)

    def resize_shorter(self, shorter: int, longest: int | None = None, filter: Filter = "bilinear") -> Recipe:
        """Resize until the shorter side has this length, or the longer one is `longest` if that comes first."""
        return self._with("resize_shorter", shorter=shorter, longest=longest, filter=filter)

    def random_resized_crop(
        self,
        size: Sequence[int],
        area: Range = (0.08, 1.0),
        aspect: Range = (3 / 4, 4 / 3),
        filter: Filter = "bilinear",
    ) -> Recipe:
        """Resize a region with this share of the picture, and this width over its height."""
        return self._with("random_resized_crop", size=size, area=area, aspect=aspect, filter=filter)

    def crop(self, x: int, y: int, size: Sequence[int]) -> Recipe:
        """Keep this size from x, y on. What lies past the picture's edges is black."""
        return self._with("crop", x=x, y=y, size=size)

    def center_crop(self, size: Sequence[int]) -> Recipe:
        """As `crop`, in the middle."""
        return self._with("center_crop", size=size)

    def random_crop(self, size: Sequence[int], border: Border | None = None) -> Recipe:
        """Keep this size from anywhere inside. A smaller picture fails, unless it may be padded with a `border`."""
        return self._with("random_crop", size=size, border=border)

    def pad(self, margins: Sequence[int], border: Border = (0, 0, 0)) -> Recipe:
        """Add so many pixels on the left, the top, the right and the bottom."""
        return self._with("pad", margins=margins, border=border)

    def mirror(self) -> Recipe:
        """Swap left and right."""
        return self._with("mirror")

    def flip(self) -> Recipe:
        """Swap top and bottom."""
        return self._with("flip")

    def affine(
        self,
        degrees: Range = 0,
        *,
        translate_x: Range = 0,
        translate_y: Range = 0,
        scale: Range = 1,
        shear_x: Range = 0,
        shear_y: Range = 0,
        center: Sequence[float] | None = None,
        filter: WarpFilter = "nearest",
        fill: Color | None = None,
    ) -> Recipe:
        """Turn clockwise, move by shares of the sides, scale, and shear by degrees, all within the picture's frame."""
        moves = {"translate_x": translate_x, "translate_y": translate_y, "shear_x": shear_x, "shear_y": shear_y}
        return self._with("affine", degrees=degrees, scale=scale, center=center, filter=filter, fill=fill, **moves)

    def brightness(self, factors: Range) -> Recipe:
        """Multiply the samples."""
        return self._with("brightness", factors=factors)

    def contrast(self, factors: Range) -> Recipe:
        """Multiply their distance from the picture's mean gray."""
        return self._with("contrast", factors=factors)

    def saturation(self, factors: Range) -> Recipe:
        """Multiply their distance from their pixel's gray."""
        return self._with("saturation", factors=factors)

    def hue(self, turns: Range) -> Recipe:
        """Turn the colour wheel, by -0.5 to 0.5 of a whole turn."""
        return self._with("hue", turns=turns)

    def color_jitter(self, brightness: Range = 1, contrast: Range = 1, saturation: Range = 1, hue: Range = 0) -> Recipe:
        """Take those four steps in a random order."""
        new = Recipe()
        return self.shuffled(
            [new.brightness(brightness), new.contrast(contrast), new.saturation(saturation), new.hue(hue)]
        )

    def gray(self) -> Recipe:
        """Give each channel its pixel's gray."""
        return self._with("gray")

    def invert(self) -> Recipe:
        """Make the negative."""
        return self.solarize(0)

    def solarize(self, threshold: float) -> Recipe:
        """Invert the samples from this one up, where white is 255."""
        return self._with("solarize", threshold=threshold)

    def posterize(self, bits: int) -> Recipe:
        """Keep so many of each sample's highest bits."""
        return self._with("posterize", bits=bits)

    def equalize(self) -> Recipe:
        """Flatten each channel's histogram."""
        return self._with("equalize")

    def autocontrast(self) -> Recipe:
        """Spread each channel from black to white."""
        return self._with("autocontrast")

    def sharpness(self, factors: Range) -> Recipe:
        """Multiply the distance from the smoothed picture: 0 blurs, and 2 sharpens."""
        return self._with("sharpness", factors=factors)

    def blur(self, size: Sequence[int], sigmas: Range = (0.1, 2.0)) -> Recipe:
        """Blur with a Gaussian over this many pixels, which must be odd."""
        return self._with("blur", size=size, sigmas=sigmas)

    def erase(
        self, probability: float = 0.5, area: Range = (0.02, 0.33), aspect: Range = (0.3, 3.3), color: Color = (0, 0, 0)
    ) -> Recipe:
        """Paint a rectangle, whose `aspect` is height over width. The option `erase` does that after normalising."""
        return self._with("erase", probability=probability, area=area, aspect=aspect, color=color)

    def trivial_augment_wide(self, bins: int = 31, filter: WarpFilter = "nearest", fill: Color | None = None) -> Recipe:
        """Make one of 14 changes, at any of `bins` strengths."""
        return self._with("trivial_augment_wide", bins=bins, filter=filter, fill=fill)

    def rand_augment(
        self,
        count: int = 2,
        magnitude: int = 9,
        bins: int = 31,
        filter: WarpFilter = "nearest",
        fill: Color | None = None,
    ) -> Recipe:
        """Make `count` of those changes, at the strength `magnitude`."""
        return self._with("rand_augment", count=count, magnitude=magnitude, bins=bins, filter=filter, fill=fill)

    def auto_augment(
        self,
        searched: Literal["imagenet", "cifar10", "svhn"] = "imagenet",
        filter: WarpFilter = "nearest",
        fill: Color | None = None,
    ) -> Recipe:
        """Make one of the pairs of changes that were searched for on that data set."""
        return self._with("auto_augment", searched=searched, filter=filter, fill=fill)

    def sometimes(self, probability: float, steps: Recipe) -> Recipe:
        """Apply `steps` with this probability."""
        return self._with("sometimes", probability=probability, steps=steps)

    def one_of(self, choices: Sequence[Recipe], weights: Sequence[float] | None = None) -> Recipe:
        """Apply one of the `choices`, each as often as its weight says."""
        if weights is not None and len(weights) != len(choices):
            raise InvalidArgumentError(f"there are {len(choices)} choices, and {len(weights)} weights")
        return self._with(
            "one_of", choices=list(choices), weights=[1] * len(choices) if weights is None else list(weights)
        )

    def shuffled(self, parts: Sequence[Recipe]) -> Recipe:
        """Apply all the `parts`, in a random order."""
        return self._with("shuffled", parts=list(parts))
