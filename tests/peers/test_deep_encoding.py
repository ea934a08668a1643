"""libjpeg-turbo 3 reads the lossless and 12-bit files."""

import imagecodecs
import numpy as np
import pytest
from common import errors, tool


def write_pnm(path, samples, maximum):
    height, width = samples.shape[:2]
    header = f"P{5 if samples.ndim == 2 else 6}\n{width} {height}\n{maximum}\n"
    path.write_bytes(header.encode() + samples.astype("u1" if maximum < 256 else ">u2").tobytes())


def encoded(path, *flags):
    done = tool("encode", path, "--out", path.parent / "out", "--overwrite", *flags)
    assert done.returncode == 0, done.stderr
    return imagecodecs.jpeg8_decode((path.parent / "out" / f"{path.stem}.jpg").read_bytes())


@pytest.mark.parametrize("bits", range(2, 17))
@pytest.mark.parametrize("shape", [(1, 1), (65500, 1), (33, 47), (33, 47, 3)])
def test_lossless_files_are_read_back_exactly(tmp_path, bits, shape):
    random, maximum = np.random.default_rng(bits), 2**bits - 1
    extremes = random.choice([0, maximum // 2 + 1, maximum], shape)
    samples = np.where(random.random(shape) < 0.5, extremes, random.integers(0, maximum + 1, shape))
    write_pnm(tmp_path / "own.pnm", samples, maximum)
    assert np.array_equal(encoded(tmp_path / "own.pnm", "--lossless").reshape(shape), samples)
    (tmp_path / "wide.png").write_bytes(imagecodecs.png_encode(samples.astype(np.uint16)))
    assert np.array_equal(encoded(tmp_path / "wide.png", "--lossless", "--precision", bits).reshape(shape), samples)


@pytest.mark.parametrize("shape", [(33, 47), (33, 47, 3)])
def test_twelve_bit_files_are_close(tmp_path, shape):
    samples = np.random.default_rng(0).integers(0, 4096, shape)
    write_pnm(tmp_path / "a.pnm", samples, 4095)
    assert np.abs(encoded(tmp_path / "a.pnm", "--quality", 100, "--subsampling", 444) - samples).max() <= 4


@pytest.mark.parametrize(("quality", "subsampling"), [(100, "444"), (90, "420"), (50, "422"), (25, "440")])
@pytest.mark.parametrize("shape", [(33, 47), (33, 47, 3)])
def test_twelve_bit_files_have_libjpeg_turbos_pixels(tmp_path, shape, quality, subsampling):
    samples = np.random.default_rng(0).integers(0, 2, shape).astype(np.uint16) * 4095
    write_pnm(tmp_path / "a.pnm", samples, 4095)
    sampling = subsampling if len(shape) == 3 else None
    theirs = imagecodecs.jpeg8_encode(samples, level=quality, bitspersample=12, subsampling=sampling)
    ours = encoded(tmp_path / "a.pnm", "--quality", quality, "--subsampling", subsampling)
    assert np.array_equal(ours, imagecodecs.jpeg8_decode(theirs))


def test_samples_that_do_not_fit_are_named(tmp_path):
    path = tmp_path / "a.pnm"
    write_pnm(path, np.array([[4096]]), 65535)
    assert "4096 has more than 12 bits" in errors(tool("encode", path, "--out", tmp_path, "--precision", 12))[path]


@pytest.mark.parametrize("subsampling", [420, 422, 440, 411, 410])
def test_twelve_bit_colour_may_be_subsampled(tmp_path, subsampling):
    y, x = np.mgrid[:37, :51]
    samples = np.dstack([500 + 4 * x, 3000 - 5 * y, 2000 + x + y])
    write_pnm(tmp_path / "a.pnm", samples, 4095)
    assert np.abs(encoded(tmp_path / "a.pnm", "--subsampling", subsampling) - samples).max() <= 16
