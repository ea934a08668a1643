"""Filters, covering, turns and colour profiles are Pillow's."""

import io

import numpy as np
import pytest
from common import files, output_of, psnr, tool, upright
from PIL import Image, ImageCms, ImageOps

FILTERS = {name.lower(): Image.Resampling[name] for name in ("BILINEAR", "BICUBIC", "LANCZOS", "NEAREST")}


def worst_gaps(folder, out, engine, flags, reshape):
    """How far each file that is more than two levels from Pillow's is."""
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
    return {name: gap for name, gap in gaps.items() if gap > 2}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(224, 160), (701, 613)])
def test_filters_on_photos(corpus, engine, tmp_path, name, size):
    flags = ["--resize", "{}x{}".format(*size), "--filter", name]
    assert worst_gaps(corpus / "photos", tmp_path, engine, flags, lambda im: im.resize(size, FILTERS[name])) == {}


@pytest.mark.parametrize("name", FILTERS)
def test_turning_and_covering(engine, tmp_path, name):
    folder, random = tmp_path / "in", np.random.default_rng(2)
    folder.mkdir()
    for width, height in [(1, 1), (1, 900), (901, 2), (64, 48), (333, 500), (500, 375)]:
        noise = random.integers(0, 256, (height, width, 3), np.uint8)
        Image.fromarray(noise).save(folder / f"{width}x{height}.jpg", quality=95)

    def reshape(image):
        return ImageOps.fit(ImageOps.flip(image.rotate(-90, expand=True)), (96, 50), FILTERS[name])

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
