"""A picture looks the same, to Little CMS, in everything that the tool makes of it."""

import os
from pathlib import Path

import numpy as np
import pytest
from common import TAKES_EVERYTHING, errors, files, shown, tool
from PIL import Image

EXACT = ["--quality", 100, "--subsampling", 444]
WAYS = {
    "png": ["decode"],
    "pnm": ["decode", "--format", "pnm"],
    "srgb": ["decode", "--color", "srgb"],
    "jpeg": ["convert", *EXACT],
    "bare jpeg": ["convert", "--metadata", "none", *EXACT],
    "full jpeg": ["convert", "--metadata", "all", *EXACT],
}


@pytest.fixture
def look(engine, tmp_path):
    if engine not in TAKES_EVERYTHING:
        pytest.skip("not every file is for this engine")

    def run(path, command, *flags):
        """How the one output looks, or the error's message."""
        out = tmp_path / path.stem
        done = tool(command, path, "--out", out, "--engine", engine, "--reproducible", *flags)
        return errors(done).get(path) or shown(*files(out))

    return run


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["n01843065.jpg", "ycck.jpg"])
def test_wide_gamut_and_press_files_keep_their_look(corpus, look, way, name):
    path = next(corpus.rglob(name))
    assert np.abs(look(path, *WAYS[way]) - shown(path)).mean() <= 2


@pytest.mark.parametrize("way", WAYS)
def test_each_case_has_its_stated_look(look, way):
    if "NVJPEG_CASES" not in os.environ:
        pytest.skip("NVJPEG_CASES is not set")
    gaps = {}
    for expected in Path(os.environ["NVJPEG_CASES"]).glob("*.expected.png"):
        path = expected.with_name(expected.name.replace(".expected.png", ".jpg"))
        if path.name.startswith("python-"):
            continue
        if path.exists():
            # Only the PDF around such a file says so.
            ours = look(path, *WAYS[way], *["--plain-cmyk"] * ("pdf" in path.name))
        else:
            ours = look(path.with_suffix(".png"), "encode", *EXACT)
        if isinstance(ours, str):
            assert path.name == "short-segment.jpg", ours
        else:
            gaps[path.name] = np.abs(ours - np.asarray(Image.open(expected).convert("RGB"))).mean()
    assert gaps and {name: gap for name, gap in gaps.items() if gap > 2} == {}
