"""Turns torchvision's transforms into a view. They are known by their classes' names, so it imports no torchvision."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

from .._errors import InvalidArgumentError
from .._recipe import Erasing, Recipe

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
# Those that give the same before and after normalising.
_LINEAR = ("Resize", "RandomResizedCrop", "RandomHorizontalFlip", "RandomVerticalFlip")
_WITHOUT_EFFECT = ("Identity", "ToPureTensor")


def _name(transform: Any) -> str:
    """Return its class's name, if that is torchvision's own. A subclass may do anything."""
    kind = type(transform)
    return kind.__name__ if kind.__module__.startswith(("torchvision.transforms", "torch.nn")) else ""


def _refusal(transform: Any, reason: str) -> InvalidArgumentError:
    name = getattr(transform, "__qualname__", type(transform).__name__)
    return InvalidArgumentError(f"the loader cannot run {name}: {reason}")


def _three(values: Any) -> list[float]:
    """Return one for each colour."""
    numbers = [float(value) for value in values] if hasattr(values, "__len__") else [float(values)]
    return numbers * 3 if len(numbers) == 1 else numbers


def _size(size: int | Sequence[int]) -> tuple[int, int]:
    """From torchvision's height and width."""
    return (size, size) if isinstance(size, int) else (size[-1], size[0])


