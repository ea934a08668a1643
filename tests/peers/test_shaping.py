"""Filters, covering, turns and colour profiles are Pillow's."""

import io
from functools import partial

import numpy as np
import pytest
from common import files, output_of, psnr, tool, upright
from PIL import Image, ImageCms, ImageOps

FILTERS = {name.lower(): Image.Resampling[name] for name in ("BILINEAR", "BICUBIC", "LANCZOS", "NEAREST")}


def resized(image, size, name, box=None):
    """Across and then down. Left to itself, Pillow 13 sometimes takes the other order."""
    left, top, right, bottom = box or (0, 0, *image.size)
    across = image.resize((size[0], image.height), FILTERS[name], (left, 0, right, image.height))
    return across.resize(size, FILTERS[name], (0, top, size[0], bottom))


def covered(image, size, name):
    """`ImageOps.fit`, in that order."""
    image.resize = lambda size, _, box: resized(image.copy(), size, name, box)
    return ImageOps.fit(image, size, FILTERS[name])


def worst_gaps(folder, out, engine, flags, reshape):
    """How far each file that differs from Pillow's is."""
    if engine not in ("auto", "native", "cpu"):
        pytest.skip("nvJPEG's engines decode other pixels")
    flags = ["--format", "pnm", "--color", "stored", "--engine", engine, "--reproducible", *flags]
    done = tool("decode", folder, "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    gaps = {}
    for path in files(folder):
        ours = np.asarray(Image.open(output_of(path, folder, out, ".pnm")), np.int16)
        expected = np.asarray(reshape(upright(path)))
        assert ours.shape == expected.shape, path
        gaps[path.name] = np.abs(ours - expected).max()
    return {name: gap for name, gap in gaps.items() if gap > 0}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(224, 160), (701, 613)])
def test_filters_on_photos(corpus, engine, tmp_path, name, size):
    flags = ["--resize", "{}x{}".format(*size), "--filter", name]
    assert worst_gaps(corpus / "photos", tmp_path, engine, flags, lambda im: resized(im, size, name)) == {}


@pytest.mark.parametrize("name", FILTERS)
def test_filters_on_seeded_sizes(engine, tmp_path, name):
    folder, random = tmp_path / "in", np.random.default_rng(3)
    folder.mkdir()
    for number in range(40):
        shape = [int(2 ** random.uniform(0, 11)), int(2 ** random.uniform(0, 9))]
        noise = random.integers(0, 2, (*random.permutation(shape), 3), np.uint8) * 255
        picture = Image.fromarray(noise).convert("L" if number % 4 == 0 else "RGB")
        picture.save(folder / f"{number}.jpg", quality=95, subsampling=number % 3)
    for size in [(1, 3), (37, 301), (257, 11)]:
        text = "{}x{}".format(*size)
        for flag, reshape in [("--resize", resized), ("--cover", covered)]:
            flags, out = [flag, text, "--filter", name], tmp_path / f"{flag}{text}"
            assert worst_gaps(folder, out, engine, flags, partial(reshape, size=size, name=name)) == {}


@pytest.mark.parametrize("name", FILTERS)
def test_turning_and_covering(engine, tmp_path, name):
    folder, random = tmp_path / "in", np.random.default_rng(2)
    folder.mkdir()
    for width, height in [(1, 1), (1, 900), (901, 2), (64, 48), (333, 500), (500, 375)]:
        noise = random.integers(0, 256, (height, width, 3), np.uint8)
        Image.fromarray(noise).save(folder / f"{width}x{height}.jpg", quality=95)

    def reshape(image):
        return covered(ImageOps.flip(image.rotate(-90, expand=True)), (96, 50), name)

    flags = ["--rotate", 90, "--flip", "--cover", "96x50", "--filter", name]
    assert worst_gaps(folder, tmp_path / "out", engine, flags, reshape) == {}


def test_profiles_are_applied_as_imagecms_does(corpus, engine, tmp_path):
    if engine not in ("auto", "cpu"):
        pytest.skip("not every file is for this engine")
    ratios = {}
    for path in files(corpus):
        if b"ICC_PROFILE" not in path.read_bytes():
            continue
        try:
            image = ImageOps.exif_transpose(Image.open(path))
            profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
            if profile.profile.xcolor_space == "RGB ":
                image = image.convert("RGB")
            expected = ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
        except (OSError, KeyError, ImageCms.PyCMSError):
            continue
        flags = ["--format", "pnm", "--color", "srgb", "--engine", engine, "--allow-damaged"]
        done = tool("decode", path, "--out", tmp_path, *flags)
        assert done.returncode == 0, done.stderr
        ratios[path.name] = psnr(Image.open(tmp_path / f"{path.stem}.pnm").convert("RGB"), expected)
    print(sorted(ratios.items(), key=lambda item: item[1])[:9])
    assert len(ratios) > 40 and "ycck.jpg" in ratios
    assert {name: ratio for name, ratio in ratios.items() if ratio < 40} == {}


def test_exif_says_srgb_once_the_profile_is_applied(corpus, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA001: 0xFFFF, 0xA005: {1: "R03"}})
    original = Image.open(next(corpus.rglob("n01843065.jpg")))
    original.save(tmp_path / "a.jpg", exif=exif, icc_profile=original.info["icc_profile"])
    tool("convert", tmp_path / "a.jpg", "--out", tmp_path / "out", "--color", "srgb", "--metadata", "all")
    ours = Image.open(tmp_path / "out/a.jpg").getexif()
    assert (ours.get_ifd(0x8769)[0xA001], ours.get_ifd(0xA005)[1]) == (1, "R98")
