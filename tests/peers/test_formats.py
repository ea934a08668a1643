import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from common import TAKES_EVERYTHING, errors, files, output_of, psnr, read_deep_pnm, tool, upright
from PIL import Image, ImageFile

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


def test_unfinished_progressions_are_smoothed_as_in_libjpeg_turbo(engine, tmp_path, monkeypatch):
    if engine not in (*TAKES_EVERYTHING, "native"):
        pytest.skip("nvJPEG is given no such files")
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    folder, random = tmp_path / "in", np.random.default_rng(4)
    folder.mkdir()
    for number, size in enumerate([(9, 9), (40, 17), (17, 40), (64, 56), (100, 71), (33, 24), (7, 90), (120, 8)]):
        blotches = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8)).resize(size)
        file = io.BytesIO()
        blotches.convert("L" if number == 4 else "RGB").save(file, "JPEG", progressive=True, subsampling=2 - number % 3)
        data = file.getvalue()
        for scan in list(re.finditer(b"\xff\xda", data))[1:]:
            end = re.compile(b"\xff[^\0]").search(data, scan.end()).start()
            (folder / f"{number}-before-{scan.start()}.jpg").write_bytes(data[: scan.start()] + b"\xff\xd9")
            if end - scan.start() > 40:
                (folder / f"{number}-within-{scan.start()}.jpg").write_bytes(
                    data[: (scan.start() + end) // 2].rstrip(b"\xff")
                )
    done = tool("decode", folder, "--out", tmp_path / "out", "--engine", engine, "--allow-truncated")
    assert done.returncode == 0, done.stderr
    assert sum("within" in path.name for path in files(folder)) > 5
    for path in files(folder):
        ours = np.asarray(Image.open(tmp_path / "out" / f"{path.stem}.png"))
        rows, columns, *_ = np.nonzero(ours != np.asarray(upright(path)))
        # The block in which a file ends is made up from zeros, and may overflow in another way.
        assert rows.size == 0 or ("within" in path.name and max(np.ptp(rows), np.ptp(columns)) < 18), path.name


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