def _margins(padding: int | Sequence[int]) -> list[int]:
    sides = [padding] if isinstance(padding, int) else list(padding)
    return sides * (4 // len(sides))


def _for_pictures(value: Any) -> Any:
    """Some arguments may be given for each kind of input."""
    if not isinstance(value, dict):
        return value
    kinds = {getattr(kind, "__name__", kind): own for kind, own in value.items()}
    return kinds.get("Image", kinds.get("Tensor", kinds.get("others")))


@dataclass
class _Translation:
    """What the transforms so far have made of a picture."""

    is_tensor: bool = False
    dtype: str = "uint8"
    white: float = 255
    """The value of white, before normalising."""
    mean: list[float] = field(default_factory=lambda: [0.0] * 3)
    deviation: list[float] = field(default_factory=lambda: [1.0] * 3)
    is_normalized: bool = False
    is_gray: bool = False
    erase: Erasing | None = None
    mask_fill: int | None = None

    def filter(self, transform: Any) -> Any:
        mode = transform.interpolation
        name = _PILLOW_FILTERS.get(mode, getattr(mode, "value", mode))
        if name == "nearest" and self.is_tensor and hasattr(transform, "antialias"):
            raise InvalidArgumentError("it takes the pixels that NEAREST_EXACT takes of a tensor, so ask for that")
        if str(name).startswith("nearest"):
            return "nearest"
        if self.is_tensor and not getattr(transform, "antialias", True):
            raise InvalidArgumentError("it always antialiases")
        return name

    def color(self, fill: Any) -> list[int] | None:
        for kind, value in fill.items() if isinstance(fill, dict) else ():
            self.mask_fill = value if getattr(kind, "__name__", None) == "Mask" else self.mask_fill
        fill = _for_pictures(fill)
        return None if fill is None else [round(value * 255 / self.white) for value in _three(fill)]

    def border(self, transform: Any) -> Any:
        if transform.padding_mode != "constant":
            return transform.padding_mode
        return self.color(transform.fill) or (0, 0, 0)

    def warping(self, transform: Any) -> dict[str, Any]:
        return {"filter": self.filter(transform), "fill": self.color(transform.fill)}

    def recipe(self, transforms: Iterable[Any], recipe: Recipe | None = None, is_certain: bool = False) -> Recipe:
        """Add the steps of `transforms`. Only those that are certain to apply may change the type of the elements."""
        recipe = recipe or Recipe()
        for transform in transforms:
            name = _name(transform)
            if name in ("Compose", "Sequential"):
                recipe = self.recipe(getattr(transform, "transforms", transform), recipe, is_certain)
            elif name in _WITHOUT_EFFECT or (is_certain and self.convert(transform)):
                continue
            elif name == "ImageClassification" and is_certain:
                recipe = self.preset(recipe, transform)
            elif name in _CONTAINERS:
                recipe = _CONTAINERS[name](self, recipe, transform)
            else:
                recipe = self.step(recipe, transform)
                if is_certain and name == "Grayscale":
                    self.is_gray = transform.num_output_channels == 1
        return recipe

    def preset(self, recipe: Recipe, transform: Any) -> Recipe:
        """What a classifier's `weights.transforms()` returns."""
        size = transform.resize_size
        recipe = _resize(self, recipe, SimpleNamespace(size=size, max_size=None, interpolation=transform.interpolation))
        self.is_tensor, self.dtype, self.white = True, "float32", 1
        self.normalize(transform)
        return recipe.center_crop(_size(transform.crop_size))

    def step(self, recipe: Recipe, transform: Any) -> Recipe:
        name = _name(transform)
        if name not in _STEPS:
            raise _refusal(transform, "it has no such step; leave it out, or apply it to the batches")
        if self.erase is not None:
            raise _refusal(transform, "it must come before the RandomErasing of floats")
        if self.is_normalized and name not in _LINEAR:
            raise _refusal(transform, "it must come before Normalize")
        try:
            return _STEPS[name](self, recipe, transform)
        except InvalidArgumentError as error:
            raise _refusal(transform, str(error)) from None

    def convert(self, transform: Any) -> bool:
        """Take note of `transform`, if it is one of those that make the elements."""
        name = _name(transform)
        if name in ("ToImage", "PILToTensor"):
            self.is_tensor = True
        elif name == "RGB":
            self.is_gray = False
        elif name == "ToTensor" and not self.is_tensor:
            self.is_tensor, self.dtype, self.white = True, "float32", 1
        elif name in ("ToDtype", "ConvertImageDtype"):
            self.set_dtype(transform)
        elif name == "Normalize":
            self.normalize(transform)
        elif name == "RandomErasing" and self.dtype != "uint8" and self.erase is None:
            is_noise = transform.value in (None, "random")
            mean = _three(0 if is_noise else transform.value)
            self.erase = Erasing(transform.p, transform.scale, transform.ratio, mean, _three(is_noise))
        else:
            return False
        return True

    def set_dtype(self, transform: Any) -> None:
        name = str(_for_pictures(transform.dtype) or self.dtype).removeprefix("torch.")
        if name not in ("float32", "float16", "bfloat16", self.dtype):
            raise _refusal(transform, f"it does not convert {self.dtype} to {name}")
        if self.dtype == "uint8" != name and getattr(transform, "scale", True):
            self.white = 1
        self.dtype, self.is_tensor = name, True

    def normalize(self, transform: Any) -> None:
        if self.dtype == "uint8":
            raise _refusal(transform, "the pictures must be floats by then")
        mean, deviation = _three(transform.mean), _three(transform.std)
        self.mean = [own + more * unit for own, more, unit in zip(self.mean, mean, self.deviation)]
        self.deviation = [own * more for own, more in zip(self.deviation, deviation)]
        self.is_normalized = True
        if self.erase is not None:
            self.erase = replace(
                self.erase,
                mean=[(own - more) / unit for own, more, unit in zip(self.erase.mean, mean, deviation)],
                deviation=[own / unit for own, unit in zip(self.erase.deviation, deviation)],
            )


def _resize(state: _Translation, recipe: Recipe, transform: Any) -> Recipe:
    size = [transform.size] if isinstance(transform.size, int) else transform.size or [transform.max_size]
    if len(size) == 2:
        return recipe.resize(_size(size), state.filter(transform))
    return recipe.resize_shorter(size[0], transform.max_size, state.filter(transform))


def _random_crop(state: _Translation, recipe: Recipe, transform: Any) -> Recipe:
    if transform.padding:
        margins = _margins(transform.padding)
        if ".v2" in type(transform).__module__:
            # There they have been put in the order left, right, top, bottom.
            margins = [margins[0], margins[2], margins[1], margins[3]]
        recipe = recipe.pad(margins, state.border(transform))
    return recipe.random_crop(_size(transform.size), state.border(transform) if transform.pad_if_needed else None)


def _rotation(state: _Translation, recipe: Recipe, transform: Any) -> Recipe:
    if transform.expand:
        raise InvalidArgumentError("it keeps the picture's frame, so `expand` must be False")
    least, most = transform.degrees
    return recipe.affine((-most, -least), center=transform.center, **state.warping(transform))


def _affine(state: _Translation, recipe: Recipe, transform: Any) -> Recipe:
    across, down = transform.translate or (0, 0)
    shear = transform.shear or ()
    return recipe.affine(
        transform.degrees,
        translate_x=(-across, across),
        translate_y=(-down, down),
        scale=transform.scale or 1,
        shear_x=shear[:2] or 0,
        shear_y=shear[2:] or 0,
        center=transform.center,
        **state.warping(transform),
    )


def _erasing(state: _Translation, recipe: Recipe, transform: Any) -> Recipe:
    if transform.value in (None, "random"):
        raise InvalidArgumentError("noise is for floats, and outside any RandomApply or RandomChoice")
    return recipe.erase(transform.p, transform.scale, transform.ratio, state.color(transform.value) or (0, 0, 0))


_Step = Callable[[_Translation, Recipe, Any], Recipe]


def _by_chance(step: Callable[[_Translation, Any], Recipe]) -> _Step:
    return lambda state, recipe, transform: recipe.sometimes(transform.p, step(state, transform))


_STEPS: dict[str, _Step] = {
    "Resize": _resize,
    "RandomResizedCrop": lambda state, recipe, own: recipe.random_resized_crop(
        _size(own.size), own.scale, own.ratio, state.filter(own)
    ),
    "CenterCrop": lambda _, recipe, own: recipe.center_crop(_size(own.size)),
    "RandomCrop": _random_crop,
    "Pad": lambda state, recipe, own: recipe.pad(_margins(own.padding), state.border(own)),
    "RandomHorizontalFlip": _by_chance(lambda _, own: Recipe().mirror()),
    "RandomVerticalFlip": _by_chance(lambda _, own: Recipe().flip()),
    "RandomRotation": _rotation,
    "RandomAffine": _affine,
    "ColorJitter": lambda _, recipe, own: recipe.color_jitter(
        own.brightness or 1, own.contrast or 1, own.saturation or 1, own.hue or 0
    ),
    "Grayscale": lambda _, recipe, own: recipe.gray(),
    "RandomGrayscale": _by_chance(lambda _, own: Recipe().gray()),
    "RandomInvert": _by_chance(lambda _, own: Recipe().invert()),
    "RandomSolarize": _by_chance(lambda state, own: Recipe().solarize(own.threshold * 255 / state.white)),
    "RandomPosterize": _by_chance(lambda _, own: Recipe().posterize(own.bits)),
    "RandomEqualize": _by_chance(lambda _, own: Recipe().equalize()),
    "RandomAutocontrast": _by_chance(lambda _, own: Recipe().autocontrast()),
    "RandomAdjustSharpness": _by_chance(lambda _, own: Recipe().sharpness(own.sharpness_factor)),
    "GaussianBlur": lambda _, recipe, own: recipe.blur(own.kernel_size, own.sigma),
    "RandomErasing": _erasing,
    "TrivialAugmentWide": lambda state, recipe, own: recipe.trivial_augment_wide(
        own.num_magnitude_bins, **state.warping(own)
    ),
    "RandAugment": lambda state, recipe, own: recipe.rand_augment(
        own.num_ops, own.magnitude, own.num_magnitude_bins, **state.warping(own)
    ),
    "AutoAugment": lambda state, recipe, own: recipe.auto_augment(own.policy.value, **state.warping(own)),
}

_CONTAINERS: dict[str, _Step] = {
    "RandomApply": _by_chance(lambda state, own: state.recipe(own.transforms)),
    "RandomChoice": lambda state, recipe, own: recipe.one_of([state.recipe([one]) for one in own.transforms], own.p),
    "RandomOrder": lambda state, recipe, own: recipe.shuffled([state.recipe([one]) for one in own.transforms]),
}


class Translated(NamedTuple):
    """What does the same as a transform."""

    view: dict[str, Any]
    dtype: str
    mask_fill: int | None


def translate(transform: Any) -> Translated:
    """Raise an error that names whatever cannot be run."""
    state = _Translation()
    view: dict[str, Any] = {"recipe": state.recipe([transform], is_certain=True)}
    if state.is_normalized or (state.dtype != "uint8" and state.white != 1):
        view["normalize"] = [[value / state.white for value in values] for values in (state.mean, state.deviation)]
    if state.is_gray:
        view["format"] = "gray"
    if state.erase is not None:
        view["erase"] = state.erase
    return Translated(view, state.dtype, state.mask_fill)
