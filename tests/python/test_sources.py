"""Sources other than a JPEG's bytes or path."""

import io

import numpy as np
import nvjpeg_rs
import pytest
from pictures import distance, jpeg, pillow, pixels, swapping_profile
from PIL import Image, ImageOps

BYTES = {"dtype": "uint8", "layout": "nhwc"}


def in_mode(mode):
    image = Image.fromarray(pixels())
    image.putalpha(Image.fromarray(pixels(seed=1)[..., 0]))
    return image.convert(mode) if mode.endswith("A") else image.convert("RGB").convert(mode)


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        ("PNG", "P", {"transparency": 15}),
        ("WEBP", "RGB", {"quality": 80}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("WEBP", "RGB", {"lossless": True, "save_all": True, "append_images": [Image.new("RGB", (61, 45))]}),
        ("GIF", "P", {"transparency": 15}),
        ("GIF", "P", {"save_all": True, "append_images": [Image.new("P", (61, 45))]}),
        *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB")],
        *[("TIFF", mode, {}) for mode in ("1", "L", "RGB", "RGBA", "CMYK")],
        *[("TIFF", "RGB", {"compression": name}) for name in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")],
    ],
)
def test_other_formats_look_as_in_pillow_whatever_their_name(codec, tmp_path, kind, mode, options):
    path = tmp_path / "picture.jpg"
    path.write_bytes(saved(in_mode(mode), kind, **options))
    expected = np.asarray(on_white(Image.open(path)))
    tolerance = 3 if options.get("compression") == "jpeg" else 1
    assert distance(codec.to_tensor([path, Image.open(path)], (61, 45), **BYTES), [expected] * 2) <= tolerance
    assert distance(codec.decode(codec.convert(path, lossless=True)), expected) <= tolerance


@pytest.mark.parametrize("mode", ["LA", "P"])
def test_a_kind_of_tiff_that_is_not_read_says_so(codec, mode):
    with pytest.raises(nvjpeg_rs.UnsupportedError, match="TIFF.*does not support"):
        codec.to_tensor([saved(in_mode(mode), "TIFF")], (8, 8))


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_their_orientation_and_profile_count(codec, kind):
    exif = Image.Exif()
    exif[0x112] = 6
    file = saved(in_mode("RGB"), kind, exif=exif, icc_profile=swapping_profile(), lossless=True)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    assert distance(codec.to_tensor([file], (45, 61), **BYTES), upright[None]) == 0
    assert distance(codec.decode(codec.convert(file, lossless=True), to_srgb=True), upright[..., ::-1]) <= 2


def test_deep_pil_images_are_scaled(codec):
    samples = pixels()[..., 0] * np.uint16(257)
    images = [Image.fromarray(samples), Image.frombytes("I;16B", (61, 45), (samples | 255).astype(">u2").tobytes())]
    assert distance(codec.to_tensor(images, (61, 45), format="gray"), [[samples / 65535]] * 2) < 0.004


def test_file_objects_are_read_and_none_fails_alone(codec, tmp_path):
    (tmp_path / "a").write_bytes(jpeg())
    with open(tmp_path / "a", "rb") as file:
        first, missing, last = codec.decode([file, None, io.BytesIO(jpeg())], return_exceptions=True)
    assert distance(first, pillow(jpeg())) == distance(last, pillow(jpeg())) == 0
    assert isinstance(missing, nvjpeg_rs.BadInputError) and "None" in str(missing)
    with pytest.raises(TypeError, match="'rb'"):
        codec.decode(io.StringIO("text"))
