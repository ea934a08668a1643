"""Recipes without torch. test_torchvision.py has every step and policy."""

import pickle

import numpy as np
import nvjpeg_rs
import pytest
from nvjpeg_rs import Erasing, Padded, Recipe
from pictures import distance, jpeg, pillow, pixels
from PIL import Image, ImageEnhance, ImageOps

BYTES = {"dtype": "uint8", "layout": "nhwc"}
DULL = pixels(96, 64) // 2 + 40
new = Recipe()


def padded(margins, mode):
    left, top, right, bottom = margins
    return lambda image: np.pad(image, ((top, bottom), (left, right), (0, 0)), mode)


@pytest.mark.parametrize(
    ("recipe", "reference", "tolerance"),
    [
        (new.invert(), ImageOps.invert, 0),
        (new.solarize(100), lambda image: ImageOps.solarize(image, 100), 0),
        (new.posterize(3), lambda image: ImageOps.posterize(image, 3), 0),
        (new.equalize(), ImageOps.equalize, 0),
        (new.autocontrast(), ImageOps.autocontrast, 1),
        (new.gray(), lambda image: image.convert("L").convert("RGB"), 1),
        (new.brightness(1.7), lambda image: ImageEnhance.Brightness(image).enhance(1.7), 1),
        (new.contrast(1.7), lambda image: ImageEnhance.Contrast(image).enhance(1.7), 1),
        (new.saturation(0.3), lambda image: ImageEnhance.Color(image).enhance(0.3), 1),
        (new.sharpness(1.9), lambda image: ImageEnhance.Sharpness(image).enhance(1.9), 1),
        (new.hue(1 / 3), lambda image: np.roll(image, 1, axis=2), 1),
        (new.crop(-5, 50, (40, 30)), lambda image: image.crop((-5, 50, 35, 80)), 0),
        (new.affine(30), lambda image: image.rotate(-30), None),
        (
            new.affine(translate_x=0.25, fill=(1, 2, 3)),
            lambda image: image.rotate(0, translate=(24, 0), fillcolor=(1, 2, 3)),
            0,
        ),
        (new.resize_shorter(20).mirror(), lambda image: ImageOps.mirror(image.resize((30, 20), Image.BILINEAR)), 0),
        *[
            (new.pad((200, 2, 3, 70), mode), padded((200, 2, 3, 70), mode), 0)
            for mode in ("edge", "reflect", "symmetric")
        ],
    ],
)
def test_steps_are_pillows(codec, recipe, reference, tolerance):
    ours = np.asarray(codec.to_tensor([DULL], Padded(), recipe=recipe, **BYTES))[0]
    expected = np.asarray(reference(Image.fromarray(DULL)))
    assert (ours != expected).mean() < 0.005 if tolerance is None else distance(ours, expected) <= tolerance


def test_a_blur_spreads_a_line_as_a_gaussian(codec):
    line = np.zeros((9, 21), np.uint8)
    line[:, 10] = 255
    row = np.asarray(codec.to_tensor([line], Padded(), recipe=new.blur((7, 3), 1.5), format="gray", **BYTES))[
        0, 4, :, 0
    ]
    bell = np.exp(-0.5 * (np.arange(-3, 4) / 1.5) ** 2)
    assert list(row) == list(np.pad(255 * bell / bell.sum(), 7).round())


def test_choices_come_as_often_as_they_should(codec):
    levels = [new.brightness(factor) for factor in (0, 1, 2)]
    recipe = new.one_of(levels, [1, 0, 3]).sometimes(0.1, new.invert())
    drawn = np.asarray(codec.to_tensor([np.full((1, 2), 10, np.uint8)] * 4000, (1, 1), recipe=recipe, seed=1, **BYTES))
    shares = [(drawn == level).mean() for level in (0, 20, 255, 235)]
    assert np.allclose(shares, [0.225, 0.675, 0.025, 0.075], atol=0.02) and sum(shares) == pytest.approx(1)


def test_views_have_their_own_sizes_and_draws(codec):
    crop = new.random_resized_crop((16, 12))
    views = [
        {"recipe": crop},
        {"recipe": crop, "erase": Erasing(1, mean=(9, 9, 9))},
        {"size": (5, 4), "layout": "nhwc"},
    ]
    first, second, third = map(np.asarray, codec.to_tensors([jpeg()] * 3, views, seed=7))
    assert (first.shape, third.shape) == ((3, 3, 12, 16), (3, 4, 5, 3))
    assert len(np.unique([*first, *second], axis=0)) == 6 and (second.max(axis=(1, 2, 3)) == 9).all()
    assert np.array_equal(codec.to_tensor([jpeg()] * 3, recipe=pickle.loads(pickle.dumps(crop)), seed=7), first)


def test_boxes_follow_their_picture(codec):
    recipe = new.resize_shorter(90).mirror()
    batch = codec.to_tensor([jpeg(), b"", jpeg(20, 90)], Padded(32), recipe=recipe, return_exceptions=True)
    first, failed, last = batch.geometry
    assert (batch.tensor.shape, failed, first.picture_size, last.size) == ((3, 3, 416, 128), None, (61, 45), (90, 405))
    assert first.boxes_to_tensor(np.array([[1, 2, 11, 99], [70, 0, 80, 5]])) == [[100, 4, 120, 90], [0, 0, 0, 10]]
    assert first.to_picture(*first.to_tensor(3, 4)) == (3, 4) and first.matrix == [[-2, 0, 122], [0, 2, 0]]


def test_a_mask_keeps_its_classes(codec):
    mask = Image.fromarray(pixels()[..., 0] // 64).convert("P")
    mask.putpalette(range(100, 112))
    recipe = new.color_jitter(0.5).affine((20, 40), filter="bilinear").resize((99, 99))
    batch = codec.to_tensor([mask], recipe=recipe, seed=0, mask=255, format="gray", dtype="uint8")
    assert list(np.unique(batch)) == [0, 1, 2, 3, 255]
    with pytest.raises(nvjpeg_rs.UnsupportedError, match="colours"):
        codec.to_tensor([pillow(jpeg())], (8, 8), mask=0, format="gray")


def test_misuse_is_named(codec):
    with pytest.raises(ValueError, match="hue must lie"):
        new.hue((0, 2))
    with pytest.raises(ValueError, match="Padded"):
        codec.to_tensor([jpeg()], recipe=new.resize_shorter(9))
    with pytest.raises(ValueError, match="seed"):
        codec.to_tensor([jpeg()], recipe=new.random_crop((9, 9)))
    with pytest.raises(ValueError, match="must be a nvjpeg_rs.Recipe"):
        codec.loader([], (8, 8), batch_size=1, recipe=print)
