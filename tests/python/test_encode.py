import io

import numpy as np
import nvjpeg_rs
import pytest
from pictures import distance, jpeg, pillow, pixels
from PIL import Image, ImageCms


@pytest.fixture(scope="module")
def codec():
    return nvjpeg_rs.Codec(engine="cpu")


def test_a_file_has_the_pixels_of_pillows(codec):
    ours = codec.encode(pixels(), quality=80, subsampling="422", progressive=True)
    assert codec.info(ours).process == "progressive"
    assert np.array_equal(pillow(ours), pillow(jpeg(quality=80, subsampling=1)))


def test_every_arrangement_of_the_same_pixels_gives_the_same_file(codec):
    rgb = pixels()
    planar = np.ascontiguousarray(rgb.transpose(2, 0, 1))
    padded = np.pad(rgb, ((2, 2), (3, 3), (0, 0)))
    read_only = rgb.copy()
    read_only.flags.writeable = False
    views = [planar, planar.transpose(1, 2, 0), rgb.transpose(2, 0, 1), padded[2:-2, 3:-3], read_only]
    views += [np.dstack([rgb, np.full_like(rgb[..., 0], 255)]), codec.decode(rgb)]
    assert codec.encode(views) == [codec.encode(rgb)] * 7
    assert codec.encode(rgb[..., ::-1].copy(), format="bgr") == codec.encode(rgb)
    assert codec.encode(planar[::-1].copy(), format="bgr_planar") == codec.encode(rgb)
    assert codec.encode([planar[:1], planar[0, ..., None]]) == [codec.encode(planar[0])] * 2
    for thin in (rgb[:1], rgb[:, :1], rgb[:1, :1], rgb[::2]):
        assert codec.encode(thin) == codec.encode(thin.copy())


@pytest.mark.parametrize(
    "array",
    [
        pixels()[..., :2],
        pixels()[:0],
        pixels()[None],
        np.broadcast_to(pixels()[:1, :1], (60_000, 60_000, 3)),
        np.zeros((1, 70_000), np.uint8),
        np.zeros((9, 9), np.int32),
    ],
)
def test_an_array_that_is_no_picture_is_an_error(codec, array):
    with pytest.raises(nvjpeg_rs.Error):
        codec.encode(array)


@pytest.mark.parametrize(
    "view",
    [
        pixels()[::-1],
        pixels()[:, ::-2],
        pixels()[..., ::-1],
        pixels()[..., 1],
        pixels().transpose(1, 0, 2),
        np.asfortranarray(pixels()),
        np.ascontiguousarray(pixels().transpose(2, 0, 1))[::-1, ::-1],
        np.broadcast_to(pixels()[:1], (45, 61, 3)),
        np.broadcast_to(pixels()[..., :1], (45, 61, 3)),
    ],
)
def test_any_strides_are_taken(codec, view):
    assert codec.encode(view) == codec.encode(view.copy())
    assert codec.encode((view * np.uint16(16))[..., ::-1]) == codec.encode(view[..., ::-1].copy() * np.uint16(16))


def test_transparency_is_laid_on_the_background(codec):
    rgb, alpha = pixels(), pixels(seed=1)[..., 0]
    rgba = np.dstack([rgb, alpha])
    for options, behind in [({}, (255, 255, 255)), ({"background": (0, 99, 200)}, (0, 99, 200))]:
        flat = Image.new("RGB", (61, 45), behind)
        flat.paste(Image.fromarray(rgb), mask=Image.fromarray(alpha))
        assert codec.encode(rgba, **options) == codec.encode(np.array(flat))
        assert codec.encode(rgba[..., [2, 1, 0, 3]], format="bgra", **options) == codec.encode(np.array(flat))
        tensor = codec.to_tensor([rgba], (61, 45), dtype="uint8", layout="nhwc", **options)
        assert distance(tensor, np.array(flat)[None]) == 0
    assert codec.encode(rgba, format="rgbx") == codec.encode(rgb)
    assert codec.encode(rgba, format="bgrx") == codec.encode(rgb[..., ::-1])


def test_a_lossless_file_of_eight_bits_can_be_encoded_again(codec):
    image = codec.decode(codec.encode(pixels(), lossless=True))
    assert image.dtype == "uint8" and codec.encode(image) == codec.encode(pixels())
    with pytest.raises(nvjpeg_rs.InvalidArgumentError, match="quality"):
        codec.encode(image, lossless=True, quality=50)


def test_convert_makes_thumbnails_and_keeps_the_profile(codec):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = jpeg(120, 80, icc_profile=profile)
    small, bad = codec.convert([file, b""], fit=(60, 60), quality=100, subsampling="444", return_exceptions=True)
    assert distance(codec.decode(small), pillow(file).resize((60, 40), Image.BILINEAR)) <= 8
    assert Image.open(io.BytesIO(small)).info["icc_profile"] == profile
    assert isinstance(bad, nvjpeg_rs.NotJpegError)
    assert not codec.info(codec.convert(file, keep_metadata="none")).has_icc_profile
    assert codec.info(codec.encode(pixels(), icc_profile=profile)).has_icc_profile


def test_arrays_of_older_libraries_and_pinned_ones_come_in(codec):
    class Older:
        def __dlpack__(self, stream=None):
            return pixels().__dlpack__()

        def __dlpack_device__(self):
            pinned = 3
            return pinned, 0

    assert codec.encode(Older()) == codec.encode(pixels())
    with pytest.raises(TypeError, match="not bytes"):
        codec.encode(jpeg())
