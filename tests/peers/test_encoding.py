"""This project's encoders make libjpeg-turbo's coefficients, in files that are no larger."""

import io

import numpy as np
import pytest
from common import files, tool, upright
from PIL import Image, ImageFile

# Pillow writes an optimised or progressive file in one go, and its own guess is too small for noise.
ImageFile.MAXBLOCK = 1 << 24

CODINGS = {"standard": [], "optimize": ["--optimize"], "progressive": ["--progressive"]}
SIZES = [(1, 1), (2, 2), (7, 3), (8, 24), (17, 33), (24, 8), (30, 22), (101, 67), (640, 481)]


def differences(folder, out, engine, coding, quality, subsampling):
    """Encodes the pictures in `folder`, and says how each file falls short of Pillow's."""
    if engine not in ("auto", "native", "cpu"):
        pytest.skip("nvJPEG's encoder makes other coefficients")
    flags = ["--quality", quality, "--subsampling", subsampling, *CODINGS[coding]]
    done = tool("encode", folder, "--out", out, "--engine", engine, *flags)
    assert done.returncode == 0, done.stderr
    assert engine == "auto" or f"{engine} {len(files(folder))}" in done.stdout
    settings = {"quality": quality, "optimize": coding == "optimize", "progressive": coding == "progressive"}
    found = {}
    for path in files(folder):
        original, theirs, ours = Image.open(path), io.BytesIO(), out / f"{path.stem}.jpg"
        sampling = "4:4:4" if original.mode == "L" else ":".join(subsampling)
        original.save(theirs, "JPEG", subsampling=sampling, **settings)
        if Image.open(ours).tobytes() != Image.open(theirs).tobytes():
            found[path.name] = "other pixels"
        elif ours.stat().st_size > 1.01 * len(theirs.getvalue()):
            found[path.name] = f"{ours.stat().st_size} bytes against {len(theirs.getvalue())}"
    return found


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize(("quality", "subsampling"), [(100, "444"), (90, "420"), (60, "422"), (5, "420")])
def test_edges_and_extremes_are_pillows(engine, tmp_path, coding, quality, subsampling):
    folder, random = tmp_path / "in", np.random.default_rng(1)
    folder.mkdir()
    for width, height in SIZES:
        noise = random.integers(0, 256, (height, width, 3), np.uint8)
        kinds = {"noise": noise, "pure": noise // 128 * 255, "gray": noise[..., 0], "flat": noise * 0 + noise[0, 0]}
        for kind, samples in kinds.items():
            Image.fromarray(samples).save(folder / f"{kind}-{width}x{height}.pnm")
    assert differences(folder, tmp_path / "out", engine, coding, quality, subsampling) == {}


@pytest.mark.parametrize("coding", CODINGS)
def test_photos_are_pillows(corpus, engine, tmp_path, coding):
    folder = tmp_path / "in"
    folder.mkdir()
    for path in files(corpus / "photos"):
        upright(path).save(folder / f"{path.stem}.pnm")
    assert differences(folder, tmp_path / "out", engine, coding, 90, "420") == {}
