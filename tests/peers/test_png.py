"""The JPEG that `encode` makes looks as its PNG does."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from common import errors, shown, tool
from PIL import Image

# Flat blocks, which JPEG keeps exactly.
COLORS = np.random.default_rng(3).integers(0, 256, (4, 6, 3), np.uint8).repeat(8, 0).repeat(8, 1)
ALPHA = np.array([0, 1, 64, 128, 254, 255], np.uint8).repeat(8)[None].repeat(32, 0)
P3_TO_SRGB = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
P3_CHROMATICITIES = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


def write_png(path, samples, **chunks):
    png = imagecodecs.png_encode(np.ascontiguousarray(samples))
    after_header = 33
    for name, data in chunks.items():
        body = name.encode() + data
        chunk = struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
        png = png[:after_header] + chunk + png[after_header:]
    path.write_bytes(png)
    return path


def encoded(path, *flags):
    done = tool("encode", path, "--out", path.parent, "--quality", 100, "--subsampling", 444, "--overwrite", *flags)
    assert done.returncode == 0, done.stderr
    return path.with_suffix(".jpg")


def to_light(levels):
    values = levels / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_levels(light):
    light = light.clip(0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize(("flags", "behind"), [([], (255, 255, 255)), (["--background", "1080f0"], (16, 128, 240))])
def test_transparency_is_laid_on_the_background(tmp_path, channels, scale, flags, behind):
    colors, alpha = COLORS[..., :channels], ALPHA[..., None] / 255
    path = write_png(tmp_path / "a.png", np.dstack([colors, ALPHA]) * scale)
    assert np.abs(shown(encoded(path, *flags)) - (colors * alpha + np.array(behind) * (1 - alpha))).max() <= 2


@pytest.mark.parametrize("mode", ["P", "L", "RGB"])
def test_a_transparent_colour_shows_the_background(tmp_path, mode):
    image = Image.fromarray(COLORS).quantize(24).convert(mode)
    image.save(tmp_path / "a.png", transparency=image.getpixel((0, 0)))
    ours = shown(encoded(tmp_path / "a.png"))
    assert ours[:8, :8].min() == 255 and np.abs(ours[-8:, -8:] - np.asarray(image.convert("RGB"))[-1, -1]).max() <= 2


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_become_an_ordinary_file(tmp_path, channels):
    colors = COLORS[..., :channels]
    path = write_png(tmp_path / "a.png", colors * np.uint16(257))
    assert np.abs(shown(encoded(path)) - colors).max() <= 2


def test_twelve_bits_among_sixteen_are_not_taken_for_a_dark_picture(tmp_path):
    path = write_png(tmp_path / "a.png", COLORS * np.uint16(16))
    assert "--precision" in errors(tool("encode", path, "--out", tmp_path))[path]
    assert np.abs(shown(encoded(path, "--precision", 16)) - COLORS / 16).max() <= 2


@pytest.mark.parametrize(
    ("chunks", "light"),
    [
        ({"gAMA": struct.pack(">I", 100_000)}, COLORS / 255),
        ({"gAMA": struct.pack(">I", 100_000), "sRGB": b"\0"}, to_light(COLORS)),
        ({"gAMA": struct.pack(">I", 55_556), "cHRM": P3_CHROMATICITIES}, (COLORS / 255) ** 1.8 @ P3_TO_SRGB.T),
        ({"cICP": bytes([12, 13, 0, 1]), "gAMA": struct.pack(">I", 100_000)}, to_light(COLORS) @ P3_TO_SRGB.T),
        ({"cICP": bytes([1, 13, 0, 0])}, to_light(((COLORS - 16.0) * 255 / 219).clip(0, 255))),
    ],
)
def test_colour_chunks_are_honoured(tmp_path, chunks, light):
    path = write_png(tmp_path / "a.png", COLORS, **chunks)
    assert np.abs(shown(encoded(path)) - to_levels(light)).mean() <= 1


def test_a_gray_files_gamma_is_honoured(tmp_path):
    gray = COLORS[..., :1]
    path = write_png(tmp_path / "a.png", gray, gAMA=struct.pack(">I", 100_000))
    assert np.abs(shown(encoded(path)) - to_levels(gray / 255)).mean() <= 1


def test_hdr_is_refused_by_name(tmp_path):
    path = write_png(tmp_path / "a.png", COLORS, cICP=bytes([9, 16, 0, 1]))
    assert "HDR" in errors(tool("encode", path, "--out", tmp_path))[path]


def test_the_density_is_kept(tmp_path):
    Image.fromarray(COLORS).save(tmp_path / "a.png", dpi=(300, 150))
    assert Image.open(encoded(tmp_path / "a.png")).info["dpi"] == (300, 150)
