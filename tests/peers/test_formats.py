import json
from pathlib import Path

import numpy as np
import pytest
from common import TAKES_EVERYTHING, errors, files, output_of, psnr, read_deep_pnm, tool, upright
from PIL import Image

# Files that every engine must refuse, and a word of the message.
REFUSED = {
    "jpg-size-6x6.jpg": "PNG",
    "ultrahdr.jpg": "cut off",
    "peacock.default.truncated.jpeg": "cut off",
    "incomplete_image.jpg": "cut off",
}

# The standard leaves the pixels of a damaged file open, so these need only be close, and only with
# `--allow-damaged`. nvJPEG's engines, which cannot tell, may refuse them or make other pixels of them.
DAMAGED = {
    # Some blocks have more than 64 coefficients.
    "hopper_bad_exif.jpg": 35,
    # A scan refines a band that was never sent. libjpeg-turbo then smooths the blocks.
    "partial_progressive.jpg": 35,
    # A component's first scan is missing.
    "progressive-missing-dc.jpg": 40,
}

# libjpeg-turbo cannot read a height that comes after the scan. These hold the same pictures.
TWINS = {
    "progressive_huffman-32x32x8_dnl.jpg": "progressive_huffman-32x32x8_grayscale.jpg",
    "lossless_huffman-32x32x8_dnl.jpg": "lossless_huffman-32x32x8_grayscale_predictor1.jpg",
}


def headers(folder):
    return {Path(info["path"]): info for info in map(json.loads, tool("info", "--json", folder).stdout.splitlines())}


def is_deep(info):
    return "error" not in info and (info["precision"] > 8 or info["process"] == "lossless")


def test_every_8_bit_file_is_right_or_refused(corpus, engine, tmp_path, capsys):
    formats = corpus / "formats"
    with capsys.disabled():
        failed = errors(tool("decode", formats, "--out", tmp_path, "--engine", engine, "--color", "stored"))
    infos, wrong = headers(formats), {}
    assert sorted(infos) == files(formats)
    for path, info in infos.items():
        if path.name in REFUSED:
            assert REFUSED[path.name] in failed[path] or engine not in TAKES_EVERYTHING
        elif path.name in DAMAGED:
            assert path in failed or engine not in TAKES_EVERYTHING
        elif path in failed:
            if engine in TAKES_EVERYTHING or "cannot take" not in failed[path]:
                wrong[path.name] = failed[path]
        elif not is_deep(info):
            reference = upright(path.with_name(TWINS.get(path.name, path.name)))
            if (score := psnr(Image.open(output_of(path, formats, tmp_path, ".png")), reference)) < 40:
                wrong[path.name] = score
    assert wrong == {}


@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_files_are_close_if_they_are_allowed(corpus, engine, tmp_path, name):
    if engine not in TAKES_EVERYTHING:
        pytest.skip("a demanded engine may refuse")
    path = next(corpus.rglob(name))
    done = tool("decode", path, "--out", tmp_path, "--engine", engine, "--allow-damaged")
    assert "damaged" in done.stderr
    assert psnr(Image.open(tmp_path / f"{path.stem}.png"), upright(path)) >= DAMAGED[name]


def test_deep_files_agree_with_libjpeg_turbo(corpus, engine, tmp_path):
    imagecodecs = pytest.importorskip("imagecodecs")
    if engine not in TAKES_EVERYTHING:
        pytest.skip("only the CPU takes them")
    deep = {path: info for path, info in headers(corpus / "formats").items() if is_deep(info)}
    assert tool("decode", *deep, "--out", tmp_path, "--format", "pnm", "--engine", engine).returncode == 0
    for path, info in deep.items():
        data, ours = (
            path.with_name(TWINS.get(path.name, path.name)).read_bytes(),
            read_deep_pnm(tmp_path / f"{path.stem}.pnm"),
        )
        if info["process"] == "lossless" and info["color_space"] == "ycbcr":
            # libjpeg-turbo converts no colours of a lossless file.
            planes = imagecodecs.jpeg8_decode(data, colorspace="YCbCr", outcolorspace="YCbCr") - np.array([0, 128, 128])
            exact = np.clip(planes @ np.array([[1, 1, 1], [0, -0.34414, 1.772], [1.402, -0.71414, 0]]), 0, 255)
            assert np.abs(ours - exact).max() < 0.51, path.name
        else:
            assert np.array_equal(ours, imagecodecs.jpeg8_decode(data)), path.name
