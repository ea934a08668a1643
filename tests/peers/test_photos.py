import io

import pytest
from common import files, output_of, psnr, tool, upright
from PIL import Image


def test_decoding_gives_pillows_pixels(corpus, engine, tmp_path):
    photos = corpus / "photos"
    done = tool("decode", photos, "--out", tmp_path, "--format", "pnm", "--color", "stored", "--engine", engine)
    assert done.returncode == 0, done.stderr
    assert engine == "auto" or f"{engine} {len(files(photos))}" in done.stdout
    scores = {
        path.name: psnr(Image.open(output_of(path, photos, tmp_path, ".pnm")), upright(path)) for path in files(photos)
    }
    print(f"the worst of {len(scores)}: {min(scores.values()):.1f} dB")
    assert {name: score for name, score in scores.items() if score < 40} == {}


@pytest.mark.parametrize("side", [100, 333])
def test_resizing_is_pillows(corpus, engine, tmp_path, side):
    photos = corpus / "photos"
    assert tool("decode", photos, "--out", tmp_path, "--fit", f"{side}x{side}", "--engine", engine).returncode == 0
    scores = {}
    for path in files(photos):
        ours, whole = Image.open(output_of(path, photos, tmp_path, ".png")), upright(path)
        assert max(ours.size) == min(side, max(whole.size))
        scores[path.name] = psnr(ours, whole.resize(ours.size, Image.Resampling.BILINEAR))
    print(f"the worst: {min(scores.values()):.1f} dB")
    assert {name: score for name, score in scores.items() if score < 40} == {}


def test_nvjpegs_encoding_is_as_good_as_pillows(corpus, engine, tmp_path):
    if engine != "gpu":
        pytest.skip("only nvJPEG's encoder makes other coefficients than Pillow's")
    (tmp_path / "in").mkdir()
    for path in files(corpus / "photos"):
        upright(path).save(tmp_path / "in" / f"{path.stem}.pnm")
    assert tool("encode", tmp_path / "in", "--out", tmp_path / "out", "--engine", engine).returncode == 0
    gaps = {}
    for path in files(tmp_path / "in"):
        original, theirs, ours = Image.open(path), io.BytesIO(), tmp_path / "out" / f"{path.stem}.jpg"
        original.save(theirs, "JPEG", quality=90, subsampling="4:2:0")
        gaps[path.name] = (
            psnr(Image.open(ours), original) - psnr(Image.open(theirs), original),
            ours.stat().st_size / len(theirs.getvalue()),
        )
    for name, values in zip(("dB", "size"), zip(*gaps.values(), strict=True), strict=True):
        print(f"{name}: {min(values):.3f} to {max(values):.3f}")
    assert {name: gap for name, gap in gaps.items() if abs(gap[0]) > 0.5 or abs(gap[1] - 1) > 0.1} == {}
